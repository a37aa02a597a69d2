#include "storage/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/unique_id.h"

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    size_t size = strlen(folder);
    return arena_printf(arena, "%s%s%s", folder, size == 0 || folder[size - 1] == '/' ? "" : "/", name);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(struct arena *arena, const char *path)
{
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    while (size > 0 && path[size - 1] != '/')
        size--;
    while (size > 1 && path[size - 1] == '/')
        size--;
    return arena_copy(arena, path, size);
}

char *path_machine_lock(struct arena *arena, uint64_t name)
{
    const char *folder = getenv("TMPDIR");
    return arena_printf(arena, "%s/.rowferry-%u-%016" PRIx64 ".lock", is_blank(folder) ? "/tmp" : folder,
                        (unsigned)getuid(), name);
}

char *path_temporary(struct arena *arena, const char *path)
{
    char id[UNIQUE_ID_SIZE];
    unique_id(id);
    return arena_printf(arena, "%.*s.rowferry-%s.new", (int)(path_name(path) - path), path, id);
}

bool input_fill(struct input *input, char *out, size_t size, size_t *got, struct err *err)
{
    *got = 0;
    for (size_t part = 1; part > 0 && *got < size; *got += part)
        if (!input->calls->read(input, out + *got, size - *got, &part, err))
            return false;
    return true;
}

bool input_read_range(struct input *input, uint64_t offset, char *out, size_t size, struct err *err)
{
    for (size_t done = 0, part = 0; done < size; done += part) {
        if (!input->calls->read_at(input, offset + done, out + done, size - done, &part, err))
            return false;
        if (part == 0)
            return err_set(err, ERR_FATAL, "%s ends too early: it is cut short or damaged", input->name);
    }
    return true;
}

struct claim *store_claim_patiently(struct store *store, const char *path, int64_t wait_ms, struct err *err)
{
    enum { STEP_MS = 50 };
    for (int64_t deadline = clock_nanos() + wait_ms * NANOS_PER_MILLI;;) {
        bool last = clock_nanos() >= deadline;
        struct claim *claim = store->calls->claim(store, path, err);
        if (claim || err->kind != ERR_HELD || last || !host_pause(store->host, STEP_MS, err))
            return claim;
    }
}

void input_close(struct input *input)
{
    if (input)
        input->calls->close(input);
}

void output_close(struct output *output)
{
    if (output)
        output->calls->close(output);
}

void store_close(struct store *store)
{
    if (store)
        store->calls->close(store);
}
