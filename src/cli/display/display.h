/* display.h: how the program shows its work to people. A run has two displays: console.h is Rowferry's own, and datax.h
 * imitates DataX, in the log of datax_log.h. verdict.h shows a comparison, and text.h formats numbers and names for
 * all. */
#ifndef CLI_DISPLAY_DISPLAY_H
#define CLI_DISPLAY_DISPLAY_H

#include "engine/engine.h"

/* `progress` and `reject` are called on the engine's threads, and the others on the main thread. */
struct display {
    void (*start)(const struct job *job); /* Optional. */
    /* Called several times a second; `due` is true once in each of the job's report intervals. */
    void (*progress)(const struct run_progress *progress, bool due);
    void (*reject)(void *unused, const struct rejected_row *row);       /* Optional. */
    void (*finish)(const struct job *job, const struct report *report); /* `job` is NULL if it did not load. */
    const char *reject_folder;                                          /* For a job that names no reject file. */
};

#endif
