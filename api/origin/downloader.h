/* One thread that runs the fetches of all HTTP and S3 sources, and keeps their connections. */
#pragma once

#include "api/origin/fetch.h"
#include "api/origin/settings.h"

/* Further fetches from a source wait for one of its connections. */
#define CONNECTIONS_PER_SOURCE 64

struct downloader *downloader_open(const struct origin_settings *settings, struct error *err);

/* Takes a fetch that has begun, and finishes it. Any thread may call. */
void downloader_get(struct downloader *downloader, struct fetch *fetch);

/* Waits for the fetches that it has. Accepts NULL. */
void downloader_close(struct downloader *downloader);
