#include "plugins/hudi/buffer/write_buffer.h"

/* The memory of each of the two sorts, and the least that one thread gets of it. */
enum { SORT_BYTES = 48 << 20, MIN_THREAD_BYTES = 4 << 20 };

void write_buffer_init(struct write_buffer *buffer)
{
    *buffer = (struct write_buffer){.partitions.mutex = PTHREAD_MUTEX_INITIALIZER,
                                    .truncates.mutex = PTHREAD_MUTEX_INITIALIZER};
}

bool write_buffer_open(struct write_buffer *buffer, bool decides_keys, size_t threads, struct err *err)
{
    size_t thread_bytes = MAX_OF(SORT_BYTES / threads, MIN_THREAD_BYTES);
    if (decides_keys) {
        buffer->keys = incoming_keys_new(err);
        if (!buffer->keys)
            return false;
        buffer->events = sorter_new(thread_bytes, err);
        if (!buffer->events)
            return false;
    }
    buffer->writes = sorter_new(thread_bytes, err);
    return buffer->writes != NULL;
}

void write_buffer_drop_rows(struct write_buffer *buffer)
{
    sorter_free(buffer->events);
    sorter_free(buffer->writes);
    buffer->events = buffer->writes = NULL;
    buffer->has_rows = false;
    buffer->replaces = NULL;
}

void write_buffer_free(struct write_buffer *buffer)
{
    write_buffer_drop_rows(buffer);
    incoming_keys_free(buffer->keys);
    truncates_free(&buffer->truncates);
    partitions_free(&buffer->partitions);
}
