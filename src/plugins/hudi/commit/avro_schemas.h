/* avro_schemas.h: the Avro schemas of the timeline's plans and results, and of the archive's entries. Hudi resolves
 * them against its own by name, so optional fields that we never fill are left out. */
#ifndef PLUGINS_HUDI_COMMIT_AVRO_SCHEMAS_H
#define PLUGINS_HUDI_COMMIT_AVRO_SCHEMAS_H

extern const char compaction_plan_schema[], replace_plan_schema[], rollback_plan_schema[], rollback_result_schema[],
    clean_plan_schema[], clean_result_schema[];

/* The archive's schema comes in pieces, since C promises no string that long. Ends with NULL. */
extern const char *const archive_entry_schema[];

#endif
