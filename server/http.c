#include "server/http.h"

#include <math.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compute/base/log.h"

/* Holds a request's line and headers, then each piece of its body on the way through. */
#define CONNECTION_BYTES (128 * KIB)
/* A refused body up to this size is read to its end, so that the connection can be used again. */
#define MAX_SKIPPED_BYTES (8 * MIB)
/*
 * Linux grows a send buffer to megabytes, which a client on this machine has no use for. With one
 * that stays in the cache, a long answer crosses loopback 1.8 times as fast.
 */
#define LOCAL_SEND_BYTES (256 * KIB)

struct connection {
    struct client client;
    struct MHD_Connection *handle;
    bool has_served;

    struct exchange *exchange;
    enum { STEP_HEADERS, STEP_RECEIVING, STEP_SKIPPING, STEP_REFUSING, STEP_ANSWERING } step;
    struct upload upload;
};

static struct connection *connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void end_exchange(struct connection *connection)
{
    if (connection->exchange)
        exchange_end(connection->exchange);
    connection->exchange = NULL;
}

static void on_connection(void *context, struct MHD_Connection *handle, void **socket_context,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = context;
    struct connection *connection = *socket_context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (connection) {
            end_exchange(connection);
            clients_remove(&http->clients, &connection->client);
        }
        free(connection);
        return;
    }
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *socket_context = connection = calloc(1, sizeof *connection);
    if (connection) {
        connection->handle = handle;
        clients_add(
            &http->clients, &connection->client, fd,
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
    } else {
        shutdown(fd, SHUT_RDWR);
    }
    atomic_fetch_sub(&http->arriving, 1);
}

/* The only callback that sees the target undecoded. */
static void *on_request_line(void *context, const char *target, struct MHD_Connection *handle)
{
    struct http *http = context;
    struct connection *connection = connection_of(handle);
    if (!connection)
        return NULL;
    end_exchange(connection);
    client_enter(&connection->client, CLIENT_HEADERS);
    connection->step = STEP_HEADERS;
    connection->exchange = exchange_new(http->api, target ? target : "", connection->client.host);
    /*
     * The library would now split the query too, and has no option to leave it alone. A few
     * thousand parameters fill the connection's memory, at which 0.9.75 hangs and 1.0 answers 431.
     * The target lies in that writable memory, so the query is emptied there.
     */
    char *query = target ? strchr(target, '?') : NULL;
    if (query)
        query[1] = '\0';
    return connection->exchange ? connection : NULL;
}

/* The exchange decodes its own copy. If the library did too, 1.0.10 would itself refuse a %00. */
static size_t leave_escaped(void *context, struct MHD_Connection *handle, char *text)
{
    return strlen(text);
}

static void on_request_end(void *context, struct MHD_Connection *handle, void **request_context,
                           enum MHD_RequestTerminationCode why)
{
    (void)handle;
    struct http *http = context;
    struct connection *connection = *request_context;
    if (!connection)
        return;
    if (connection->step == STEP_REFUSING)
        linger_add(&http->lingerers, connection->client.fd);
    if (why == MHD_REQUEST_TERMINATED_WITH_ERROR && connection->exchange)
        exchange_refuse(
            connection->exchange,
            &(struct error){ERR_BAD_REQUEST,
                            "the request is not valid HTTP, or its headers are too long"});
    end_exchange(connection);
    connection->has_served = true;
    client_enter(&connection->client, CLIENT_IDLE);
}

static void release_exchange(void *exchange)
{
    exchange_release(exchange);
}

/*
 * libmicrohttpd copies a list of pieces into the connection's memory, and 0.9.75 aborts if a long
 * request has left no room. This many fit where the answer's headers were. A body of more pieces
 * passes through one block.
 */
#define MAX_IOVEC_PIECES 16
#define BLOCK_BYTES (256 * KIB)

