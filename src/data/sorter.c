#include "data/sorter.h"

#include <endian.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/scratch.h"

enum { LARGEST_STEP = 256 << 10, SMALLEST_STEP = 4 << 10, CURSOR_BYTES = 8 << 20, ENTRIES_AHEAD = 8 };

/* The start of a stored record. Its key and its payload follow. */
struct head {
    uint32_t key_size, payload_size;
    uint64_t order;
};

struct entry {
    uint64_t bucket, prefix;
    size_t offset;
};

/* One bucket's part of one run in the file. */
struct section {
    uint64_t bucket, offset, size;
};

struct sort_buffer {
    struct sorter *sorter;
    struct buf records, entries;
    size_t begun;
    bool taken;
    struct sort_buffer *next;
};

struct sorter {
    pthread_mutex_t lock;
    size_t buffer_bytes;
    struct sort_buffer *buffers;
    int fd;
    uint64_t file_size;
    struct buf sections;
};

/* One sorted input of the merge: a sort buffer's entries in memory, or a section of the file. */
struct feed {
    struct sort_record record;
    uint64_t prefix;
    const char *records;
    const struct entry *entry, *entries_end;
    uint64_t offset, end;
    struct buf held;
    size_t taken;
};

struct sort_cursor {
    struct sorter *sorter;
    size_t step, feed_count, live;
    bool started;
    struct feed **heap;
    struct feed feeds[];
};

struct sorter *sorter_new(size_t buffer_bytes, struct err *err)
{
    struct sorter *sorter = malloc(sizeof *sorter);

    if (sorter)
        *sorter = (struct sorter){PTHREAD_MUTEX_INITIALIZER, buffer_bytes, .fd = -1};
    else
        (void)err_no_memory(err);
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (struct sort_buffer *buffer = sorter->buffers, *next; buffer; buffer = next) {
        next = buffer->next;
        buf_free(&buffer->records);
        buf_free(&buffer->entries);
        free(buffer);
    }
    if (sorter->fd >= 0)
        (void)close(sorter->fd);
    buf_free(&sorter->sections);
    pthread_mutex_destroy(&sorter->lock);
    free(sorter);
}

struct sort_buffer *sorter_take_buffer(struct sorter *sorter, struct err *err)
{
    pthread_mutex_lock(&sorter->lock);
    struct sort_buffer *buffer = sorter->buffers;
    while (buffer && buffer->taken)
        buffer = buffer->next;
    if (!buffer && (buffer = malloc(sizeof *buffer))) {
        *buffer = (struct sort_buffer){sorter, .next = sorter->buffers};
        sorter->buffers = buffer;
    }
    if (buffer)
        buffer->taken = true;
    else
        (void)err_no_memory(err);
    pthread_mutex_unlock(&sorter->lock);
    return buffer;
}

void sorter_return_buffer(struct sort_buffer *buffer)
{
    if (!buffer)
        return;
    pthread_mutex_lock(&buffer->sorter->lock);
    buffer->taken = false;
    pthread_mutex_unlock(&buffer->sorter->lock);
}

static inline struct sort_record record_at(const char *at)
{
    struct head head;
    memcpy(&head, at, sizeof head);
    at += sizeof head;
    return (struct sort_record){{at, head.key_size}, {at + head.key_size, head.payload_size}, head.order};
}

static inline size_t record_size(const struct sort_record *record)
{
    return sizeof(struct head) + record->key.size + record->payload.size;
}

static inline uint64_t prefix_of(struct bytes key)
{
    uint64_t prefix = 0;
    if (key.size >= sizeof prefix)
        memcpy(&prefix, key.data, sizeof prefix);
    else
        memcpy(&prefix, key.data, key.size);
    return be64toh(prefix);
}

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_records(const struct sort_record *a, const struct sort_record *b)
{
    int order = memcmp(a->key.data, b->key.data, MIN_OF(a->key.size, b->key.size));
    if (order == 0)
        order = compare_numbers(a->key.size, b->key.size);
    return order != 0 ? order : compare_numbers(a->order, b->order);
}

static int compare_entries(const void *left, const void *right, void *records)
{
    const struct entry *a = left, *b = right;
    if (a->bucket != b->bucket)
        return compare_numbers(a->bucket, b->bucket);
    if (a->prefix != b->prefix)
        return compare_numbers(a->prefix, b->prefix);
    struct sort_record first = record_at((char *)records + a->offset), second = record_at((char *)records + b->offset);
    return compare_records(&first, &second);
}

static size_t entry_count(const struct sort_buffer *buffer)
{
    return buffer->entries.size / sizeof(struct entry);
}

static void sort_entries(struct sort_buffer *buffer)
{
    if (entry_count(buffer) > 1)
        qsort_r(buffer->entries.data, entry_count(buffer), sizeof(struct entry), compare_entries, buffer->records.data);
}

