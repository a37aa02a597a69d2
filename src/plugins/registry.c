#include "plugins/registry.h"

#include "plugins/cdc/cdc.h"
#include "plugins/database/database_plugins.h"
#include "plugins/file/file.h"
#include "plugins/kafka/kafka.h"
#include "plugins/stream/stream.h"
#include "transform/transform.h"

plugin_list builtin_plugins = {
    &mysql_reader.plugin,        &mysql_writer.plugin,       &postgresql_reader.plugin,
    &postgresql_writer.plugin,   &sqlite_reader.plugin,      &sqlite_writer.plugin,
    &stream_reader.plugin,       &stream_writer.plugin,      &txtfile_reader.plugin,
    &txtfile_writer.plugin,      &jsonfile_reader.plugin,    &kafka_reader.plugin,
    &kafka_writer.plugin,        &hdfs_reader.plugin,        &hdfs_writer.plugin,
    &ftp_reader.plugin,          &ftp_writer.plugin,         &oss_reader.plugin,
    &oss_writer.plugin,          &s3_reader.plugin,          &s3_writer.plugin,
    &cdc_reader.plugin,          &sql_file_writer.plugin,    &substr_transformer.plugin,
    &replace_transformer.plugin, &pad_transformer.plugin,    &digest_transformer.plugin,
    &filter_transformer.plugin,  &map_transformer.plugin,    &null_to_default_transformer.plugin,
    &expr_transformer.plugin,    &groovy_transformer.plugin, NULL,
};
