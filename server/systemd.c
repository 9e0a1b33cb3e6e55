#include "server/systemd.h"

#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

static double number_in(const char *variable, double otherwise)
{
    double number;
    return span_to_number(span_of(getenv(variable)), &number) && number >= 0 ? number : otherwise;
}

static struct address notify_address(void)
{
    struct address address = {0};
    struct sockaddr_un *local = (struct sockaddr_un *)&address.storage;
    struct span path = span_of(getenv("NOTIFY_SOCKET"));
    if ((span_first(path) != '/' && span_first(path) != '@') ||
        path.length >= sizeof local->sun_path)
        return address;
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path.text, path.length);
    if (span_first(path) == '@')
        local->sun_path[0] = '\0';
    address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path.length);
    return address;
}

struct systemd systemd_detect(void)
{
    struct systemd systemd = {.notify = notify_address()};
    double self = getpid(), sockets = number_in("LISTEN_FDS", 0);
    if (number_in("LISTEN_PID", 0) == self && sockets < 1024)
        systemd.socket_count = (int)sockets;
    if (number_in("WATCHDOG_PID", self) == self)
        systemd.watchdog_seconds = number_in("WATCHDOG_USEC", 0) / 1e6;
    return systemd;
}

void systemd_notify(const struct systemd *systemd, const char *message)
{
    int fd = systemd->notify.size ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return;
    sendto(fd, message, strlen(message), MSG_DONTWAIT,
           (const struct sockaddr *)&systemd->notify.storage, systemd->notify.size);
    close(fd);
}
