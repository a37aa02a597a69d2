#include "sql/drivers/mysql/binlog/events.h"

#define ZLIB_CONST
#include <zlib.h>

#include "sql/drivers/mysql/binlog/numbers.h"

enum {
    QUERY = 2,
    ROTATE = 4,
    FORMAT_DESCRIPTION = 15,
    XID = 16,
    EXECUTE_LOAD_QUERY = 18,
    TABLE_MAP = 19,
    ROWS_V1 = 23, /* Each kind of rows has three numbers: insert, update and delete. */
    INCIDENT = 26,
    HEARTBEAT = 27,
    ROWS_V2 = 30,
    GTID = 33,
    ANONYMOUS_GTID = 34,
    XA_PREPARE = 38,
    PARTIAL_UPDATE = 39,
    PAYLOAD = 40,
    TAGGED_GTID = 42,
    DOMAIN_GTID = 162,
    COMPRESSED_QUERY = 165,
    COMPRESSED_ROWS_V1 = 166,
    COMPRESSED_ROWS_V2 = 169,
};

/* Reads the statement's settings up to the client's character set. Both servers write these first. */
static void read_settings(struct wire in, struct binlog_query *query)
{
    enum { FLAGS = 0, SQL_MODE = 1, AUTO_INCREMENT = 3, CHARSETS = 4, CATALOG = 6 };
    while (wire_left(&in) > 0) {
        uint8_t code = wire_byte(&in);
        if (code == SQL_MODE) {
            query->sql_mode = take_le(&in, 8);
        } else if (code == FLAGS || code == AUTO_INCREMENT) {
            wire_take(&in, 4);
        } else if (code == CATALOG) {
            wire_take(&in, wire_byte(&in));
        } else {
            query->client_collation = code == CHARSETS ? (unsigned)take_le(&in, 2) : 0;
            return;
        }
    }
}

static void read_query(struct wire *in, unsigned type, struct binlog_query *query)
{
    *query = (struct binlog_query){.compressed = type == COMPRESSED_QUERY};
    wire_take(in, 8);
    size_t database_size = wire_byte(in);
    wire_take(in, 2);
    size_t settings_size = take_le(in, 2);
    wire_take(in, type == EXECUTE_LOAD_QUERY ? 13 : 0);
    read_settings(wire_of(wire_take(in, settings_size)), query);
    query->database = wire_take(in, database_size);
    wire_take(in, 1);
    query->text = take_rest(in);
}

static struct bytes take_name(struct wire *in)
{
    struct bytes name = wire_take(in, wire_byte(in));
    if (wire_byte(in) != 0 || memchr(name.data, 0, name.size))
        wire_fail(in);
    return name;
}

static void read_map(struct wire *in, struct binlog_event *event)
{
    event->table_id = take_le(in, 6);
    wire_take(in, 2);
    event->as.map.schema = take_name(in);
    event->as.map.table = take_name(in);
    event->as.map.layout = take_rest(in);
}

/* Gives false if the type is not one of rows. */
static bool read_rows(struct wire *in, unsigned type, struct binlog_event *event)
{
    enum { STATEMENT_END = 1, NO_FOREIGN_KEY_CHECKS = 2 };
    unsigned first = type >= COMPRESSED_ROWS_V2   ? COMPRESSED_ROWS_V2
                     : type >= COMPRESSED_ROWS_V1 ? COMPRESSED_ROWS_V1
                     : type >= ROWS_V2            ? ROWS_V2
                                                  : ROWS_V1;
    unsigned action = type == PARTIAL_UPDATE ? BINLOG_UPDATE : type - first;
    if (action > BINLOG_DELETE)
        return false;
    event->table_id = take_le(in, 6);
    uint64_t flags = take_le(in, 2);
    if (first == ROWS_V2 || first == COMPRESSED_ROWS_V2)
        wire_take(in, take_le(in, 2) - 2);
    struct binlog_rows *rows = &event->as.rows;
    *rows = (struct binlog_rows){.action = (enum binlog_action)action,
                                 .ends_statement = flags & STATEMENT_END,
                                 .checks_keys = !(flags & NO_FOREIGN_KEY_CHECKS),
                                 .partial_json = type == PARTIAL_UPDATE,
                                 .compressed = first >= COMPRESSED_ROWS_V1,
                                 .column_count = take_packed(in)};
    rows->present[0] = wire_take(in, (rows->column_count + 7) / 8);
    rows->present[1] = wire_take(in, action == BINLOG_UPDATE ? rows->present[0].size : 0);
    rows->images = take_rest(in);
    return true;
}

