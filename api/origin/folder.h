/* Reads files from one folder, on threads of its own, so that a slow disk delays nobody else. */
#pragma once

#include "api/origin/fetch.h"

/* Threads start as they are needed. NULL when out of memory. */
struct folder *folder_open(void);

/* Takes a fetch that has begun, and finishes it. Any thread may call. */
void folder_read(struct folder *folder, struct fetch *fetch);

/* Waits for the fetches that it has. Accepts NULL. */
void folder_close(struct folder *folder);
