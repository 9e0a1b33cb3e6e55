#include "server/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "server/http.h"
#include "server/systemd.h"

#define MAX_LISTENERS 16
#define ACCEPTS_AT_ONCE 32
#define TICK_SECONDS 0.1
#define DRAIN_TICK_SECONDS 0.01
#define ARRIVAL_SECONDS 5.0
/* For drivers, logs and the HTTP threads. */
#define OTHER_DESCRIPTORS 192

struct server {
    const struct settings *settings;
    struct systemd systemd;
    int signal_fd;
    int listeners[MAX_LISTENERS];
    int listener_count;
    struct api *api;
    struct http http;

    int signals; /* Received so far. */
    double next_tick, next_sign_of_life;
    double last_accept, accept_again; /* The second is set when descriptors run out. */
    bool has_been_ready;
    struct error why_unfit; /* It has a code once exit-when-unfit is to stop the daemon. */
};

/* PoCL replaces signal handlers, so every thread blocks signals, and a descriptor reads them. */
static bool catch_signals(struct server *server, struct error *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    /* Under nohup, a hang-up is to be ignored. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        sigaddset(&stops, SIGHUP);
    sigset_t blocked = stops;
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ); /* A limit on file sizes then counts as a full disk. */
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    server->signal_fd = signalfd(-1, &stops, SFD_CLOEXEC | SFD_NONBLOCK);
    return server->signal_fd >= 0 || fail(err, ERR_INTERNAL, "signalfd: %s", strerror(errno));
}

/* Raises the limit on descriptors, and returns how many connections it allows. */
static int make_room_for_connections(const struct api_settings *settings)
{
    int wanted = settings->max_connections;
    rlim_t spare = OTHER_DESCRIPTORS + BUFFER_MOST_MEMFDS + SURPLUS_CONNECTIONS + MAX_LINGERING +
                   (rlim_t)fetcher_descriptors(&settings->origin);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= (rlim_t)wanted + spare)
        return wanted;
    limit.rlim_cur = min_size((rlim_t)wanted + spare, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
    int room = (int)(limit.rlim_cur - min_size(spare, limit.rlim_cur / 2));
    if (room < wanted)
        log_warning("the limit on open files allows only %d connections, not %d", room, wanted);
    return min_int(room, wanted);
}

static bool open_listeners(struct server *server, struct error *err)
{
    if (server->systemd.socket_count > MAX_LISTENERS)
        return fail(err, ERR_INTERNAL, "systemd passed more than %d sockets", MAX_LISTENERS);
    for (int i = 0; i < server->systemd.socket_count; i++) {
        int fd = SYSTEMD_FIRST_SOCKET + i, listens = 0;
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        if (!listens)
            return fail(err, ERR_INTERNAL,
                        "descriptor %d from systemd is no listening socket; use ListenStream= and "
                        "Accept=no",
                        fd);
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
        server->listeners[server->listener_count++] = fd;
    }
    if (server->listener_count)
        return true;
    struct address address;
    if (!address_resolve(server->settings->listen, &address, err))
        return false;
    server->listeners[0] = address_listen(&address, err);
    server->listener_count = server->listeners[0] >= 0;
    return server->listener_count > 0;
}

/* A socket from systemd lives on, with its backlog, for the next daemon. */
static void close_listeners(struct server *server)
{
    for (int i = 0; i < server->listener_count; i++) {
        struct address address = address_of_socket(server->listeners[i]);
        if (!server->systemd.socket_count)
            address_unlink(&address);
        close(server->listeners[i]);
    }
    server->listener_count = 0;
}

static void announce(const struct server *server)
{
    const struct engine_settings *engine = &server->settings->engine;
    log_info("rasterd " RASTERD_VERSION
             ": %d threads (%s), %zu MiB for jobs, %zu MiB for stored images, %d brushes",
             engine->threads, isa_name(engine->isa), engine->memory / MIB,
             engine->store_memory / MIB, server->api->brushes.count);
    if (engine->store_dir)
        log_info("stored images are kept in %s, up to %zu MiB", engine->store_dir,
                 engine->store_disk / MIB);
    const struct origin_settings *origin = &server->settings->api.origin;
    if (origin->sources.count && !origin->keys)
        log_warning(
            "no url-key is set, so whoever may use /v1 may ask /img/ for any size and chain");
    for (int i = 0; i < server->listener_count; i++) {
        struct address address = address_of_socket(server->listeners[i]);
        char url[ADDRESS_TEXT_SIZE];
        address_url(&address, url);
        if (!address_is_local(&address) && !server->settings->api.token)
            log_warning("anyone who reaches %s may use it, since no token is set", url);
        log_notice("listening on %s", url);
    }
}

/* Returns whether more may be waiting. */
static bool accept_some(struct server *server, int listener)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct address peer = {.size = sizeof peer.storage};
        int fd = accept4(listener, (struct sockaddr *)&peer.storage, &peer.size,
                         SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            server->last_accept = clock_now();
            http_adopt(&server->http, fd, &peer);
        } else if (errno != ECONNABORTED && errno != EINTR) {
            if (errno != EAGAIN) {
                log_warning("cannot accept a connection: %s", strerror(errno));
                server->accept_again = clock_now() + TICK_SECONDS;
            }
            return false;
        }
    }
    return true;
}

