#include "compute/store/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define APPLICATION_ID 0x52535444 /* "RSTD" */
#define IMAGE_COLUMNS                                                                              \
    "name, revision, width, height, channels, type, x_resolution, y_resolution, is_ratio, color, " \
    "profile, ground, tiles, checksum"
#define NODE_COLUMNS "id, uses, size, top_left, top_right, bottom_left, bottom_right, checksum"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "samples are stored little-endian");
_Static_assert(TILE_SIDE == 64, "stored tiles are 64 pixels a side");

static const char schema[] =
    "CREATE TABLE counter (id INTEGER PRIMARY KEY, last_node INTEGER, checksum INTEGER);"
    "CREATE TABLE image_groups (group_name TEXT PRIMARY KEY, used INTEGER, image_count INTEGER,"
    " bytes INTEGER, checksum INTEGER) WITHOUT ROWID;"
    "CREATE INDEX groups_by_use ON image_groups (used);"
    "CREATE TABLE images (group_name TEXT, name TEXT, revision TEXT, width INTEGER,"
    " height INTEGER, channels INTEGER, type TEXT, x_resolution REAL, y_resolution REAL,"
    " is_ratio INTEGER, color BLOB, profile INTEGER, ground INTEGER, tiles INTEGER,"
    " checksum INTEGER, PRIMARY KEY (group_name, name)) WITHOUT ROWID;"
    "CREATE TABLE nodes (id INTEGER PRIMARY KEY, uses INTEGER, size INTEGER, top_left INTEGER,"
    " top_right INTEGER, bottom_left INTEGER, bottom_right INTEGER, checksum INTEGER);"
    "CREATE TABLE blobs (id INTEGER PRIMARY KEY, data BLOB, checksum INTEGER);";

static const char *const type_names[] = {
    [SAMPLE_U8] = "u8", [SAMPLE_U16] = "u16", [SAMPLE_F32] = "f32"};

bool records_create(struct database *database, struct error *err)
{
    char header[256];
    snprintf(header, sizeof header,
             "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF;"
             "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
             STORE_PAGE_BYTES, APPLICATION_ID, STORE_VERSION);
    return database_script(database, header, err) && database_script(database, schema, err) &&
           last_node_write(database, 0, err) &&
           database_script(database, "COMMIT; PRAGMA journal_mode = WAL", err);
}

bool records_check(struct database *database, struct error *err)
{
    int64_t application = 0, version = 0, last_node = 0;
    if (!database_number(database, "PRAGMA application_id", &application, err) ||
        !database_number(database, "PRAGMA user_version", &version, err))
        return false;
    if (application != APPLICATION_ID || version < 1)
        return fail_damaged_store(err, "its file is not one of rasterd's");
    if (version > STORE_VERSION)
        return fail(err, ERR_UNSUPPORTED_FORMAT,
                    "the store has format version %" PRId64 ", from a newer rasterd; this one "
                    "reads up to version %d",
                    version, STORE_VERSION);
    return last_node_read(database, &last_node, err) &&
           database_script(database,
                           "SELECT group_name, used, image_count, bytes, checksum"
                           " FROM image_groups LIMIT 1;"
                           "SELECT group_name, " IMAGE_COLUMNS " FROM images LIMIT 1;"
                           "SELECT " NODE_COLUMNS " FROM nodes LIMIT 1;"
                           "SELECT id, length(data), checksum FROM blobs LIMIT 1",
                           err);
}

/* Moves to the only row, and gives zeroed cells if there is none. End the rows even on failure. */
static bool select_one(struct database *database, const struct query *query, struct rows_read *rows,
                       struct error *err)
{
    *rows = (struct rows_read){0};
    if (!database_select(database, query, rows, err))
        return false;
    if (!rows_next(rows, err))
        return !err->code;
    return rows->is_sound || fail_damaged_store(err, "a record fails its checksum");
}

/* Likewise, for a row that must be there. */
static bool select_needed(struct database *database, const struct query *query,
                          struct rows_read *rows, struct error *err)
{
    return select_one(database, query, rows, err) &&
           (rows->is_sound || fail_damaged_store(err, "a record is missing"));
}

/* False if it is empty or too long. */
static bool copy_text(struct cell cell, char *to, size_t size)
{
    if (!cell.bytes.size || cell.bytes.size >= size)
        return false;
    *store_bytes((uint8_t *)to, cell.bytes) = '\0';
    return true;
}