/* A place in such a body. */
struct body_reader {
    struct exchange *exchange;
    const struct piece *piece, *end;
    uint64_t piece_start;
};

static ssize_t read_body(void *context, uint64_t position, char *to, size_t room)
{
    struct body_reader *reader = context;
    size_t filled = 0;
    while (filled < room && reader->piece < reader->end) {
        size_t offset = position + filled - reader->piece_start;
        size_t size = min_size(reader->piece->size - offset, room - filled);
        memcpy(to + filled, reader->piece->data + offset, size);
        filled += size;
        if (offset + size == reader->piece->size)
            reader->piece_start += reader->piece++->size;
    }
    return (ssize_t)filled;
}

static void free_body_reader(void *reader)
{
    exchange_release(((struct body_reader *)reader)->exchange);
    free(reader);
}

static struct MHD_Response *reply_in_blocks(struct exchange *exchange,
                                            const struct response *response)
{
    struct body_reader *reader = malloc(sizeof *reader);
    if (!reader)
        return NULL;
    *reader =
        (struct body_reader){exchange, response->pieces, response->pieces + response->piece_count};
    size_t size = response_size(response);
    struct MHD_Response *reply = MHD_create_response_from_callback(
        size, min_size(size, BLOCK_BYTES), read_body, reader, free_body_reader);
    if (reply)
        exchange_retain(exchange);
    else
        free(reader);
    return reply;
}

static struct MHD_Response *reply_with_body(struct exchange *exchange,
                                            const struct response *response)
{
    if (response->piece_count > MAX_IOVEC_PIECES)
        return reply_in_blocks(exchange, response);
    struct MHD_IoVec pieces[MAX_IOVEC_PIECES];
    for (int i = 0; i < response->piece_count; i++)
        pieces[i] = (struct MHD_IoVec){response->pieces[i].data, response->pieces[i].size};
    struct MHD_Response *reply = MHD_create_response_from_iovec(
        pieces, (unsigned)response->piece_count, release_exchange, exchange);
    if (reply)
        exchange_retain(exchange);
    return reply;
}

/* A 304 may state only the length of the picture that it stands for, which was never made. */
#if MHD_VERSION >= 0x00097701
static struct MHD_Response *reply_without_length(void)
{
    return MHD_create_response_empty(MHD_RF_HEAD_ONLY_RESPONSE);
}
#else
static ssize_t read_nothing(void *context, uint64_t position, char *to, size_t size)
{
    return MHD_CONTENT_READER_END_OF_STREAM;
}

/*
 * Older versions leave out a length only if it is unknown. They would then send a last chunk, which
 * a client takes for the start of its next answer, so the connection has to close instead.
 */
static struct MHD_Response *reply_without_length(void)
{
    struct MHD_Response *reply =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 1, read_nothing, NULL, NULL);
    if (reply)
        MHD_set_response_options(reply, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    return reply;
}
#endif

static enum MHD_Result respond(struct http *http, struct connection *connection)
{
    const struct response *response = exchange_respond(connection->exchange);
    if (response->problem.code == ERR_CANCELLED)
        return MHD_NO;
    struct MHD_Response *reply = response->status == MHD_HTTP_NOT_MODIFIED
                                     ? reply_without_length()
                                     : reply_with_body(connection->exchange, response);
    if (!reply)
        return MHD_NO;
    for (int i = 0; i < response->header_count; i++)
        MHD_add_response_header(reply, response->headers[i].name, response->headers[i].value);
    if (connection->step == STEP_REFUSING || connection->client.is_surplus ||
        atomic_load(&http->api->draining))
        MHD_add_response_header(reply, MHD_HTTP_HEADER_CONNECTION, "close");
    client_enter(&connection->client, CLIENT_READING);
    enum MHD_Result queued =
        MHD_queue_response(connection->handle, (unsigned)response->status, reply);
    MHD_destroy_response(reply);
    return queued;
}

