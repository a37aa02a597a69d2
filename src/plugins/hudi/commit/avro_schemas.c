#include "plugins/hudi/commit/avro_schemas.h"

#include <stddef.h>

/* clang-format off */
#define RECORD_START(name) "{\"type\":\"record\",\"name\":\"" #name "\",\"namespace\":\"org.apache.hudi.avro.model\",\"fields\":["
#define RECORD(name, fields) RECORD_START(name) fields "]}"
#define FIELD(name, type) "{\"name\":\"" #name "\",\"type\":" type "}"
#define OPTIONAL(name, type) "{\"name\":\"" #name "\",\"type\":[\"null\"," type "],\"default\":null}"
#define WITH_DEFAULT(name, type, value) "{\"name\":\"" #name "\",\"type\":" type ",\"default\":" value "}"
#define LIST(type) "{\"type\":\"array\",\"items\":" type "}"
#define MAP(type) "{\"type\":\"map\",\"values\":" type "}"
#define STRING "\"string\""
#define LONG "\"long\""
#define INT "\"int\""
#define BOOLEAN "\"boolean\""
#define VERSION WITH_DEFAULT(version, "[\"int\",\"null\"]", "1")
#define AND ","

#define COMPACTION_PLAN RECORD(HoodieCompactionPlan, \
    OPTIONAL(operations, LIST(RECORD(HoodieCompactionOperation, \
        OPTIONAL(baseInstantTime, STRING) AND OPTIONAL(deltaFilePaths, LIST(STRING)) AND OPTIONAL(dataFilePath, STRING) AND \
        OPTIONAL(fileId, STRING) AND OPTIONAL(partitionPath, STRING) AND OPTIONAL(metrics, MAP("\"double\"")) AND \
        OPTIONAL(bootstrapFilePath, STRING)))) AND \
    OPTIONAL(extraMetadata, MAP(STRING)) AND VERSION)

#define INSTANT_INFO RECORD(HoodieInstantInfo, FIELD(commitTime, STRING) AND FIELD(action, STRING))

#define ROLLBACK_PLAN RECORD(HoodieRollbackPlan, \
    OPTIONAL(instantToRollback, INSTANT_INFO) AND \
    OPTIONAL(RollbackRequests, LIST(RECORD(HoodieRollbackRequest, \
        FIELD(partitionPath, STRING) AND OPTIONAL(fileId, STRING) AND OPTIONAL(latestBaseInstant, STRING) AND \
        WITH_DEFAULT(filesToBeDeleted, LIST(STRING), "[]") AND OPTIONAL(logBlocksToBeDeleted, MAP(LONG))))) AND VERSION)

#define ROLLBACK_RESULT RECORD(HoodieRollbackMetadata, \
    FIELD(startRollbackTime, STRING) AND FIELD(timeTakenInMillis, LONG) AND FIELD(totalFilesDeleted, INT) AND \
    FIELD(commitsRollback, LIST(STRING)) AND \
    FIELD(partitionMetadata, MAP(RECORD(HoodieRollbackPartitionMetadata, \
        FIELD(partitionPath, STRING) AND FIELD(successDeleteFiles, LIST(STRING)) AND FIELD(failedDeleteFiles, LIST(STRING))))) AND \
    VERSION AND WITH_DEFAULT(instantsRollback, LIST(INSTANT_INFO), "[]"))

#define CLEAN_PLAN RECORD(HoodieCleanerPlan, \
    OPTIONAL(earliestInstantToRetain, RECORD(HoodieActionInstant, \
        FIELD(timestamp, STRING) AND FIELD(action, STRING) AND FIELD(state, STRING))) AND \
    WITH_DEFAULT(lastCompletedCommitTimestamp, STRING, "\"\"") AND FIELD(policy, STRING) AND \
    OPTIONAL(filesToBeDeletedPerPartition, MAP(LIST(STRING))) AND VERSION AND \
    OPTIONAL(filePathsToBeDeletedPerPartition, MAP(LIST(RECORD(HoodieCleanFileInfo, \
        OPTIONAL(filePath, STRING) AND OPTIONAL(isBootstrapBaseFile, BOOLEAN))))) AND \
    OPTIONAL(partitionsToBeDeleted, LIST(STRING)))