static void read_domain_gtid(struct wire *in, uint32_t server, struct binlog_gtid *gtid)
{
    enum {
        STANDALONE = 1,
        HAS_COMMIT_ID = 2,
        PREPARES = 64,
        HAS_XID = PREPARES | 128,
        ALTER_STARTED_OR_UNDONE = 2 | 8
    };
    gtid->id.first = gtid->id.last = take_le(in, 8);
    gtid->id.domain = wire_le32(in);
    gtid->id.server = server;
    uint8_t flags = wire_byte(in);
    gtid->begins = !(flags & STANDALONE);
    gtid->prepares = flags & PREPARES;
    wire_take(in, flags & HAS_COMMIT_ID ? 8 : 0);
    gtid->tentative = !(flags & HAS_XID) && wire_left(in) > 0 && (wire_byte(in) & ALTER_STARTED_OR_UNDONE);
}

/* The first byte's trailing one-bits count the further bytes. */
static uint64_t take_serialized(struct wire *in)
{
    size_t size = wire_left(in) > 0 ? (size_t)__builtin_ctz(~(unsigned)(uint8_t)*in->at) + 1 : 1;
    if (size <= 8)
        return take_le(in, size) >> size;
    wire_take(in, 1);
    return take_le(in, 8);
}

static void expect_field(struct wire *in, uint64_t number)
{
    if (take_serialized(in) != number)
        wire_fail(in);
}

static void read_tagged_gtid(struct wire *in, struct gtid_range *id)
{
    for (int i = 0; i < 3; i++)
        take_serialized(in);
    expect_field(in, 0);
    take_serialized(in);
    expect_field(in, 1);
    for (size_t i = 0; i < sizeof id->uuid; i++)
        id->uuid[i] = (uint8_t)take_serialized(in);
    expect_field(in, 2);
    id->first = id->last = (uint64_t)unzigzag(take_serialized(in));
    expect_field(in, 3);
    struct bytes tag = wire_take(in, take_serialized(in));
    if (tag.size > GTID_TAG_MAX)
        wire_fail(in);
    else
        memcpy(id->tag, tag.data, tag.size);
}

static void read_gtid(struct wire *in, unsigned type, uint32_t server, struct binlog_gtid *gtid)
{
    *gtid = (struct binlog_gtid){.anonymous = type == ANONYMOUS_GTID};
    if (type == DOMAIN_GTID) {
        read_domain_gtid(in, server, gtid);
    } else if (type == TAGGED_GTID) {
        read_tagged_gtid(in, &gtid->id);
    } else {
        wire_take(in, 1);
        struct bytes uuid = wire_take(in, sizeof gtid->id.uuid);
        memcpy(gtid->id.uuid, uuid.data, uuid.size);
        gtid->id.first = gtid->id.last = take_le(in, 8);
    }
}

static void read_payload(struct wire *in, struct binlog_event *event)
{
    enum { COMPRESSION = 2, ZSTD = 0 };
    event->as.payload.compressed = false;
    for (uint64_t field; (field = take_packed(in)) != 0;) {
        struct wire value = wire_of(take_counted(in));
        if (field == COMPRESSION)
            event->as.payload.compressed = take_packed(&value) == ZSTD;
    }
    event->as.payload.data = take_rest(in);
}

static bool changes_nothing(unsigned type)
{
    static const uint8_t types[] = {3, 5, 9, 13, 14, 17, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164};
    return memchr(types, (int)type, sizeof types) != NULL;
}