/*
 * Writes a short answer past the library. That takes one only before a body or after it, and would
 * read an endless body for ever; and it cannot answer on a socket that it was never given.
 */
static void respond_and_close(struct http *http, int fd, struct exchange *exchange, bool with_body)
{
    const struct response *response = exchange_respond(exchange);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;
    fprintf(out, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %zu\r\n", response->status,
            MHD_get_reason_phrase_for((unsigned)response->status), response_size(response));
    for (int i = 0; i < response->header_count; i++)
        fprintf(out, "%s: %s\r\n", response->headers[i].name, response->headers[i].value);
    fputs("\r\n", out);
    for (int i = 0; with_body && i < response->piece_count; i++)
        fwrite(response->pieces[i].data, 1, response->pieces[i].size, out);
    if (fclose(out) == 0)
        send(fd, text, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    free(text);
    linger_add(&http->lingerers, fd);
}

/* The answer is there, but some of the body is not. */
static enum MHD_Result respond_early(struct http *http, struct connection *connection,
                                     const char *method)
{
    struct upload upload = connection->upload;
    bool is_coming = !upload.is_awaited || connection->step != STEP_HEADERS;
    if (!upload.length ||
        (is_coming && upload.length <= min_size(MAX_SKIPPED_BYTES, http->api->settings.max_body))) {
        connection->step = STEP_SKIPPING;
        return MHD_YES;
    }
    if (connection->step == STEP_HEADERS) {
        connection->step = STEP_REFUSING;
        return respond(http, connection);
    }
    respond_and_close(http, connection->client.fd, connection->exchange,
                      strcmp(method, "HEAD") != 0);
    return MHD_NO;
}

static enum MHD_Result add_header(void *exchange, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    exchange_add_header(exchange, name, value);
    return MHD_YES;
}

static void explain_limit(const struct http *http, struct error *err)
{
    set_error(err, ERR_OVERLOADED, "all %d connections are in use (max-connections)",
              http->clients.limit);
}

static enum MHD_Result begin_request(struct http *http, struct connection *connection,
                                     const char *method)
{
    struct error busy;
    busy.code = ERR_NONE;
    if (connection->has_served && atomic_load(&http->takes_no_jobs))
        set_error(&busy, ERR_DRAINING, "the daemon is shutting down");
    else if (connection->client.is_surplus)
        explain_limit(http, &busy);
    MHD_get_connection_values(connection->handle, MHD_HEADER_KIND, add_header,
                              connection->exchange);
    client_enter(&connection->client, CLIENT_BODY);
    if (!exchange_begin(connection->exchange, method, busy.code ? &busy : NULL,
                        &connection->upload))
        return respond_early(http, connection, method);
    connection->step = STEP_RECEIVING;
    return MHD_YES;
}

static void resume(void *handle)
{
    MHD_resume_connection(handle);
}

static void on_job_answer(void *context)
{
    struct connection *connection = context;
    client_end_waiting(&connection->client, resume, connection->handle);
}

/* Behind the watchdog, which should always be first. */
static unsigned library_timeout(const struct http *http)
{
    return (unsigned)fmax(KEEP_ALIVE_SECONDS, 2 * http->clients.patience) + 1;
}

/*
 * On resuming, 0.9.75 may read before it asks for the answer, and then drops a client that has
 * closed its sending side: about one in 200, even if the answer was queued during the suspension.
 * No option sets that order, but connections with a timeout of their own are asked first.
 */
static void run_job(struct http *http, struct connection *connection, const char *version)
{
    connection->step = STEP_ANSWERING;
    MHD_set_connection_option(connection->handle, MHD_CONNECTION_OPTION_TIMEOUT,
                              library_timeout(http) + 1);
    MHD_suspend_connection(connection->handle);
    client_await_job(&connection->client, connection->exchange,
                     strcmp(version, MHD_HTTP_VERSION_1_0) != 0);
    exchange_submit(connection->exchange, on_job_answer, connection);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **request_context)
{
    (void)path;
    struct http *http = context;
    struct connection *connection = *request_context;
    if (!connection)
        return MHD_NO;
    if (connection->step == STEP_HEADERS)
        return begin_request(http, connection, method);
    if (*size) {
        struct bytes bytes = {(const uint8_t *)data, *size};
        *size = 0;
        atomic_fetch_add_explicit(&connection->client.body_bytes, bytes.size, memory_order_relaxed);
        if (connection->step == STEP_RECEIVING && !exchange_receive(connection->exchange, bytes))
            return respond_early(http, connection, method);
        return MHD_YES;
    }
    if (connection->step == STEP_RECEIVING) {
        run_job(http, connection, version);
        return MHD_YES;
    }
    MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, library_timeout(http));
    return respond(http, connection);
}

