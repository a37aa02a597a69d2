/* protocol.h: what both directions of XXL-JOB's protocol share. */
#ifndef SERVE_XXL_PROTOCOL_H
#define SERVE_XXL_PROTOCOL_H

#include "base/json/write.h"

#define XXL_TOKEN_HEADER "XXL-JOB-ACCESS-TOKEN"
#define XXL_APP_HEADER "XXL-JOB-APPNAME"

enum xxl_code { XXL_SUCCESS = 200, XXL_FAILURE = 500, XXL_TIMEOUT = 502 };

/* Writes a string with its angle brackets in full width, since the admin puts text into its pages unescaped. */
void xxl_put_text(struct json_writer *json, const char *key, struct bytes text);

#endif