bool last_node_read(struct database *database, int64_t *id, struct error *err)
{
    struct rows_read rows;
    bool ok = select_needed(
        database, QUERY("SELECT last_node, checksum FROM counter WHERE id = 1", ""), &rows, err);
    *id = rows.cells[0].integer;
    rows_end(&rows);
    return ok;
}

bool last_node_write(struct database *database, int64_t id, struct error *err)
{
    return database_put(
        database, QUERY("REPLACE INTO counter VALUES (1, ?2, ?3)", "", {INTEGER_CELL(id)}), err);
}

bool group_read(struct database *database, const char *group, struct group_record *record,
                struct error *err)
{
    static const char sql[] =
        "SELECT used, image_count, bytes, checksum FROM image_groups WHERE group_name = ?1";
    struct rows_read rows;
    bool ok = select_one(database, QUERY(sql, group), &rows, err);
    *record =
        (struct group_record){rows.cells[0].integer, rows.cells[1].integer, rows.cells[2].integer};
    rows_end(&rows);
    return ok;
}

bool group_write(struct database *database, const char *group, const struct group_record *record,
                 struct error *err)
{
    return database_put(database,
                        QUERY("REPLACE INTO image_groups VALUES (?1, ?2, ?3, ?4, ?5)", group,
                              {INTEGER_CELL(record->used), INTEGER_CELL(record->image_count),
                               INTEGER_CELL(record->bytes)}),
                        err);
}

bool group_erase(struct database *database, const char *group, struct error *err)
{
    return database_run(database, QUERY("DELETE FROM images WHERE group_name = ?1", group), err) &&
           database_run(database, QUERY("DELETE FROM image_groups WHERE group_name = ?1", group),
                        err);
}

bool groups_visit(struct database *database, int64_t used_before,
                  bool (*visit)(void *context, const char *group), void *context, struct error *err)
{
    static const char sql[] = "SELECT group_name FROM image_groups WHERE used < ?2 ORDER BY used";
    struct rows_read rows;
    bool goes_on =
        database_select(database, QUERY(sql, "", {INTEGER_CELL(used_before)}), &rows, err);
    while (goes_on && rows_next(&rows, err)) {
        char name[NAME_SIZE];
        goes_on = !copy_text(rows.cells[0], name, sizeof name) || visit(context, name);
    }
    rows_end(&rows);
    return !err->code;
}

static bool is_within(struct cell cell, int most)
{
    return cell.integer >= 1 && cell.integer <= most;
}

/* The cells are IMAGE_COLUMNS. False, and the record is zeroed, if they make no image. */
static bool parse_image(const struct cell *cells, struct image_record *record)
{
    int type = 0;
    while (type < COUNT_OF(type_names) &&
           !bytes_equal(cells[5].bytes, TEXT_CELL(type_names[type]).bytes))
        type++;
    *record = (struct image_record){
        .info.shape = {(int)cells[2].integer, (int)cells[3].integer, (int)cells[4].integer, type},
        .resolution = {cells[6].real, cells[7].real, cells[8].integer},
        .profile = cells[10].integer,
        .ground = cells[11].integer,
        .tiles = cells[12].integer,
    };
    bool is_valid = copy_text(cells[0], record->info.name, NAME_SIZE) &&
                    copy_text(cells[1], record->info.revision, REVISION_SIZE) &&
                    is_within(cells[2], MAX_SIDE) && is_within(cells[3], MAX_SIDE) &&
                    is_within(cells[4], 4) && type < COUNT_OF(type_names) &&
                    cells[9].bytes.size == (size_t)pixel_bytes(record->info.shape);
    if (is_valid)
        store_bytes(record->color, cells[9].bytes);
    else
        *record = (struct image_record){0};
    return is_valid;
}

bool image_read(struct database *database, const char *group, const char *name,
                struct image_record *record, struct error *err)
{
    static const char sql[] =
        "SELECT " IMAGE_COLUMNS " FROM images WHERE group_name = ?1 AND name = ?2";
    struct rows_read rows;
    *record = (struct image_record){0};
    bool ok = select_one(database, QUERY(sql, group, {TEXT_CELL(name)}), &rows, err) &&
              (!rows.is_sound || parse_image(rows.cells, record) ||
               fail_damaged_store(err, "a record describes no image"));
    rows_end(&rows);
    return ok;
}