/* Its messages are all about what clients did, which the request's own line covers. */
static void on_library_message(void *context, const char *format, va_list args)
{
    (void)context;
    if (!log_is_on(LOG_LEVEL_DEBUG))
        return;
    char message[512];
    vsnprintf(message, sizeof message, format, args);
    log_debug("libmicrohttpd: %.*s", (int)strcspn(message, "\n"), message);
}

bool http_start(struct http *http, struct api *api, struct http_settings settings,
                struct error *err)
{
    *http = (struct http){
        .api = api,
        .clients = {api->metrics, settings.max_connections, settings.client_timeout,
                    PTHREAD_MUTEX_INITIALIZER},
    };
    /*
     * At its own limit the library closes a socket without a word. http_adopt() keeps the limit
     * instead, since it can make room, let probes in and answer 503.
     */
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, settings.threads},
        {MHD_OPTION_CONNECTION_LIMIT, INT_MAX},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES},
        {MHD_OPTION_CONNECTION_TIMEOUT, library_timeout(http)},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1},
        {MHD_OPTION_END},
    };
    if (linger_init(&http->lingerers, settings.client_timeout))
        http->daemon = MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                MHD_USE_ERROR_LOG,
            0, NULL, NULL, on_request, http, MHD_OPTION_EXTERNAL_LOGGER, on_library_message, NULL,
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_URI_LOG_CALLBACK,
            on_request_line, http, MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
            MHD_OPTION_NOTIFY_COMPLETED, on_request_end, http, MHD_OPTION_ARRAY, options,
            MHD_OPTION_END);
    if (http->daemon)
        return true;
    linger_destroy(&http->lingerers);
    return fail(err, ERR_INTERNAL, "cannot start the HTTP threads; log-level debug shows why");
}

static void turn_away(struct http *http, int fd, const struct address *peer)
{
    char host[ADDRESS_TEXT_SIZE];
    address_host((const struct sockaddr *)&peer->storage, host);
    struct exchange *exchange = exchange_new(http->api, "", host);
    if (exchange) {
        struct error err;
        explain_limit(http, &err);
        exchange_refuse(exchange, &err);
        respond_and_close(http, fd, exchange, true);
        exchange_end(exchange);
    }
    atomic_fetch_add(&http->api->metrics->drops[DROP_LIMIT], 1);
    close(fd);
}

void http_adopt(struct http *http, int fd, const struct address *peer)
{
    struct clients *clients = &http->clients;
    if (atomic_load(&clients->count) >= clients->limit)
        clients_evict(clients, clock_now());
    if (atomic_load(&clients->count) >= clients->limit + SURPLUS_CONNECTIONS) {
        turn_away(http, fd, peer);
        return;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (address_is_local(peer))
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){LOCAL_SEND_BYTES}, sizeof(int));
    if (MHD_add_connection(http->daemon, fd, (const struct sockaddr *)&peer->storage, peer->size) ==
        MHD_YES)
        atomic_fetch_add(&http->arriving, 1);
}

void http_stop(struct http *http)
{
    MHD_stop_daemon(http->daemon);
    linger_destroy(&http->lingerers);
}
