/* properties.h: Hadoop's settings, from the job and from the configuration folder. For one thread. */
#ifndef STORAGE_HADOOP_PROPERTIES_H
#define STORAGE_HADOOP_PROPERTIES_H

#include "storage/remote/options.h"
#include "storage/store.h"

struct hadoop_setting {
    const char *name, *value;
    /* False for a setting from a folder that the job did not name, which may describe another cluster. */
    bool from_job;
};

struct hadoop_properties {
    struct arena *arena;
    struct hadoop_setting *items; /* Later ones override earlier ones. */
    size_t count;
};

MUST_USE bool hadoop_properties_load(struct hadoop_properties *all, const struct hadoop_config *config,
                                     const struct host *host, struct arena *arena, struct err *err);

/* NULL if it is absent or blank. */
const struct hadoop_setting *hadoop_setting(const struct hadoop_properties *all, const char *name);
/* The value, trimmed and with ${other.property} and ${env.NAME} filled in; NULL if it is absent or blank. */
const char *hadoop_property(struct hadoop_properties *all, const char *name_format, ...) PRINTF_LIKE(2);

#endif
