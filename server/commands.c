#include "server/commands.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "api/parse/route.h"
#include "api/render/describe.h"
#include "client/batch.h"
#include "client/sign.h"
#include "compute/store/manage.h"
#include "server/address.h"
#include "server/cards.h"

#define HEALTH_PATIENCE_SECONDS 5

void print_help(void)
{
    static const char *const values[] = {
        [SETTING_COUNT] = "N",       [SETTING_BIG_COUNT] = "N", [SETTING_SIZE] = "SIZE",
        [SETTING_DURATION] = "TIME", [SETTING_BOOL] = "",       [SETTING_CHOICE] = "NAME",
        [SETTING_TEXT] = "TEXT",     [SETTING_LIST] = "LIST",
    };
    puts(
        "rasterd processes images over HTTP, on CUDA, OpenCL and OpenMP.\n\n"
        "Usage:\n"
        "  rasterd [SETTINGS]                  serve\n"
        "  rasterd devices [--json]            list the devices\n"
        "  rasterd health [SETTINGS]           exit 0 if the daemon at --listen is healthy\n"
        "  rasterd sign URL [SETTINGS]         print a URL of /img/, signed with --url-key\n"
        "  rasterd batch IN OUT [FLAGS]        run a folder through a daemon\n"
        "  rasterd store list [GROUP]          list the groups of --store-dir, or one's images\n"
        "  rasterd store delete GROUP [NAME]   delete a group or an image, with no daemon running\n"
        "  rasterd --check-config [SETTINGS]   check the settings and print them\n"
        "  rasterd --help | --version\n\n"
        "A setting is a flag (--max-body 64M), else a variable (RASTERD_MAX_BODY), else a line\n"
        "(max-body = 64M) of the INI file that --config FILE names. Defaults are in brackets.\n");
    for (const struct setting *setting = all_settings; setting->name; setting++) {
        char flag[40];
        snprintf(flag, sizeof flag, "--%s %s", setting->name, values[setting->kind]);
        printf(setting->preset ? "  %-22s %s (%s)\n" : "  %-22s %s\n", flag, setting->help,
               setting->preset);
    }
    puts("\nFlags of batch, beside --listen, --token and --token-file:\n"
         "    --ops CHAIN          and likewise any option of a request, such as --format webp\n"
         "    --file NAME=PATH     an image or a brush that the chain names\n"
         "    --url URL            the daemon, in place of the one at --listen\n"
         "    --jobs N             requests at a time (twice the cores, and at least 4)\n"
         "    --patience SECONDS   how long to wait for a daemon that takes no file (60)\n"
         "    --force              also redo the files that are finished\n\n"
         "Examples:\n"
         "  curl --data-binary @in.jpg localhost:8080/v1/blur -o out.jpg\n"
         "  rasterd batch photos thumbs --ops 'resize(width=320)' --format webp");
}

static void print_device_table(struct engine *engine, const struct engine_settings *settings)
{
    struct engine_status status;
    engine_status(engine, &status);
    printf("%-10s %-4s %-8s %5s %9s  %s\n", "ID", "TYPE", "STATE", "UNITS", "MEMORY", "NAME");
    for (int i = 0; i < status.device_count; i++) {
        const struct device_status *device = &status.devices[i];
        const struct device_info *info = &device->info;
        printf("%-10s %-4s %-8s %5d %5.1f GiB  %s\n", info->id, info->is_gpu ? "gpu" : "cpu",
               device_state_name(device->state), info->compute_units,
               (double)info->memory_bytes / GIB, info->name);
    }
    for (int i = 0; i < status.device_count; i++) {
        const struct device_status *device = &status.devices[i];
        if (device->state != DEVICE_READY)
            printf("%s: %s\n", device->info.id, device->why);
        else if (device->info.integers_only)
            printf("%s: it takes only jobs that compute in integers, since it lacks correctly "
                   "rounded division or denormals\n",
                   device->info.id);
    }
    for (int i = 0; i < status.missing_count; i++)
        printf("no %s device: %s\n", status.missing[i].executor, status.missing[i].why);
    /* An executor that was left out has not looked for cards. */
    if (!settings->executors || !*settings->executors)
        explain_unused_cards("", &status, stdout);
}

static bool print_device_json(struct engine *engine, struct error *err)
{
    struct buffer *json = describe_devices(engine, engine_pool(engine));
    if (!json)
        return fail_no_memory(err);
    fwrite(json->data, 1, json->size, stdout);
    buffer_release(json);
    return true;
}

