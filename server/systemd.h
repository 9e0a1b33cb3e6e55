/* systemd's three small protocols: passed sockets, notification and the watchdog. */
#pragma once

#include "server/address.h"

#define SYSTEMD_FIRST_SOCKET 3

struct systemd {
    int socket_count;        /* Listening sockets, from SYSTEMD_FIRST_SOCKET on. */
    double watchdog_seconds; /* 0 if it wants no sign of life. */
    struct address notify;   /* Its size is 0 if nobody listens. */
};

/* Reads the environment. Without systemd, all is zero. */
struct systemd systemd_detect(void);

/* Such as "READY=1". */
void systemd_notify(const struct systemd *systemd, const char *message);
