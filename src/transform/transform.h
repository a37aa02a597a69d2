/* transform.h: the built-in transformers. */
#ifndef TRANSFORM_TRANSFORM_H
#define TRANSFORM_TRANSFORM_H

#include "rowferry/plugin.h"

extern const struct transformer_plugin substr_transformer, replace_transformer, pad_transformer, digest_transformer,
    filter_transformer, map_transformer, null_to_default_transformer, expr_transformer, groovy_transformer;

#endif
