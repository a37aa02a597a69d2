#include "serve/console/machine.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/small_file.h"

enum { MAX_FILE_BYTES = 1 << 20, CPU_COUNTERS = 8, IDLE = 3, WAITING_FOR_DISK = 4 };

static const char *read_text(const char *path, struct buf *text)
{
    struct err ignored;
    buf_clear(text);
    return small_file_read(path, MAX_FILE_BYTES, text, &ignored) ? buf_text(text) : "";
}

static int64_t bytes_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) * 1024 : 0;
}

struct machine machine_read(void)
{
    struct machine machine = {.cores = sysconf(_SC_NPROCESSORS_ONLN)};
    AUTO_BUF text = {0};
    (void)getloadavg(machine.load, COUNT_OF(machine.load));
    machine.own_memory = bytes_after(read_text("/proc/self/status", &text), "VmRSS:");
    machine.memory = bytes_after(read_text("/proc/meminfo", &text), "MemTotal:");
    machine.free_memory = bytes_after(buf_text(&text), "MemAvailable:");
    char *at = strchr(read_text("/proc/stat", &text), ' ');
    for (int i = 0; at && i < CPU_COUNTERS; i++) {
        int64_t ticks = strtoll(at, &at, 10);
        machine.all_ticks += ticks;
        machine.busy_ticks += i == IDLE || i == WAITING_FOR_DISK ? 0 : ticks;
    }
    return machine;
}