bool image_write(struct database *database, const char *group, const struct image_record *record,
                 struct error *err)
{
    static const char sql[] = "REPLACE INTO images (group_name, " IMAGE_COLUMNS
                              ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    struct shape shape = record->info.shape;
    const char *type = type_names[shape.type];
    struct bytes color = {record->color, (size_t)pixel_bytes(shape)};
    /* SQLite gives back neither a NaN nor a negative zero, and the checksum would fail. */
    struct resolution resolution = record->resolution;
    if (!(resolution.x > 0 && resolution.y > 0))
        resolution = (struct resolution){0};
    return database_put(
        database,
        QUERY(sql, group,
              {TEXT_CELL(record->info.name), TEXT_CELL(record->info.revision),
               INTEGER_CELL(shape.width), INTEGER_CELL(shape.height), INTEGER_CELL(shape.channels),
               TEXT_CELL(type), REAL_CELL(resolution.x), REAL_CELL(resolution.y),
               INTEGER_CELL(resolution.is_relative), BLOB_CELL(color),
               INTEGER_CELL(record->profile), INTEGER_CELL(record->ground),
               INTEGER_CELL(record->tiles)}),
        err);
}

bool image_erase(struct database *database, const char *group, const char *name, struct error *err)
{
    static const char sql[] = "DELETE FROM images WHERE group_name = ?1 AND name = ?2";
    return database_run(database, QUERY(sql, group, {TEXT_CELL(name)}), err);
}

bool images_read(struct database *database, const char *group, struct image_record **records,
                 int *count, struct error *err)
{
    static const char sql[] =
        "SELECT " IMAGE_COLUMNS " FROM images WHERE group_name = ?1 ORDER BY name";
    *records = NULL;
    *count = 0;
    struct rows_read rows;
    bool ok = database_select(database, QUERY(sql, group), &rows, err);
    for (int capacity = 0; ok && rows_next(&rows, err);) {
        if (*count == capacity) {
            capacity = max_int(8, 2 * capacity);
            struct image_record *more = reallocarray(*records, (size_t)capacity, sizeof *more);
            if (!more) {
                (void)fail_no_memory(err);
                break;
            }
            *records = more;
        }
        struct image_record *record = &(*records)[(*count)++];
        *record = (struct image_record){0};
        if (rows.is_sound)
            parse_image(rows.cells, record);
    }
    rows_end(&rows);
    return !err->code;
}

bool node_read(struct database *database, const char *group, int64_t id, struct node_record *record,
               struct error *err)
{
    static const char sql[] = "SELECT " NODE_COLUMNS " FROM nodes WHERE id = ?2";
    struct rows_read rows;
    bool ok = select_needed(database, QUERY(sql, group, {INTEGER_CELL(id)}), &rows, err);
    *record = (struct node_record){id, rows.cells[1].integer, rows.cells[2].integer};
    for (int i = 0; i < 4; i++)
        record->children[i] = rows.cells[3 + i].integer;
    rows_end(&rows);
    return ok;
}

bool node_write(struct database *database, const char *group, const struct node_record *record,
                struct error *err)
{
    const int64_t *children = record->children;
    return database_put(
        database,
        QUERY("REPLACE INTO nodes VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)", group,
              {INTEGER_CELL(record->id), INTEGER_CELL(record->uses), INTEGER_CELL(record->size),
               INTEGER_CELL(children[0]), INTEGER_CELL(children[1]), INTEGER_CELL(children[2]),
               INTEGER_CELL(children[3])}),
        err);
}

bool node_erase(struct database *database, const struct node_record *record, struct error *err)
{
    struct cell id = INTEGER_CELL(record->id);
    return database_run(database, QUERY("DELETE FROM nodes WHERE id = ?2", "", {id}), err) &&
           (!record->size ||
            database_run(database, QUERY("DELETE FROM blobs WHERE id = ?2", "", {id}), err));
}

bool blob_read(struct database *database, const char *group, int64_t id, uint8_t *to, size_t stride,
               size_t row_bytes, int row_count, struct error *err)
{
    static const char sql[] = "SELECT id, data, checksum FROM blobs WHERE id = ?2";
    struct rows_read rows;
    bool ok = select_needed(database, QUERY(sql, group, {INTEGER_CELL(id)}), &rows, err) &&
              (rows.cells[1].bytes.size == row_bytes * (size_t)row_count ||
               fail_damaged_store(err, "a tile has the wrong size"));
    if (ok)
        copy_rows(to, stride, rows.cells[1].bytes.data, row_bytes, row_bytes, row_count);
    rows_end(&rows);
    return ok;
}

bool blob_write(struct database *database, const char *group, int64_t id, struct bytes data,
                struct error *err)
{
    return database_put(
        database,
        QUERY("INSERT INTO blobs VALUES (?2, ?3, ?4)", group, {INTEGER_CELL(id), BLOB_CELL(data)}),
        err);
}
