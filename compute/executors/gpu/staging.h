/*
 * A lane's page-locked memory for small copies. A driver copies ordinary memory while the caller
 * waits, and locking a small buffer costs more than copying it here.
 */
#pragma once

#include "compute/executors/gpu/gpu.h"

#define STAGING_BYTES (4 * MIB)
#define STAGING_DOWNLOADS 32

struct staged_download {
    struct host_rows to, from;
    size_t row_bytes;
    int rows;
};

struct staging {
    uint8_t *memory; /* STAGING_BYTES, the back end's. */
    size_t used;
    struct staged_download downloads[STAGING_DOWNLOADS];
    int download_count;
};

/* Each points `host` at the staging memory if the rows go through it. */
void staging_upload(struct staging *staging, struct host_rows *host, size_t row_bytes, int rows);
void staging_download(struct staging *staging, struct host_rows *host, size_t row_bytes, int rows);

/* Once the lane is idle: hands over the downloads if its work succeeded, and starts afresh. */
void staging_finish(struct staging *staging, bool succeeded);
