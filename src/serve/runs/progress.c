#include "serve/runs/progress.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_SAMPLES = 240, MAX_LINE_BYTES = 64 * 1024 };

/* Rows read against time. When the array is full, every other sample is dropped. */
struct samples {
    struct {
        int64_t milliseconds, rows;
    } items[MAX_SAMPLES];
    size_t count;
    int64_t spacing_ms;
};

static void add_sample(struct progress_feed *feed, int64_t milliseconds, int64_t rows)
{
    if (!feed->samples)
        feed->samples = calloc(1, sizeof *feed->samples);
    struct samples *samples = feed->samples;
    if (!samples ||
        (samples->count > 0 && milliseconds - samples->items[samples->count - 1].milliseconds < samples->spacing_ms))
        return;
    if (samples->count == MAX_SAMPLES) {
        samples->count /= 2;
        for (size_t i = 0; i < samples->count; i++)
            samples->items[i] = samples->items[2 * i + 1];
        samples->spacing_ms = milliseconds / (int64_t)samples->count;
    }
    samples->items[samples->count].milliseconds = milliseconds;
    samples->items[samples->count++].rows = rows;
}

static void take_line(struct progress_feed *feed)
{
    AUTO_ARENA arena = {0};
    struct err ignored;
    const struct json *progress = json_parse(&arena, buf_bytes(&feed->partial), JSON_STRICT, &ignored);
    buf_clear(&feed->partial);
    if (!json_get(progress, "milliseconds"))
        return;
    buf_clear(&feed->latest);
    json_write(&feed->latest, progress, 0);
    add_sample(feed, json_get_int(progress, "milliseconds", 0), json_get_int(progress, "read", 0));
}

void progress_feed_read(struct progress_feed *feed)
{
    char piece[4096];
    for (ssize_t size; feed->pipe >= 0 && (size = read(feed->pipe, piece, sizeof piece)) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            if (piece[i] == '\n')
                take_line(feed);
            else if (feed->partial.size < MAX_LINE_BYTES)
                buf_add_char(&feed->partial, piece[i]);
        }
    }
}

void progress_feed_write_samples(const struct progress_feed *feed, struct buf *out)
{
    struct json_writer json = json_compact(out);
    json_begin_array(&json, NULL);
    for (size_t i = 0; feed->samples && i < feed->samples->count; i++) {
        json_begin_array(&json, NULL);
        json_put_int(&json, NULL, feed->samples->items[i].milliseconds);
        json_put_int(&json, NULL, feed->samples->items[i].rows);
        json_end_array(&json);
    }
    json_end_array(&json);
}

void progress_feed_free(struct progress_feed *feed)
{
    if (feed->pipe >= 0)
        (void)close(feed->pipe);
    buf_free(&feed->partial);
    buf_free(&feed->latest);
    free(feed->samples);
}
