#include "format/sniff/input.h"

#include "storage/archive/compression.h"

struct visit {
    struct text_layout layout;
    sniff_visitor *visitor;
    void *context;
    bool enough;
};

static bool visit_entries(struct visit *visit, struct unpacker *unpacker, struct err *err)
{
    while (!visit->enough) {
        struct input *content;
        if (!unpacker_next(unpacker, &content, err))
            return false;
        if (!content)
            break;
        struct records records = records_on(&visit->layout, content, WHOLE_FILE);
        records.window.quiet = true;
        bool visited = visit->visitor(visit->context, &records, &visit->enough, err);
        records_free(&records);
        if (!visited)
            return false;
    }
    return true;
}

bool sniff_each_content(const struct sniffer *sniffer, sniff_visitor *visitor, void *context, struct err *err)
{
    struct visit visit = {.visitor = visitor, .context = context};
    bool ok = text_layout_init(&visit.layout, &sniffer->config, sniffer->store->host, err);
    for (size_t i = 0; ok && !visit.enough && i < sniffer->files.count; i++) {
        const struct file_info *file = &sniffer->files.items[i];
        struct input *input = sniffer->store->calls->open(sniffer->store, file->path, 0, err);
        struct unpacker *unpacker = input ? unpacker_open(input, file->size, COMPRESSION_UNSTATED, err) : NULL;
        ok = unpacker && visit_entries(&visit, unpacker, err);
        unpacker_close(unpacker);
        input_close(input);
    }
    return ok;
}
