/* One fetch from an HTTP or S3 source, as libcurl requests. For the downloader's thread alone. */
#pragma once

#include <curl/curl.h>

#include "api/origin/fetch.h"
#include "api/origin/settings.h"

/* Only `fetch` and `settings` must be set. */
struct transfer {
    struct fetch *fetch;
    const struct origin_settings *settings;
    CURL *request;  /* Its private pointer is the transfer. */
    bool is_paused; /* It waits for memory, and holds none. */

    /* Private. */
    struct location redirect; /* Where the last one led. */
    int redirect_count;
    struct curl_slist *headers;
    size_t skipped;
};

/* Makes the next request. False, with the fetch's error set, if it cannot. */
bool transfer_prepare(struct transfer *transfer);

/* Reads the answer to a request that has ended. True if a redirect calls for another. */
bool transfer_conclude(struct transfer *transfer, CURLcode result);

/* Frees the request, if there is one. */
void transfer_clear(struct transfer *transfer);
