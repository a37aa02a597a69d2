/* triggers.h: finds out about a table's triggers without the TRIGGER privilege, from the session's own statements. */
#ifndef SQL_DRIVERS_MYSQL_TRIGGERS_H
#define SQL_DRIVERS_MYSQL_TRIGGERS_H

#include "sql/change_dialect.h"

extern const struct sql_trigger_probe my_trigger_probe;

#endif