static bool write_at(const struct sorter *sorter, struct buf *data, uint64_t *offset, struct err *err)
{
    bool ok = buf_ok(data, err) && scratch_write(sorter->fd, *offset, buf_bytes(data), err);
    *offset += data->size;
    data->size = 0;
    return ok;
}

static bool write_run(struct sort_buffer *buffer, uint64_t offset, struct buf *sections, struct err *err)
{
    const struct entry *entries = (const struct entry *)buffer->entries.data;
    size_t count = entry_count(buffer);
    struct section section = {entries->bucket, offset, 0};
    AUTO_BUF step = {0};
    for (size_t i = 0; i < count; i++) {
        const char *at = buffer->records.data + entries[i].offset;
        __builtin_prefetch(buffer->records.data + entries[MIN_OF(i + ENTRIES_AHEAD, count - 1)].offset);
        struct sort_record record = record_at(at);
        buf_add(&step, at, record_size(&record));
        section.size += record_size(&record);
        if (i + 1 == count || entries[i + 1].bucket != section.bucket) {
            buf_add(sections, &section, sizeof section);
            section = (struct section){entries[MIN_OF(i + 1, count - 1)].bucket, section.offset + section.size, 0};
        }
        if ((step.size >= LARGEST_STEP || i + 1 == count) && !write_at(buffer->sorter, &step, &offset, err))
            return false;
    }
    return buf_ok(sections, err);
}

static bool spill(struct sort_buffer *buffer, struct err *err)
{
    struct sorter *sorter = buffer->sorter;
    AUTO_BUF sections = {0};
    sort_entries(buffer);
    pthread_mutex_lock(&sorter->lock);
    bool ok = sorter->fd >= 0 || (sorter->fd = scratch_open(err)) >= 0;
    uint64_t offset = sorter->file_size;
    sorter->file_size += buffer->records.size;
    pthread_mutex_unlock(&sorter->lock);
    if (!ok || !write_run(buffer, offset, &sections, err))
        return false;
    buffer->records.size = buffer->entries.size = 0;
    pthread_mutex_lock(&sorter->lock);
    buf_add_bytes(&sorter->sections, buf_bytes(&sections));
    ok = buf_ok(&sorter->sections, err);
    pthread_mutex_unlock(&sorter->lock);
    return ok;
}

struct buf *sorter_begin_record(struct sort_buffer *buffer, uint64_t bucket, struct bytes key, uint64_t order)
{
    buffer->begun = buffer->records.size;
    buf_add(&buffer->entries, &(struct entry){bucket, prefix_of(key), buffer->begun}, sizeof(struct entry));
    buf_add(&buffer->records, &(struct head){(uint32_t)key.size, 0, order}, sizeof(struct head));
    buf_add_bytes(&buffer->records, key);
    return &buffer->records;
}

bool sorter_end_record(struct sort_buffer *buffer, struct err *err)
{
    if (buffer->records.failed || buffer->entries.failed)
        return buf_ok(&buffer->records, err) && buf_ok(&buffer->entries, err);
    char *at = buffer->records.data + buffer->begun;
    uint32_t payload_size = (uint32_t)(buffer->records.data + buffer->records.size - record_at(at).payload.data);
    memcpy(at + offsetof(struct head, payload_size), &payload_size, sizeof payload_size);
    /* Sorting takes a second copy of the entries. */
    return buffer->records.size + 2 * buffer->entries.size < buffer->sorter->buffer_bytes || spill(buffer, err);
}

bool sorter_add(struct sort_buffer *buffer, uint64_t bucket, struct sort_record record, struct err *err)
{
    buf_add_bytes(sorter_begin_record(buffer, bucket, record.key, record.order), record.payload);
    return sorter_end_record(buffer, err);
}

bool sorter_unload(struct sorter *sorter, struct err *err)
{
    for (struct sort_buffer *buffer = sorter->buffers; buffer; buffer = buffer->next) {
        if (entry_count(buffer) > 0 && !spill(buffer, err))
            return false;
        buf_free(&buffer->records);
        buf_free(&buffer->entries);
    }
    return true;
}

static int compare_sections(const void *left, const void *right)
{
    const struct section *a = left, *b = right;
    return a->bucket != b->bucket ? compare_numbers(a->bucket, b->bucket) : compare_numbers(a->offset, b->offset);
}

void sorter_seal(struct sorter *sorter)
{
    for (struct sort_buffer *buffer = sorter->buffers; buffer; buffer = buffer->next)
        sort_entries(buffer);
    if (sorter->sections.size > 0)
        qsort(sorter->sections.data, sorter->sections.size / sizeof(struct section), sizeof(struct section),
              compare_sections);
}

/* Searches a sorted list of items that each start with their bucket. Gives the first item of a later bucket, or with
 * `own` the first of this bucket or a later one. */
