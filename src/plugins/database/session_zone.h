/* session_zone.h: the `session_zone` of the reader and of the writer, which is that of their first database. */
#ifndef PLUGINS_DATABASE_SESSION_ZONE_H
#define PLUGINS_DATABASE_SESSION_ZONE_H

#include "rowferry/plugin.h"

bool sql_reader_session_zone(void *job, const struct zone **zone, struct err *err);
bool sql_writer_session_zone(void *job, const struct zone **zone, struct err *err);

#endif
