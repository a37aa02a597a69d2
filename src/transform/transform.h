/* transform.h: the built-in transformers, dx_*, which change or drop rows between a reader and a writer. Each has a
 * file here. Those that work on one column share step.h, and expr/ is the expression language. */
#ifndef TRANSFORM_TRANSFORM_H
#define TRANSFORM_TRANSFORM_H

#include "rowferry/plugin.h"

extern const struct transformer_plugin substr_transformer, replace_transformer, pad_transformer, digest_transformer,
    filter_transformer, map_transformer, null_to_default_transformer, expr_transformer, groovy_transformer;

#endif
