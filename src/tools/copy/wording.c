#include "tools/copy/wording.h"

#include "base/bytes.h"

struct wording {
    const char *key, *option;
};

static const struct wording job_keys[] = {
    {"job.setting.incremental.column", "--incremental"},
    {"set job.setting.incremental.staging to true", "give --staging"},
    {"`rowferry state reset", "`rowferry copy ... --print-job | rowferry state reset -"},
    {"job.setting.incremental:", "--incremental:"},
    {"job.setting.speed.channel", "--channels"},
    {"job.setting.errorLimit.record", "--error-limit"},
    {"errorLimit.record", "--error-limit"},
    {"job.tables:", "the rules:"},
    {"job.name", "--name"},
    {"accepts that (in a job, common.column.timeZone)", "accepts that"},
    {"common.column.timeZone", "--time-zone"},
    {"common.column.epochUnit", "--epoch-unit"},
};

/* The first row of each of these tables stands for any other key. */
static const struct wording reader_keys[] = {
    {"", "SOURCE"},
    {"table", "--table"},
    {"where", "--where"},
    {"excludeTable", "--exclude"},
    {"encoding", "--encoding"},
    {"fieldDelimiter", "--delimiter"},
};
static const struct wording writer_keys[] = {
    {"", "TARGET"},
    {"table", "--to"},
    {"writeMode", "--mode"},
    {"compress", "--compress"},
    {"fileFormat", "--format"},
    {"encoding", "--encoding"},
    {"fieldDelimiter", "--delimiter"},
    {"nullFormat", "--null"},
};

/* `at` follows "job.content". */
static const char *reword_parameter(struct buf *out, const char *at)
{
    const char *end = at;
    struct bytes last = {0};
    while (*end == '[' || (*end == '.' && is_word(end[1]))) {
        const char *start = ++end;
        while (is_word(*end))
            end++;
        if (*end == ']')
            end++;
        else
            last = bytes_between(start, end);
    }
    bool reads = memmem(at, (size_t)(end - at), ".reader", strlen(".reader")) != NULL;
    const struct wording *keys = reads ? reader_keys : writer_keys;
    size_t index = (reads ? COUNT_OF(reader_keys) : COUNT_OF(writer_keys)) - 1;
    while (index > 0 && !bytes_is(last, keys[index].key))
        index--;
    buf_add_text(out, keys[index].option);
    return end;
}

#define QUERY_START "the query \"SELECT "
#define QUERY_END "\" fails: "

/* Of a query that `copy` wrote, only the table and the condition are the user's. */
static size_t reword_query(struct buf *out, const char *at)
{
    const char *end = strstr(at, QUERY_END), *table = strstr(at, " FROM ");
    if (!end || !table || table > end)
        return 0;
    table += strlen(" FROM ");
    const char *where = memmem(table, (size_t)(end - table), " WHERE (", strlen(" WHERE ("));
    buf_printf(out, "reading %.*s%s fails: ", (int)((where ? where : end) - table), table,
               where ? " with --where" : "");
    return (size_t)(end - at) + strlen(QUERY_END);
}

size_t copy_reword(struct buf *out, const char *at)
{
    if (starts_with(at, QUERY_START))
        return reword_query(out, at);
    if (starts_with(at, "job.tables[")) {
        size_t size = strcspn(at, "]") + 1;
        buf_add_text(out, at[size - 1] && at[size] == '.' ? "the rule's " : "a rule");
        return at[size - 1] ? size + (at[size] == '.') : size - 1;
    }
    if (starts_with(at, "job.content["))
        return (size_t)(reword_parameter(out, at + strlen("job.content")) - at);
    for (size_t i = 0; i < COUNT_OF(job_keys); i++) {
        if (starts_with(at, job_keys[i].key)) {
            buf_add_text(out, job_keys[i].option);
            return strlen(job_keys[i].key);
        }
    }
    return 0;
}
