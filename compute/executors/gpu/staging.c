#include "compute/executors/gpu/staging.h"

#define LARGEST_STAGED_COPY (512 * KIB)

static bool take_rows(struct staging *staging, size_t row_bytes, int rows, struct host_rows *taken)
{
    size_t bytes = round_up(row_bytes * (size_t)rows, 256);
    if (bytes > LARGEST_STAGED_COPY || bytes > STAGING_BYTES - staging->used)
        return false;
    *taken = (struct host_rows){staging->memory + staging->used, row_bytes};
    staging->used += bytes;
    return true;
}

void staging_upload(struct staging *staging, struct host_rows *host, size_t row_bytes, int rows)
{
    struct host_rows staged;
    if (!take_rows(staging, row_bytes, rows, &staged))
        return;
    copy_rows(staged.data, staged.stride, host->data, host->stride, row_bytes, rows);
    *host = staged;
}

void staging_download(struct staging *staging, struct host_rows *host, size_t row_bytes, int rows)
{
    struct host_rows staged;
    if (staging->download_count == STAGING_DOWNLOADS ||
        !take_rows(staging, row_bytes, rows, &staged))
        return;
    staging->downloads[staging->download_count++] =
        (struct staged_download){*host, staged, row_bytes, rows};
    *host = staged;
}

void staging_finish(struct staging *staging, bool succeeded)
{
    for (int i = 0; succeeded && i < staging->download_count; i++) {
        const struct staged_download *download = &staging->downloads[i];
        copy_rows(download->to.data, download->to.stride, download->from.data,
                  download->from.stride, download->row_bytes, download->rows);
    }
    staging->used = 0;
    staging->download_count = 0;
}
