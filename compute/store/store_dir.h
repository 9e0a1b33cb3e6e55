/* The folder that holds the store's files. */
#pragma once

#include "compute/store/database.h"

enum store_dir_use {
    STORE_DIR_READ,   /* Beside a daemon, if there is one. */
    STORE_DIR_CHANGE, /* Alone, until it is closed. */
    STORE_DIR_SERVE,  /* Likewise; and it makes the folder and the store, if need be. */
};

/* Constant once open. */
struct store_dir {
    int fd;
    char *file; /* The database's path, for more connections. */
};

/*
 * Also opens a connection. A store that is refused is left as it was, and the error names the
 * folder. Close the database and then the folder, even if this fails.
 */
bool store_dir_open(struct store_dir *dir, const char *path, enum store_dir_use use,
                    struct database *database, struct error *err);

void store_dir_close(struct store_dir *dir);

/* The size of the store's files together. */
size_t store_dir_bytes(const struct store_dir *dir);
