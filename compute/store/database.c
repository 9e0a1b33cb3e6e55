#include "compute/store/database.h"

#include <errno.h>
#include <libdeflate.h>
#include <sqlite3.h>

/* Only `rasterd store list`, or a backup, can be in the way, and only as it opens or closes. */
#define BUSY_MILLISECONDS 5000

/* The caller has cleared errno before the call that gave `status`. */
static bool check(int status, struct error *err)
{
    int cause = status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? errno : 0;
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    if (status == SQLITE_NOMEM)
        return fail_no_memory(err);
    if (status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return fail(err, ERR_STORE_FULL, "the disk that holds store-dir is full");
    /* The statements are right, so one that makes no sense has met a changed schema. */
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR)
        return fail_damaged_store(err, sqlite3_errstr(status));
    return fail(err, ERR_INTERNAL, "the disk that holds store-dir has failed: %s",
                cause ? strerror(cause) : sqlite3_errstr(status));
}

#define CHECK(call, err) check((errno = 0, (call)), err)

/* It takes the place of SQLite's own hook, whose checkpoints would delay the answers. */
static int note_commit(void *context, sqlite3 *handle, const char *name, int log_pages)
{
    ((struct database *)context)->log_pages = (size_t)log_pages;
    return SQLITE_OK;
}

bool database_open(struct database *database, const char *path, struct error *err)
{
    *database = (struct database){0};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (!CHECK(sqlite3_open_v2(path, &database->handle, flags, NULL), err))
        return false;
    sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    sqlite3_wal_hook(database->handle, note_commit, database);
    return database_script(
        database,
        "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY",
        err);
}

void database_close(struct database *database)
{
    for (int i = 0; i < MAX_STATEMENTS; i++)
        sqlite3_finalize(database->prepared[i].statement);
    sqlite3_close(database->handle);
    *database = (struct database){0};
}

void database_keep_log(struct database *database, bool keeps)
{
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps, NULL);
}

bool database_script(struct database *database, const char *sql, struct error *err)
{
    return CHECK(sqlite3_exec(database->handle, sql, NULL, NULL, NULL), err);
}

static uint32_t add_integer(uint32_t crc, uint64_t value)
{
    uint8_t bytes[8];
    store_le32(store_le32(bytes, (uint32_t)value), (uint32_t)(value >> 32));
    return libdeflate_crc32(crc, bytes, sizeof bytes);
}

static uint32_t add_cell(uint32_t crc, struct cell cell)
{
    if (cell.type == CELL_REAL)
        memcpy(&cell.integer, &cell.real, sizeof cell.integer);
    if (cell.type == CELL_INTEGER || cell.type == CELL_REAL)
        return add_integer(crc, (uint64_t)cell.integer);
    crc = add_integer(crc, cell.bytes.size);
    return cell.bytes.size ? libdeflate_crc32(crc, cell.bytes.data, cell.bytes.size) : crc;
}

static uint32_t checksum(const char *group, const struct cell *cells, int count)
{
    uint32_t crc = add_cell(0, TEXT_CELL(group));
    for (int i = 0; i < count; i++)
        crc = add_cell(crc, cells[i]);
    return crc;
}

static int bind_cell(sqlite3_stmt *statement, int index, struct cell cell)
{
    switch (cell.type) {
    case CELL_INTEGER:
        return sqlite3_bind_int64(statement, index, cell.integer);
    case CELL_REAL:
        return sqlite3_bind_double(statement, index, cell.real);
    case CELL_TEXT:
        return sqlite3_bind_text(statement, index, (const char *)cell.bytes.data,
                                 (int)cell.bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, index, cell.bytes.data, cell.bytes.size,
                                   SQLITE_STATIC);
    }
}

static struct cell read_cell(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER)
        return INTEGER_CELL(sqlite3_column_int64(statement, column));
    if (type == SQLITE_FLOAT)
        return REAL_CELL(sqlite3_column_double(statement, column));
    const uint8_t *data = sqlite3_column_blob(statement, column);
    return (struct cell){
        type == SQLITE_TEXT ? CELL_TEXT : CELL_BLOB,
        .bytes = {data, data ? (size_t)sqlite3_column_bytes(statement, column) : 0}};
}

