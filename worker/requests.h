/* Doing what the daemon asks. */
#pragma once

#include "compute/sandbox/protocol.h"

/* Answers the requests on WORKER_SOCKET until the daemon closes it. */
void serve_requests(struct buffer_pool *pool);

/* Ends the worker if the daemon has gone. */
void send_to_daemon(const void *data, size_t size);
