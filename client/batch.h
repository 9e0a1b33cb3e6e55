/* rasterd batch: runs the pictures of a folder through a daemon, several at a time. */
#pragma once

#include "client/connection.h"

/* False if any picture failed. After SIGINT, SIGTERM or SIGHUP, it ends the process by that signal.
 */
bool run_batch(const char *in, const char *out, const struct daemon_address *address,
               const struct batch_flags *flags, int cores, struct error *err);
