#include "transform/transform.h"

static const struct opt no_options[] = {{0}};

const struct transformer_plugin groovy_transformer = {
    .plugin =
        {
            .kind = PLUGIN_TRANSFORMER,
            .name = "dx_groovy",
            .summary = "DataX's Groovy scripts, which cannot run here.",
            .options = no_options,
            .unavailable =
                "Groovy cannot run without Java; use dx_expr, an SQL expression in the reader's column list, or "
                "dx_substr, dx_pad, dx_replace, dx_filter, dx_digest, dx_map or dx_null_to_default",
        },
};
