/* machine.h: the host's load and memory, from /proc. */
#ifndef SERVE_CONSOLE_MACHINE_H
#define SERVE_CONSOLE_MACHINE_H

#include <stdint.h>

/* Each figure is 0 where it cannot be read. */
struct machine {
    int64_t cores, busy_ticks, all_ticks, memory, free_memory, own_memory;
    double load[3];
};

struct machine machine_read(void);

#endif