bool print_devices(const struct settings *settings, bool json, struct error *err)
{
    /* The folder may be a running daemon's. */
    struct engine_settings without_store = settings->engine;
    without_store.store_dir = NULL;
    struct engine *engine = engine_open(&without_store, err);
    if (!engine)
        return false;
    engine_await_devices(engine);
    bool printed = !json || print_device_json(engine, err);
    if (!json)
        print_device_table(engine, &settings->engine);
    engine_close(engine);
    return printed;
}

/* A daemon that listens on every address is asked on loopback. */
static void prefer_loopback(struct address *address)
{
    struct sockaddr_in *v4 = (struct sockaddr_in *)&address->storage;
    struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&address->storage;
    if (address->storage.ss_family == AF_INET && v4->sin_addr.s_addr == htonl(INADDR_ANY))
        v4->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address->storage.ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&v6->sin6_addr))
        v6->sin6_addr = in6addr_loopback;
}

/* False leaves the cause in errno. */
static bool fetch_health(int fd, const struct address *address, char *answer, size_t size)
{
    static const char request[] = "GET /health HTTP/1.0\r\n\r\n";
    struct timeval patience = {.tv_sec = HEALTH_PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return connect(fd, (const struct sockaddr *)&address->storage, address->size) == 0 &&
           send(fd, request, strlen(request), MSG_NOSIGNAL) >= 0 &&
           recv(fd, answer, size - 1, MSG_WAITALL) >= 0;
}

bool check_health(const struct settings *settings, struct error *err)
{
    struct address address;
    if (!address_resolve(settings->listen, &address, err))
        return false;
    prefer_loopback(&address);
    char url[ADDRESS_TEXT_SIZE], answer[2048] = "";
    address_url(&address, url);
    int fd = socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool fetched = fd >= 0 && fetch_health(fd, &address, answer, sizeof answer);
    int why = errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno;
    if (fd >= 0)
        close(fd);
    if (!fetched)
        return fail(err, ERR_INTERNAL, "no answer from %s: %s", url, strerror(why));
    if (strncmp(answer, "HTTP/1.", 7) != 0 || strncmp(answer + 8, " 200", 4) != 0) {
        struct span body = span_trim(span_of(strstr(answer, "\r\n\r\n")));
        return fail(err, ERR_INTERNAL, "%s is not healthy: %.*s", url, (int)body.length, body.text);
    }
    puts("healthy");
    return true;
}

bool sign_url(const struct settings *settings, const char *url, struct error *err)
{
    const char *const *keys = settings->api.origin.keys;
    return print_signed_url(url, keys ? keys[0] : NULL, err);
}

bool process_folder(const struct settings *settings, const char *in, const char *out,
                    const struct batch_flags *flags, struct error *err)
{
    struct daemon_address daemon = {flags->url, .token = settings->api.token};
    struct address address;
    char url[ADDRESS_TEXT_SIZE];
    if (!flags->url) {
        if (!address_resolve(settings->listen, &address, err))
            return false;
        prefer_loopback(&address);
        address_url(&address, url);
        bool is_unix = address.storage.ss_family == AF_UNIX;
        daemon.url = is_unix ? "http://localhost" : url;
        daemon.socket = is_unix ? strchr(url, ':') + 1 : NULL;
        daemon.is_direct = true;
    }
    return run_batch(in, out, &daemon, flags, settings->engine.threads, err);
}

static void print_group(const struct group_summary *group)
{
    char used[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){group->last_used}, &utc))
        strftime(used, sizeof used, "%Y-%m-%dT%H:%M:%SZ", &utc);
    if (group->is_damaged)
        printf("%-32s damaged\n", group->name);
    else
        printf("%-32s %6" PRId64 " images %12" PRId64 " bytes  used %s\n", group->name,
               group->image_count, group->bytes, used);
}

static void print_image(const struct stored_info *image)
{
    struct shape shape = image->shape;
    printf("%-32s %5d x %5d x %d %-3s  %s\n", image->name, shape.width, shape.height,
           shape.channels, sample_type_name(shape.type), image->revision);
}

bool manage_store(const struct settings *settings, const char *const words[3], struct error *err)
{
    const char *dir = settings->engine.store_dir;
    char group[NAME_SIZE] = "", name[NAME_SIZE] = "";
    if ((words[1] && !copy_store_name("a group's name", span_of(words[1]), group, err)) ||
        (words[2] && !copy_store_name("an image's name", span_of(words[2]), name, err)))
        return false;
    if (strcmp(words[0], "delete") == 0)
        return store_dir_delete(dir, group, name, err);
    return *group ? store_dir_visit_images(dir, group, print_image, err)
                  : store_dir_visit_groups(dir, print_group, err);
}
