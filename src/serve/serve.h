/* serve.h: the long-running service. serve.c builds its parts, connects them, and runs the main loop.
 *
 * A part includes only those above it here. The queue reaches the scheduler and XXL-JOB through hooks that serve.c
 * gives it.
 *
 *     system/     locks, worker threads and child processes
 *     config/     the settings, which are read-only
 *     history/    the record of every run, in SQLite
 *     http/       the HTTP server
 *     alerts/     the alerts that wait, and their delivery
 *     runs/       the queue of runs, their processes, files and results
 *     scheduler/  the catalog of job files, and the runs that fall due
 *     xxl/        the XXL-JOB executor, and the calls to its admin
 *     console/    the pages, the JSON API and the metrics
 *
 * The main thread keeps the schedules, and starts, signals and reaps the runs. The catalog, the alerts and the calls to
 * XXL-JOB's admin have a thread each, and so has each of the two HTTP servers.
 *
 * A thread takes locks only in this order, which system/lock.h asserts. No lock is held during a call over the network.
 *
 *     1. runs       the queue, its runs and its counters
 *     2. history    the connection to SQLite, and its open transaction
 *     3. catalog    the listed jobs, and when each is next due
 *     4. alerts     the alerts that wait
 *     5. xxl admin  whether the executor is registered, and whether results are owed
 *
 * The main thread holds the first two through each tick, and commits before it releases them. So other threads never
 * see the queue and the history in the middle of a tick. */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "rowferry/json.h"

/* Runs until SIGTERM or SIGINT, and fails only while it starts. The settings are the members of `flags`, and then
 * those of `config_file`, which may be NULL. */
MUST_USE bool serve(const struct json *flags, const char *config_file, struct err *err);

#endif