/* Gives BINLOG_OTHER for a type that it does not know. */
static enum binlog_kind read_body(struct wire *in, unsigned type, uint32_t server, struct binlog_event *event)
{
    switch (type) {
    case QUERY:
    case COMPRESSED_QUERY:
    case EXECUTE_LOAD_QUERY:
        read_query(in, type, &event->as.query);
        return BINLOG_QUERY;
    case ROTATE:
        event->as.rotate.offset = take_le(in, 8);
        event->as.rotate.file = take_rest(in);
        return BINLOG_ROTATE;
    case FORMAT_DESCRIPTION:
        return BINLOG_FORMAT;
    case HEARTBEAT:
        return BINLOG_HEARTBEAT;
    case XID:
        return BINLOG_COMMIT;
    case XA_PREPARE:
        return wire_byte(in) ? BINLOG_COMMIT : BINLOG_PREPARE; /* The byte says ONE PHASE. */
    case TABLE_MAP:
        read_map(in, event);
        return BINLOG_MAP;
    case GTID:
    case ANONYMOUS_GTID:
    case TAGGED_GTID:
    case DOMAIN_GTID:
        read_gtid(in, type, server, &event->as.gtid);
        return BINLOG_GTID;
    case PAYLOAD:
        read_payload(in, event);
        return BINLOG_PAYLOAD;
    default:
        return read_rows(in, type, event) ? BINLOG_ROWS : BINLOG_OTHER;
    }
}

static bool ends_in_checksum(struct bytes whole)
{
    return whole.size >= BINLOG_HEADER_SIZE + 4 &&
           crc32_z(0, (const Bytef *)whole.data, whole.size - 4) == load_le32(whole.data + whole.size - 4);
}

bool binlog_read_event(struct bytes whole, bool *checksums, struct binlog_event *event, struct err *err)
{
    enum { IGNORABLE = 0x80 };
    struct wire in = wire_of(whole);
    event->time = wire_le32(&in);
    unsigned type = wire_byte(&in);
    uint32_t server = wire_le32(&in);
    event->size = wire_le32(&in);
    event->end = wire_le32(&in);
    uint64_t flags = take_le(&in, 2);
    if (in.failed || event->size != whole.size)
        return refuse_damaged("event header", err);

    /* A ROTATE that the server makes up may have a checksum where the file has none, and the reverse. */
    if (type == FORMAT_DESCRIPTION)
        *checksums = whole.data[whole.size - 5] == 1;
    else if ((*checksums || type == ROTATE) && ends_in_checksum(whole))
        in.end -= 4;
    else if (*checksums && type != ROTATE)
        return refuse_damaged("event, whose checksum is wrong", err);

    if (type == INCIDENT)
        return err_set(err, ERR_FATAL, "the server has noted an incident: it could not log some changes");
    event->kind = read_body(&in, type, server, event);
    if (event->kind == BINLOG_OTHER && !changes_nothing(type) && !(flags & IGNORABLE))
        return err_set(err, ERR_FATAL, "the binary log has an event of the unknown type %u", type);
    return !in.failed || refuse_damaged("event", err);
}

bool binlog_inflate(struct bytes packed, struct buf *out, struct err *err)
{
    enum { COMPRESSED = 0x80, RAW_DEFLATE = 0x08, SIZE_BYTES = 0x07, BEST_RATIO = 1032 };
    struct wire in = wire_of(packed);
    uint8_t header = wire_byte(&in);
    uint64_t size = take_be(&in, header & SIZE_BYTES);
    if (in.failed || !(header & COMPRESSED) || size > MIN_OF(packed.size * BEST_RATIO, BUF_LIMIT))
        return refuse_damaged("compressed part", err);
    buf_clear(out);
    z_stream stream = {.next_in = (const Bytef *)in.at,
                       .avail_in = (uInt)wire_left(&in),
                       .next_out = (Bytef *)buf_reserve(out, size),
                       .avail_out = (uInt)size};
    if (!stream.next_out || inflateInit2(&stream, header & RAW_DEFLATE ? -MAX_WBITS : MAX_WBITS) != Z_OK)
        return err_no_memory(err);
    bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    out->size = whole ? size : 0;
    return whole || refuse_damaged("compressed part", err);
}
