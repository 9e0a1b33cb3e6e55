#include "server/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define UNIX_PREFIX "unix:"
#define BACKLOG 4096

struct endpoint {
    char host[256], port[6];
};

/* NULL unless the text names a unix socket. */
static const char *unix_path(const char *text)
{
    return span_starts_with(span_of(text), UNIX_PREFIX) ? text + strlen(UNIX_PREFIX) : NULL;
}

static bool split_endpoint(const char *text, struct endpoint *endpoint)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    struct span host = colon ? span_between(text, colon) : span_of("127.0.0.1");
    bool bracketed = span_first(host) == '[' && host.text[host.length - 1] == ']';
    if (bracketed)
        host = (struct span){host.text + 1, host.length - 2};
    else if (!host.length)
        host = span_of("0.0.0.0");
    size_t digits = strspn(port, "0123456789");
    if (!digits || digits >= sizeof endpoint->port || port[digits] ||
        strtol(port, NULL, 10) > 65535 || host.length >= sizeof endpoint->host ||
        !span_is_made_of(host, bracketed ? ":.%" : ".-_"))
        return false;
    snprintf(endpoint->host, sizeof endpoint->host, "%.*s", (int)host.length, host.text);
    memcpy(endpoint->port, port, digits + 1);
    return true;
}

bool address_is_valid(const char *text)
{
    const char *path = unix_path(text);
    if (path)
        return *path && strlen(path) < sizeof((struct sockaddr_un){0}.sun_path);
    struct endpoint endpoint;
    return split_endpoint(text, &endpoint);
}

bool address_resolve(const char *text, struct address *address, struct error *err)
{
    *address = (struct address){0};
    if (!address_is_valid(text))
        return fail(err, ERR_BAD_PARAMETER, "listen: \"%s\" is no address", text);
    const char *path = unix_path(text);
    if (path) {
        struct sockaddr_un *local = (struct sockaddr_un *)&address->storage;
        local->sun_family = AF_UNIX;
        snprintf(local->sun_path, sizeof local->sun_path, "%s", path);
        address->size = sizeof *local;
        return true;
    }
    struct endpoint endpoint = {0};
    split_endpoint(text, &endpoint);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int status = getaddrinfo(endpoint.host, endpoint.port, &hints, &found);
    if (status != 0)
        return fail(err, ERR_BAD_PARAMETER, "listen: cannot find the host \"%s\": %s",
                    endpoint.host, gai_strerror(status));
    /* Every client reaches "localhost" by IPv4; not all try IPv6. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    chosen = chosen->ai_family == AF_INET ? chosen : found;
    memcpy(&address->storage, chosen->ai_addr, chosen->ai_addrlen);
    address->size = chosen->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

struct address address_of_socket(int fd)
{
    struct address address = {.size = sizeof address.storage};
    getsockname(fd, (struct sockaddr *)&address.storage, &address.size);
    return address;
}

bool address_is_local(const struct address *address)
{
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)&address->storage;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&address->storage;
    if (address->storage.ss_family == AF_INET)
        return ntohl(v4->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return address->storage.ss_family == AF_UNIX || IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

void address_host(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE])
{
    if (address->sa_family == AF_INET)
        inet_ntop(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text,
                  ADDRESS_TEXT_SIZE);
    else if (address->sa_family == AF_INET6)
        inet_ntop(AF_INET6, &((const struct sockaddr_in6 *)address)->sin6_addr, text,
                  ADDRESS_TEXT_SIZE);
    else
        snprintf(text, ADDRESS_TEXT_SIZE, "unix");
}

static const char *socket_path(const struct address *address)
{
    return ((const struct sockaddr_un *)&address->storage)->sun_path;
}

void address_url(const struct address *address, char text[ADDRESS_TEXT_SIZE])
{
    int family = address->storage.ss_family;
    if (family == AF_UNIX) {
        snprintf(text, ADDRESS_TEXT_SIZE, UNIX_PREFIX "%.108s", socket_path(address));
        return;
    }
    char host[ADDRESS_TEXT_SIZE];
    address_host((const struct sockaddr *)&address->storage, host);
    /* The port lies at the same place in both families. */
    snprintf(text, ADDRESS_TEXT_SIZE, family == AF_INET6 ? "http://[%.46s]:%d" : "http://%.46s:%d",
             host, ntohs(((const struct sockaddr_in *)&address->storage)->sin_port));
}

void address_unlink(const struct address *address)
{
    if (address->storage.ss_family == AF_UNIX)
        unlink(socket_path(address));
}

/* What a killed daemon leaves: a socket's file that nothing listens on. */
static bool is_stale_socket(const struct address *address)
{
    struct stat status;
    if (address->storage.ss_family != AF_UNIX || lstat(socket_path(address), &status) != 0 ||
        !S_ISSOCK(status.st_mode))
        return false;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    bool refused = connect(fd, (const struct sockaddr *)&address->storage, address->size) != 0 &&
                   errno == ECONNREFUSED;
    close(fd);
    return refused;
}

int address_listen(const struct address *address, struct error *err)
{
    if (is_stale_socket(address))
        address_unlink(address);
    int fd = socket(address->storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (address->storage.ss_family == AF_INET6)
            setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        if (bind(fd, (const struct sockaddr *)&address->storage, address->size) == 0 &&
            listen(fd, BACKLOG) == 0)
            return fd;
    }
    const char *why = strerror(errno);
    char url[ADDRESS_TEXT_SIZE];
    address_url(address, url);
    set_error(err, ERR_INTERNAL, "cannot listen on %s: %s (choose another address with --listen)",
              url, why);
    if (fd >= 0)
        close(fd);
    return -1;
}