static size_t find_bucket(const struct buf *list, size_t item_size, uint64_t bucket, bool own)
{
    size_t low = 0, high = list->size / item_size;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint64_t found;
        memcpy(&found, list->data + middle * item_size, sizeof found);
        if (found < bucket || (found == bucket && !own))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct sort_cursor *sorter_open(struct sorter *sorter, uint64_t bucket, struct err *err)
{
    size_t first = find_bucket(&sorter->sections, sizeof(struct section), bucket, true);
    size_t end = find_bucket(&sorter->sections, sizeof(struct section), bucket, false),
           room = end > first ? end - first + 1 : 1;
    for (const struct sort_buffer *buffer = sorter->buffers; buffer; buffer = buffer->next)
        room++;
    struct sort_cursor *cursor = calloc(1, sizeof *cursor + room * (sizeof(struct feed) + sizeof(void *)));
    if (!cursor) {
        (void)err_no_memory(err);
        return NULL;
    }
    cursor->sorter = sorter;
    cursor->step = MIN_OF(MAX_OF(CURSOR_BYTES / room, (size_t)SMALLEST_STEP), (size_t)LARGEST_STEP);
    cursor->heap = (struct feed **)(cursor->feeds + room);
    for (size_t i = first; i < end; i++) {
        const struct section *section = (const struct section *)sorter->sections.data + i;
        cursor->feeds[cursor->feed_count++] =
            (struct feed){.offset = section->offset, .end = section->offset + section->size};
    }
    for (const struct sort_buffer *buffer = sorter->buffers; buffer; buffer = buffer->next) {
        const struct entry *entries = (const struct entry *)buffer->entries.data;
        if (entries)
            cursor->feeds[cursor->feed_count++] = (struct feed){
                .records = buffer->records.data,
                .entry = entries + find_bucket(&buffer->entries, sizeof *entries, bucket, true),
                .entries_end = entries + find_bucket(&buffer->entries, sizeof *entries, bucket, false),
            };
    }
    return cursor;
}

static bool hold(const struct sort_cursor *cursor, struct feed *feed, size_t wanted, struct err *err)
{
    struct buf *held = &feed->held;
    if (held->size - feed->taken >= wanted)
        return true;
    held->size -= feed->taken;
    if (held->size > 0)
        memmove(held->data, held->data + feed->taken, held->size);
    feed->taken = 0;
    size_t size = MIN_OF(MAX_OF(wanted, cursor->step - 1) - held->size, feed->end - feed->offset);
    char *end = buf_reserve(held, size);
    if (!(end || err_no_memory(err)) || !scratch_read(cursor->sorter->fd, feed->offset, end, size, err))
        return false;
    held->size += size;
    feed->offset += size;
    return true;
}

static bool advance(const struct sort_cursor *cursor, struct feed *feed, bool *more, struct err *err)
{
    *more = feed->records ? feed->entry < feed->entries_end : feed->taken < feed->held.size || feed->offset < feed->end;
    if (!*more)
        return true;
    if (feed->records) {
        if (feed->entries_end - feed->entry > ENTRIES_AHEAD)
            __builtin_prefetch(feed->records + feed->entry[ENTRIES_AHEAD].offset);
        feed->record = record_at(feed->records + feed->entry++->offset);
    } else {
        struct head head;
        if (!hold(cursor, feed, sizeof head, err))
            return false;
        memcpy(&head, feed->held.data + feed->taken, sizeof head);
        if (!hold(cursor, feed, sizeof head + head.key_size + head.payload_size, err))
            return false;
        feed->record = record_at(feed->held.data + feed->taken);
        feed->taken += record_size(&feed->record);
    }
    feed->prefix = prefix_of(feed->record.key);
    return true;
}

static inline bool is_before(const struct feed *a, const struct feed *b)
{
    return a->prefix != b->prefix ? a->prefix < b->prefix : compare_records(&a->record, &b->record) < 0;
}

static void sink(struct sort_cursor *cursor, size_t at)
{
    struct feed **heap = cursor->heap, *moving = heap[at];
    for (size_t child; (child = 2 * at + 1) < cursor->live; at = child) {
        child += child + 1 < cursor->live && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], moving))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

bool sorter_next(struct sort_cursor *cursor, const struct sort_record **record, struct err *err)
{
    bool more;
    if (!cursor->started) {
        for (size_t i = 0; i < cursor->feed_count; i++) {
            if (!advance(cursor, &cursor->feeds[i], &more, err))
                return false;
            cursor->heap[cursor->live] = &cursor->feeds[i];
            cursor->live += more;
        }
        for (size_t i = cursor->live / 2; i-- > 0;)
            sink(cursor, i);
        cursor->started = true;
    } else if (cursor->live > 0) {
        if (!advance(cursor, cursor->heap[0], &more, err))
            return false;
        if (!more)
            cursor->heap[0] = cursor->heap[--cursor->live];
        sink(cursor, 0);
    }
    *record = cursor->live > 0 ? &cursor->heap[0]->record : NULL;
    return true;
}

void sorter_close(struct sort_cursor *cursor)
{
    for (size_t i = 0; cursor && i < cursor->feed_count; i++)
        buf_free(&cursor->feeds[i].held);
    free(cursor);
}