#define CLEAN_RESULT RECORD(HoodieCleanMetadata, \
    FIELD(startCleanTime, STRING) AND FIELD(timeTakenInMillis, LONG) AND FIELD(totalFilesDeleted, INT) AND \
    FIELD(earliestCommitToRetain, STRING) AND WITH_DEFAULT(lastCompletedCommitTimestamp, STRING, "\"\"") AND \
    FIELD(partitionMetadata, MAP(RECORD(HoodieCleanPartitionMetadata, \
        FIELD(partitionPath, STRING) AND FIELD(policy, STRING) AND FIELD(deletePathPatterns, LIST(STRING)) AND \
        FIELD(successDeleteFiles, LIST(STRING)) AND FIELD(failedDeleteFiles, LIST(STRING)) AND \
        OPTIONAL(isPartitionDeleted, BOOLEAN)))) AND VERSION)

#define WRITE_STAT RECORD(HoodieWriteStat, \
    OPTIONAL(fileId, STRING) AND OPTIONAL(path, STRING) AND OPTIONAL(prevCommit, STRING) AND OPTIONAL(numWrites, LONG) AND \
    OPTIONAL(numDeletes, LONG) AND OPTIONAL(numUpdateWrites, LONG) AND OPTIONAL(totalWriteBytes, LONG) AND \
    OPTIONAL(totalWriteErrors, LONG) AND OPTIONAL(partitionPath, STRING) AND OPTIONAL(numInserts, LONG) AND \
    OPTIONAL(fileSizeInBytes, LONG))

#define COMMIT_FIELDS(stat) \
    OPTIONAL(partitionToWriteStats, MAP(LIST(stat))) AND OPTIONAL(compacted, BOOLEAN) AND \
    OPTIONAL(extraMetadata, MAP(STRING)) AND VERSION AND OPTIONAL(operationType, STRING)

const char replace_plan_schema[] = RECORD(HoodieRequestedReplaceMetadata, OPTIONAL(operationType, STRING) AND VERSION);
const char compaction_plan_schema[] = COMPACTION_PLAN, rollback_plan_schema[] = ROLLBACK_PLAN,
           rollback_result_schema[] = ROLLBACK_RESULT, clean_plan_schema[] = CLEAN_PLAN, clean_result_schema[] = CLEAN_RESULT;

const char *const archive_entry_schema[] = {
    RECORD_START(HoodieArchivedMetaEntry),
    OPTIONAL(hoodieCommitMetadata, RECORD(HoodieCommitMetadata, COMMIT_FIELDS(WRITE_STAT))) AND,
    OPTIONAL(hoodieCleanMetadata, CLEAN_RESULT) AND,
    OPTIONAL(hoodieRollbackMetadata, ROLLBACK_RESULT) AND,
    OPTIONAL(commitTime, STRING) AND OPTIONAL(actionType, STRING) AND VERSION AND,
    OPTIONAL(hoodieCompactionPlan, COMPACTION_PLAN) AND,
    OPTIONAL(hoodieCleanerPlan, CLEAN_PLAN) AND,
    OPTIONAL(actionState, STRING) AND,
    OPTIONAL(hoodieReplaceCommitMetadata, RECORD(HoodieReplaceCommitMetadata,
        COMMIT_FIELDS("\"HoodieWriteStat\"") AND OPTIONAL(partitionToReplaceFileIds, MAP(LIST(STRING))))) AND,
    OPTIONAL(stateTransitionTime, STRING) "]}",
    NULL,
};
/* clang-format on */
