/* endpoint.h: a Hudi table as a side of `copy`. */
#ifndef PLUGINS_HUDI_ENDPOINT_ENDPOINT_H
#define PLUGINS_HUDI_ENDPOINT_ENDPOINT_H

#include "rowferry/endpoint.h"

extern const struct endpoint_type hudi_endpoint;

#endif
