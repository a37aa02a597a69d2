/* The floor for the database benchmarks. Two threads each stream half the key range of a MySQL table as text, and hand
 * the bytes on unexamined. That works only because no value in the table needs escaping.
 *
 * Usage: bare_loop file|load|insert|copy MYSQL_PORT SOURCE_TABLE ROWS TARGET [POSTGRESQL_CONNINFO]
 * TARGET is a file name prefix or a table. BENCH_USER and BENCH_PASSWORD log in to MySQL on loopback. */
#include <fcntl.h>
#include <libpq-fe.h>
#include <mysql.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 2, LOAD_PIECE = 4 << 20, INSERT_PIECE = 1 << 20, STREAM_PIECE = 256 << 10, ROW_ROOM = 4096 };

static enum mode { TO_FILE, TO_LOAD, TO_INSERT, TO_COPY } mode;
static char **arguments;

struct half {
    long index;
    char *start, *end, *unsent;
    int file;
    MYSQL *mysql;
    PGconn *postgresql;
};

static void require(int condition, const char *message)
{
    if (condition)
        return;
    (void)fprintf(stderr, "bare_loop: %s\n", message);
    _exit(1);
}

static MYSQL *connect_to_mysql(void)
{
    MYSQL *mysql = mysql_init(NULL);
    mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(mysql, MYSQL_OPT_LOCAL_INFILE, &(unsigned){1});
    unsigned port = (unsigned)strtol(arguments[2], NULL, 10);
    if (!mysql_real_connect(mysql, "127.0.0.1", getenv("BENCH_USER"), getenv("BENCH_PASSWORD"), NULL, port, NULL, 0))
        require(0, mysql_error(mysql));
    return mysql;
}

static void query(MYSQL *mysql, const char *text, size_t size)
{
    if (mysql_real_query(mysql, text, size) != 0)
        require(0, mysql_error(mysql));
}

static int infile_open(void **state, const char *name, void *half)
{
    (void)name;
    *state = half;
    return 0;
}

static int infile_read(void *state, char *out, unsigned room)
{
    struct half *half = state;
    size_t size = (size_t)(half->end - half->unsent) < room ? (size_t)(half->end - half->unsent) : room;
    memcpy(out, half->unsent, size);
    half->unsent += size;
    return (int)size;
}

static void infile_close(void *state)
{
    (void)state;
}

static int infile_error(void *state, char *message, unsigned room)
{
    (void)state;
    return snprintf(message, room, "cannot send the rows");
}

static void open_target(struct half *half)
{
    char text[ROW_ROOM];
    if (mode == TO_FILE) {
        (void)snprintf(text, sizeof text, "%s%ld", arguments[5], half->index);
        half->file = open(text, O_WRONLY | O_CREAT | O_TRUNC, 0666);
        require(half->file >= 0, "cannot make the file");
    } else if (mode == TO_COPY) {
        half->postgresql = PQconnectdb(arguments[6]);
        (void)snprintf(text, sizeof text, "COPY %s FROM STDIN", arguments[5]);
        PGresult *result = PQexec(half->postgresql, text);
        require(PQresultStatus(result) == PGRES_COPY_IN, PQerrorMessage(half->postgresql));
    } else {
        half->mysql = connect_to_mysql();
        mysql_set_local_infile_handler(half->mysql, infile_open, infile_read, infile_close, infile_error, half);
    }
}

static void send_piece(struct half *half)
{
    char text[ROW_ROOM];
    size_t size = (size_t)(half->end - half->start);
    half->unsent = half->start;
    if (mode == TO_FILE)
        require(write(half->file, half->start, size) == (ssize_t)size, "cannot write the file");
    else if (mode == TO_COPY)
        require(PQputCopyData(half->postgresql, half->start, (int)size) == 1, "cannot send to PostgreSQL");
    else if (mode == TO_INSERT)
        query(half->mysql, half->start, size - 1);
    else
        query(half->mysql, text,
              (size_t)snprintf(text, sizeof text, "LOAD DATA LOCAL INFILE '' INTO TABLE %s CHARACTER SET utf8mb4",
                               arguments[5]));
    half->end = half->start;
}

static char *add_line(char *out, MYSQL_ROW row, const unsigned long *sizes, unsigned width)
{
    for (unsigned i = 0; i < width; i++) {
        out = row[i] ? mempcpy(out, row[i], sizes[i]) : mempcpy(out, "\\N", 2);
        *out++ = i + 1 < width ? '\t' : '\n';
    }
    return out;
}

static char *add_tuple(char *out, MYSQL_ROW row, const unsigned long *sizes, unsigned width)
{
    for (unsigned i = 0; i < width; i++) {
        *out++ = i == 0 ? '(' : ',';
        out = row[i] ? mempcpy(mempcpy(mempcpy(out, "'", 1), row[i], sizes[i]), "'", 1) : mempcpy(out, "NULL", 4);
    }
    return mempcpy(out, "),", 2);
}

static void *copy_half(void *context)
{
    struct half *half = context;
    long rows = strtol(arguments[4], NULL, 10);
    long piece = mode == TO_LOAD ? LOAD_PIECE : mode == TO_INSERT ? INSERT_PIECE : STREAM_PIECE;
    half->start = half->end = malloc((size_t)piece + 2 * ROW_ROOM);
    require(half->start != NULL, "out of memory");
    open_target(half);

    char text[ROW_ROOM];
    MYSQL *source = connect_to_mysql();
    query(source, text,
          (size_t)snprintf(text, sizeof text, "SELECT * FROM %s WHERE id > %ld AND id <= %ld", arguments[3],
                           rows * half->index / THREADS, rows * (half->index + 1) / THREADS));
    MYSQL_RES *result = mysql_use_result(source);
    unsigned width = mysql_num_fields(result);
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        if (mode == TO_INSERT && half->end == half->start)
            half->end += snprintf(half->end, ROW_ROOM, "INSERT INTO %s VALUES ", arguments[5]);
        half->end = (mode == TO_INSERT ? add_tuple : add_line)(half->end, row, mysql_fetch_lengths(result), width);
        if (half->end - half->start >= piece)
            send_piece(half);
    }
    require(mysql_errno(source) == 0, mysql_error(source));
    if (half->end > half->start)
        send_piece(half);
    if (mode == TO_FILE)
        require(fsync(half->file) == 0, "cannot sync the file");
    if (mode == TO_COPY)
        require(PQputCopyEnd(half->postgresql, NULL) == 1 &&
                    PQresultStatus(PQgetResult(half->postgresql)) == PGRES_COMMAND_OK,
                "COPY failed");
    return NULL;
}

int main(int argc, char **argv)
{
    static const char *const modes[] = {"file", "load", "insert", "copy"};
    require(argc >= 6, "too few arguments");
    while (mode < TO_COPY && strcmp(argv[1], modes[mode]) != 0)
        mode++;
    require(strcmp(argv[1], modes[mode]) == 0 && argc == 6 + (mode == TO_COPY), "wrong arguments");
    arguments = argv;
    require(mysql_library_init(0, NULL, NULL) == 0, "cannot start the MySQL library");
    static struct half halves[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        halves[i].index = i;
        require(pthread_create(&threads[i], NULL, copy_half, &halves[i]) == 0, "cannot start a thread");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
