/* read_back.h: for `rowferry verify`: a reader that reads a target table back, through the writer's own driver and
 * login. Planning thread only. */
#ifndef SQL_WRITE_READ_BACK_H
#define SQL_WRITE_READ_BACK_H

#include "sql/write/target/plan.h"

MUST_USE bool read_back_table(struct write_plan *plan, const struct read_back_request *request, struct read_back *back,
                              struct err *err);

#endif
