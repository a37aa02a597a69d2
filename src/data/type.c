#include "rowferry/value.h"

const char *type_name(enum type type)
{
    static const char *const names[] = {
        [TYPE_NULL] = "null",         [TYPE_BOOL] = "boolean",
        [TYPE_INT] = "integer",       [TYPE_UINT] = "unsigned integer",
        [TYPE_FLOAT] = "float",       [TYPE_DOUBLE] = "double",
        [TYPE_DECIMAL] = "decimal",   [TYPE_TEXT] = "text",
        [TYPE_BYTES] = "bytes",       [TYPE_BITS] = "bits",
        [TYPE_DATE] = "date",         [TYPE_TIME] = "time",
        [TYPE_DURATION] = "duration", [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_INSTANT] = "instant",   [TYPE_JSON] = "JSON",
        [TYPE_UUID] = "UUID",         [TYPE_NAMED] = "a type of the source's own",
    };
    return names[type];
}