/* An unhealthy daemon falls silent, so that systemd restarts it. */
static void report_to_systemd(struct server *server, double now)
{
    struct error why_not;
    if (!server->has_been_ready && api_is_ready(server->api, &why_not)) {
        server->has_been_ready = true;
        systemd_notify(&server->systemd, "READY=1");
    }
    if (server->systemd.watchdog_seconds > 0 && now >= server->next_sign_of_life &&
        engine_is_healthy(server->api->engine, &why_not)) {
        server->next_sign_of_life = now + server->systemd.watchdog_seconds / 4;
        systemd_notify(&server->systemd, "WATCHDOG=1");
    }
}

/* Waits for one round of events, a tick at most. */
static void turn(struct server *server, enum watch watch)
{
    struct pollfd events[2 + MAX_LISTENERS] = {{server->signal_fd, POLLIN},
                                               {server->http.lingerers.epoll_fd, POLLIN}};
    double now = clock_now();
    int listening = now >= server->accept_again ? server->listener_count : 0;
    for (int i = 0; i < listening; i++)
        events[2 + i] = (struct pollfd){server->listeners[i], POLLIN};
    poll(events, 2 + (nfds_t)listening, (int)ceil(fmax(0, server->next_tick - now) * 1000));

    struct signalfd_siginfo info;
    if (events[0].revents && read(server->signal_fd, &info, sizeof info) > 0)
        server->signals++;
    if (events[1].revents)
        linger_read(&server->http.lingerers);
    for (int i = 0; i < listening; i++)
        if (events[2 + i].revents)
            accept_some(server, server->listeners[i]);
    now = clock_now();
    if (now < server->next_tick)
        return;
    server->next_tick = now + (watch == WATCH_SERVING ? TICK_SECONDS : DRAIN_TICK_SECONDS);
    clients_watch(&server->http.clients, watch, now);
    linger_expire(&server->http.lingerers, watch == WATCH_CLOSING ? INFINITY : now);
    report_to_systemd(server, now);
    if (server->settings->exit_when_unfit)
        engine_is_fit(server->api->engine, &server->why_unfit);
}

/* Arrivals are read first, as they become connections. The library may lose one without a word. */
static bool has_clients(struct server *server, double now)
{
    return (atomic_load(&server->http.arriving) > 0 &&
            now < server->last_accept + ARRIVAL_SECONDS) ||
           atomic_load(&server->api->metrics->connections) > 0 ||
           linger_expire(&server->http.lingerers, now) > 0;
}

/* Each further signal ends one of the two waits. */
static void drain(struct server *server)
{
    const struct settings *settings = server->settings;
    atomic_store(&server->api->draining, true);
    systemd_notify(&server->systemd, "STOPPING=1");
    log_info("draining: taking jobs for %g s more, then finishing those accepted",
             settings->drain_delay);
    double until = clock_now() + settings->drain_delay;
    int signals = server->signals;
    while (server->signals == signals && clock_now() < until)
        turn(server, WATCH_SERVING);

    atomic_store(&server->http.takes_no_jobs, true);
    /* Closing our own socket would reset the connections in its backlog. */
    for (int round = 0; round < 128 && !server->systemd.socket_count; round++)
        if (!accept_some(server, server->listeners[0]))
            break;
    close_listeners(server);
    signals = server->signals;
    server->next_tick = 0;
    until = clock_now() + settings->engine.timeout + 2 * settings->client_timeout;
    for (double now; has_clients(server, now = clock_now());)
        turn(server, now < until && server->signals == signals ? WATCH_DRAINING : WATCH_CLOSING);
}

static bool serve_api(struct server *server, struct error *err)
{
    const struct settings *settings = server->settings;
    /* Beside a GPU, copying to and from sockets is the largest part of what the cores do. */
    struct http_settings http = {clamp_int(settings->engine.threads, 2, 16),
                                 server->api->settings.max_connections, settings->client_timeout};
    if (!http_start(&server->http, server->api, http, err))
        return false;
    announce(server);
    while (!server->signals && !server->why_unfit.code)
        turn(server, WATCH_SERVING);
    bool is_fit = !server->why_unfit.code;
    if (!is_fit) {
        *err = server->why_unfit;
        error_add_context(err, "exit-when-unfit");
    }
    drain(server);
    http_stop(&server->http);
    return is_fit;
}

/* What hangs may wake and find its memory freed, and a driver's exit handler would wait for it. */
static _Noreturn void abandon(const struct error *failure)
{
    if (failure)
        log_error("%s", failure->detail);
    log_warning("stopped, though a call has not returned");
    _Exit(failure ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool serve_engine(struct server *server, struct error *err)
{
    const struct settings *settings = server->settings;
    struct api_settings api_settings = settings->api;
    api_settings.max_connections = make_room_for_connections(&api_settings);
    struct engine *engine = engine_open(&settings->engine, err);
    if (!engine)
        return false;
    server->api = api_open(&api_settings, &settings->engine, engine, err);
    bool served = server->api && serve_api(server, err);
    if (server->api)
        api_stop(server->api);
    if (!engine_close(engine))
        abandon(served ? NULL : err);
    api_free(server->api);
    return served;
}

bool serve(const struct settings *settings, struct error *err)
{
    struct server server = {.settings = settings, .systemd = systemd_detect(), .signal_fd = -1};
    bool served =
        open_listeners(&server, err) && catch_signals(&server, err) && serve_engine(&server, err);
    close_listeners(&server);
    if (server.signal_fd >= 0)
        close(server.signal_fd);
    if (served)
        log_info("stopped");
    return served;
}
