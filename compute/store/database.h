/*
 * A connection to the store's SQLite file, whose every row ends in a checksum. One thread at a
 * time. Damage is ERR_DAMAGED_IMAGE here, and a disk without room ERR_STORE_FULL.
 */
#pragma once

#include "compute/base/bytes.h"
#include "compute/base/error.h"

#define MAX_CELLS 16
#define MAX_STATEMENTS 32

/* One value of a row. The members of the other types are zero. */
struct cell {
    enum { CELL_END, CELL_INTEGER, CELL_REAL, CELL_TEXT, CELL_BLOB } type;
    int64_t integer;
    double real;
    struct bytes bytes; /* Of a text or a blob. */
};

#define INTEGER_CELL(value) ((struct cell){CELL_INTEGER, .integer = (int64_t)(value)})
#define REAL_CELL(value) ((struct cell){CELL_REAL, .real = (value)})
#define BLOB_CELL(value) ((struct cell){CELL_BLOB, .bytes = (value)})
#define TEXT_CELL(text) ((struct cell){CELL_TEXT, .bytes = {(const uint8_t *)(text), strlen(text)}})

/* `sql` is a literal. Its ?1 is the group, to which the rows belong, and the cells follow that. */
struct query {
    const char *sql, *group;
    struct cell cells[MAX_CELLS];
};

#define QUERY(...) (&(const struct query){__VA_ARGS__})

/* A zeroed one is closed. An open one must not move. */
struct database {
    struct sqlite3 *handle;
    size_t log_pages; /* That await a checkpoint, which never happens inside a commit. */
    struct {
        const char *sql;
        struct sqlite3_stmt *statement;
    } prepared[MAX_STATEMENTS];
};

/* What a query selects. Its cells last until the next call with these rows. */
struct rows_read {
    struct sqlite3_stmt *statement;
    const char *group;
    struct cell cells[MAX_CELLS];
    bool is_sound; /* The last column is the checksum of the group's name and the others. */
};

/* The file must exist. Close the database even if this fails. */
bool database_open(struct database *database, const char *path, struct error *err);
void database_close(struct database *database);

/* Whether closing leaves the file and its log as they are. Otherwise the last to close merges them.
 */
void database_keep_log(struct database *database, bool keeps);

/* Any number of statements, which are not kept for another time. */
bool database_script(struct database *database, const char *sql, struct error *err);

bool database_run(struct database *database, const struct query *query, struct error *err);

/* Likewise, with the checksum of the group's name and the cells as one more parameter. */
bool database_put(struct database *database, const struct query *query, struct error *err);

/* For a statement that gives one number, such as a pragma. */
bool database_number(struct database *database, const char *sql, int64_t *number,
                     struct error *err);

/* The query's strings must outlive the rows. End them even if this fails. */
bool database_select(struct database *database, const struct query *query, struct rows_read *rows,
                     struct error *err);

/* False after the last row, with err->code ERR_NONE, and on failure. */
bool rows_next(struct rows_read *rows, struct error *err);
void rows_end(struct rows_read *rows);

/* Ends the transaction, if one is open, without its changes. */
void database_roll_back(struct database *database);

/* Makes the file this long at once, so that no checkpoint will lack the room. */
bool database_allocate(struct database *database, size_t bytes, struct error *err);

/* Moves what it can of the log into the file, without waiting for readers. */
bool database_checkpoint(struct database *database, bool truncates_log, struct error *err);

#define fail_damaged_store(err, what) fail(err, ERR_DAMAGED_IMAGE, "the store is damaged: %s", what)
