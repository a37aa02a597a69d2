/* yaml.h: a YAML job file, as Addax takes them, read into the same tree as a JSON one. */
#ifndef JOB_CONFIG_YAML_H
#define JOB_CONFIG_YAML_H

#include "rowferry/json.h"

/* As json_parse. Only null, true, false and JSON's numbers have types of their own, so 007 and "no" stay text. */
struct json *yaml_job_parse(struct arena *arena, struct bytes text, struct err *err);

#endif
