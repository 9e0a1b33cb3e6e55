/* Socket addresses as people write them, and the sockets that listen on them. */
#pragma once

#include <sys/socket.h>

#include "api/parse/span.h"
#include "compute/base/error.h"

#define ADDRESS_TEXT_SIZE 128

struct address {
    struct sockaddr_storage storage;
    socklen_t size;
};

/* Whether the text is HOST:PORT, [IPV6]:PORT, :PORT, PORT or unix:PATH. It looks no name up. */
bool address_is_valid(const char *text);

bool address_resolve(const char *text, struct address *address, struct error *err);

struct address address_of_socket(int fd);

bool address_is_local(const struct address *address);

/* "http://127.0.0.1:8080" or "unix:/run/rasterd.sock". */
void address_url(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* "127.0.0.1", "::1" or "unix". */
void address_host(const struct sockaddr *address, char text[ADDRESS_TEXT_SIZE]);

/* A socket that does not block, or -1. */
int address_listen(const struct address *address, struct error *err);

/* Removes the file of a unix socket. */
void address_unlink(const struct address *address);