static int cell_count(const struct query *query)
{
    int count = 0;
    while (query->cells[count].type != CELL_END)
        count++;
    return count;
}

/* The statement with its parameters bound, or NULL. It is compiled the first time. */
static sqlite3_stmt *prepare(struct database *database, const struct query *query,
                             struct error *err)
{
    int place = 0;
    while (database->prepared[place].sql && database->prepared[place].sql != query->sql)
        place++;
    sqlite3_stmt **statement = &database->prepared[place].statement;
    if (!*statement &&
        !CHECK(sqlite3_prepare_v2(database->handle, query->sql, -1, statement, NULL), err))
        return NULL;
    database->prepared[place].sql = query->sql;
    bool ok = !sqlite3_bind_parameter_count(*statement) ||
              check(bind_cell(*statement, 1, TEXT_CELL(query->group)), err);
    for (int i = 0; ok && i < cell_count(query); i++)
        ok = check(bind_cell(*statement, i + 2, query->cells[i]), err);
    return ok ? *statement : NULL;
}

static bool run_prepared(sqlite3_stmt *statement, struct error *err)
{
    bool ok = CHECK(sqlite3_step(statement), err);
    sqlite3_reset(statement);
    return ok;
}

bool database_run(struct database *database, const struct query *query, struct error *err)
{
    sqlite3_stmt *statement = prepare(database, query, err);
    return statement && run_prepared(statement, err);
}

bool database_put(struct database *database, const struct query *query, struct error *err)
{
    sqlite3_stmt *statement = prepare(database, query, err);
    int count = cell_count(query);
    struct cell sum = INTEGER_CELL(checksum(query->group, query->cells, count));
    return statement && check(bind_cell(statement, count + 2, sum), err) &&
           run_prepared(statement, err);
}

bool database_number(struct database *database, const char *sql, int64_t *number, struct error *err)
{
    sqlite3_stmt *statement = prepare(database, QUERY(sql, ""), err);
    if (!statement)
        return false;
    bool ok = CHECK(sqlite3_step(statement), err);
    *number = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return ok;
}

bool database_select(struct database *database, const struct query *query, struct rows_read *rows,
                     struct error *err)
{
    rows->statement = prepare(database, query, err);
    rows->group = query->group;
    return rows->statement;
}

bool rows_next(struct rows_read *rows, struct error *err)
{
    err->code = ERR_NONE;
    if (!CHECK(sqlite3_step(rows->statement), err) || !sqlite3_data_count(rows->statement))
        return false;
    int last = sqlite3_data_count(rows->statement) - 1;
    for (int i = 0; i <= last; i++)
        rows->cells[i] = read_cell(rows->statement, i);
    rows->is_sound = rows->cells[last].integer == checksum(rows->group, rows->cells, last);
    return true;
}

void rows_end(struct rows_read *rows)
{
    sqlite3_reset(rows->statement);
}

void database_roll_back(struct database *database)
{
    if (!sqlite3_get_autocommit(database->handle))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
}

bool database_allocate(struct database *database, size_t bytes, struct error *err)
{
    /* SQLite acts on the hint only if the file has a chunk size. */
    int chunk = 512;
    sqlite3_int64 size = (sqlite3_int64)bytes;
    sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_CHUNK_SIZE, &chunk);
    if (sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_SIZE_HINT, &size) == SQLITE_OK)
        return true;
    /* SQLite keeps the cause, which posix_fallocate() does not put in errno, to itself. */
    return check(SQLITE_FULL, err);
}

bool database_checkpoint(struct database *database, bool truncates_log, struct error *err)
{
    int mode = truncates_log ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE;
    sqlite3_busy_timeout(database->handle, 0);
    errno = 0;
    int pages = 0, moved = 0;
    int status = sqlite3_wal_checkpoint_v2(database->handle, NULL, mode, &pages, &moved);
    if (status == SQLITE_OK && moved == pages)
        database->log_pages = 0;
    sqlite3_busy_timeout(database->handle, BUSY_MILLISECONDS);
    return status == SQLITE_BUSY || check(status, err);
}
