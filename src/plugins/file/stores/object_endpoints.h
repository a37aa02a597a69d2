/* object_endpoints.h: S3 and OSS as sides of `copy`, which their readers and writers share. */
#ifndef PLUGINS_FILE_STORES_OBJECT_ENDPOINTS_H
#define PLUGINS_FILE_STORES_OBJECT_ENDPOINTS_H

#include "rowferry/endpoint.h"

extern const struct endpoint_type s3_endpoint, oss_endpoint;

#endif
