#include "api/render/metrics.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/render/describe.h"
#include "api/render/writer.h"
#include "compute/ops/ops.h"

#define LABELS_SIZE 128

/* Labels come from the tables of routes and operations, never from a client. */
struct route_series {
    char label[LABELS_SIZE];
    struct {
        int status;
        uint64_t count;
    } answers[24];
    struct histogram seconds;
};

struct metrics *metrics_new(void)
{
    int count = ROUTE_COUNT;
    while (ops[count - ROUTE_COUNT])
        count++;
    struct metrics *metrics = calloc(1, sizeof *metrics);
    struct route_series *series = calloc((size_t)count, sizeof *series);
    if (!metrics || !series) {
        free(metrics);
        free(series);
        return NULL;
    }
    for (int i = 0; i < count; i++)
        snprintf(series[i].label, LABELS_SIZE, "route=\"%s%s\"", i < ROUTE_COUNT ? "" : "/v1/",
                 i < ROUTE_COUNT ? route_pattern(i) : ops[i - ROUTE_COUNT]->name);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->series = series;
    metrics->series_count = count;
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    pthread_mutex_destroy(&metrics->lock);
    free(metrics->series);
    free(metrics);
}

static struct route_series *series_of(struct metrics *metrics, const struct route *route)
{
    for (int i = 0; route->op && ops[i]; i++)
        if (ops[i] == route->op)
            return &metrics->series[ROUTE_COUNT + i];
    return &metrics->series[route->id == ROUTE_OPERATION ? ROUTE_NONE : route->id];
}

void metrics_count_request(struct metrics *metrics, const struct route *route,
                           const struct response *response, size_t received, double seconds)
{
    struct route_series *series = series_of(metrics, route);
    pthread_mutex_lock(&metrics->lock);
    for (int i = 0; i < COUNT_OF(series->answers); i++) {
        if (series->answers[i].status == response->status || !series->answers[i].count) {
            series->answers[i].status = response->status;
            series->answers[i].count++;
            break;
        }
    }
    histogram_add(&series->seconds, seconds);
    metrics->errors[response->problem.code]++;
    metrics->received_bytes += received;
    metrics->sent_bytes += response_size(response);
    pthread_mutex_unlock(&metrics->lock);
}

/* The text so far, and the family whose samples are being written. */
struct page {
    struct writer out;
    const char *family;
};

static void begin_family(struct page *page, const char *name, const char *type, const char *help)
{
    page->family = name;
    write_format(&page->out, "# HELP rasterd_%s %s\n# TYPE rasterd_%s %s\n", name, help, name,
                 type);
}

static void put_sample(struct page *page, const char *suffix, const char *labels, double value)
{
    write_format(&page->out, *labels ? "rasterd_%s%s{%s} %.15g\n" : "rasterd_%s%s%s %.15g\n",
                 page->family, suffix, labels, value);
}

static void put_single(struct page *page, const char *name, const char *type, const char *help,
                       double value)
{
    begin_family(page, name, type, help);
    put_sample(page, "", "", value);
}

static const char *add_label(char *text, const char *labels, const char *name, const char *value)
{
    snprintf(text, LABELS_SIZE, "%.80s%s%s=\"%s\"", labels, *labels ? "," : "", name, value);
    return text;
}

static void put_histogram(struct page *page, const char *labels, const struct histogram *histogram)
{
    uint64_t count = 0;
    for (int i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char bound[24] = "+Inf", text[LABELS_SIZE];
        if (i < HISTOGRAM_BUCKETS - 1)
            snprintf(bound, sizeof bound, "%g", histogram_bounds[i]);
        count += histogram->buckets[i];
        put_sample(page, "_bucket", add_label(text, labels, "le", bound), (double)count);
    }
    put_sample(page, "_sum", labels, histogram->sum);
    put_sample(page, "_count", labels, (double)count);
}

static void put_errors(struct page *page, const uint64_t errors[ERR_COUNT])
{
    begin_family(page, "errors_total", "counter", "Error answers, by code.");
    for (int code = ERR_NONE + 1; code < ERR_COUNT; code++) {
        uint64_t count = 0;
        bool is_first = true;
        for (int other = ERR_NONE + 1; other < ERR_COUNT; other++) {
            if (problem_kind(other) == problem_kind(code)) {
                count += errors[other];
                is_first &= other >= code;
            }
        }
        char text[LABELS_SIZE];
        if (is_first)
            put_sample(page, "", add_label(text, "", "code", problem_kind(code)->code),
                       (double)count);
    }
}

static void put_routes(struct page *page, const struct route_series *all, int count)
{
    begin_family(page, "requests_total", "counter", "Requests answered; 499: the client had gone.");
    for (const struct route_series *series = all; series < all + count; series++) {
        for (int i = 0; i < COUNT_OF(series->answers) && series->answers[i].count; i++) {
            char status[12], text[LABELS_SIZE];
            snprintf(status, sizeof status, "%d", series->answers[i].status);
            put_sample(page, "", add_label(text, series->label, "status", status),
                       (double)series->answers[i].count);
        }
    }
    begin_family(page, "request_duration_seconds", "histogram",
                 "From a request's first line until its answer is ready to send.");
    for (const struct route_series *series = all; series < all + count; series++)
        if (series->answers[0].count)
            put_histogram(page, series->label, &series->seconds);
}

static void put_requests(struct page *page, struct metrics *metrics)
{
    /* Formatting takes a millisecond, and no request should wait for that. */
    size_t size = (size_t)metrics->series_count * sizeof *metrics->series;
    struct route_series *series = malloc(size);
    uint64_t errors[ERR_COUNT];
    pthread_mutex_lock(&metrics->lock);
    if (series)
        memcpy(series, metrics->series, size);
    memcpy(errors, metrics->errors, sizeof errors);
    double received = (double)metrics->received_bytes, sent = (double)metrics->sent_bytes;
    pthread_mutex_unlock(&metrics->lock);

    if (series)
        put_routes(page, series, metrics->series_count);
    free(series);
    put_errors(page, errors);
    put_single(page, "received_bytes_total", "counter", "Request bodies.", received);
    put_single(page, "sent_bytes_total", "counter", "Response bodies.", sent);
    put_single(page, "requests_in_flight", "gauge",
               "Requests that have begun and have no answer yet.",
               atomic_load(&metrics->in_flight));
}

static void put_connections(struct page *page, struct metrics *metrics, int limit)
{
    static const char *const reasons[DROP_REASONS] = {"limit", "slow_request", "slow_reader",
                                                      "gone"};
    put_single(page, "connections", "gauge", "Open connections.",
               atomic_load(&metrics->connections));
    put_single(page, "connections_limit", "gauge", "The max-connections setting.", limit);
    begin_family(page, "connections_dropped_total", "counter", "Connections that the daemon cut.");
    for (int i = 0; i < DROP_REASONS; i++) {
        char text[LABELS_SIZE];
        put_sample(page, "", add_label(text, "", "reason", reasons[i]),
                   (double)atomic_load(&metrics->drops[i]));
    }
}

static const char *device_labels(char *text, const struct device_status *device)
{
    snprintf(text, LABELS_SIZE, "executor=\"%.15s\",device=\"%.15s\"", device->info.executor,
             device->info.id);
    return text;
}

/* A driver's words, reduced to what needs no escaping. */
static void put_driver_text(struct page *page, const char *label, const char *text)
{
    write_format(&page->out, ",%s=\"", label);
    for (; *text; text++) {
        bool plain = *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\';
        write_span(&page->out, (struct span){plain ? text : "?", 1});
    }
    write_text(&page->out, "\"");
}

static void put_device_states(struct page *page, const struct engine_status *status)
{
    const struct device_status *end = status->devices + status->device_count;
    char labels[LABELS_SIZE], text[LABELS_SIZE];
    begin_family(page, "device_info", "gauge", "What each device is.");
    for (const struct device_status *device = status->devices; device < end; device++) {
        write_format(&page->out, "rasterd_device_info{%s", device_labels(labels, device));
        put_driver_text(page, "name", device->info.name);
        put_driver_text(page, "driver", device->info.driver);
        write_text(&page->out, "} 1\n");
    }
    begin_family(page, "device_state", "gauge", "1 for the state that the device is in.");
    for (const struct device_status *device = status->devices; device < end; device++)
        for (enum device_state state = DEVICE_STARTING; state <= DEVICE_LOST; state++)
            put_sample(
                page, "",
                add_label(text, device_labels(labels, device), "state", device_state_name(state)),
                device->state == state);
}

static void put_device_figures(struct page *page, const struct engine_status *status)
{
    static const char *const families[][3] = {
        {"jobs_total", "counter", "Jobs that the device finished."},
        {"job_failures_total", "counter", "Attempts that failed through the device's fault."},
        {"fallbacks_total", "counter", "Jobs that left the device to finish elsewhere."},
        {"device_memory_used_bytes", "gauge", "What the daemon holds on the device."},
        {"device_memory_bytes", "gauge", "What the device has."},
    };
    for (int family = 0; family < COUNT_OF(families); family++) {
        begin_family(page, families[family][0], families[family][1], families[family][2]);
        for (int i = 0; i < status->device_count; i++) {
            const struct device_status *device = &status->devices[i];
            uint64_t values[] = {device->jobs, device->failures, device->fallbacks,
                                 device->memory_used, device->info.memory_bytes};
            char labels[LABELS_SIZE];
            put_sample(page, "", device_labels(labels, device), (double)values[family]);
        }
    }
}

static void put_stages(struct page *page, const struct engine_status *status)
{
    struct histogram waits = {0};
    begin_family(page, "stage_duration_seconds", "histogram", "The time of each stage of a job.");
    for (int i = 0; i < status->device_count; i++) {
        const struct device_status *device = &status->devices[i];
        char labels[LABELS_SIZE], text[LABELS_SIZE];
        device_labels(labels, device);
        for (int stage = 0; stage < STAGE_COUNT && device->state != DEVICE_DISABLED; stage++)
            put_histogram(page, add_label(text, labels, "stage", stage_name(stage)),
                          &device->stages[stage]);
        for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            waits.buckets[bucket] += device->stages[STAGE_QUEUE].buckets[bucket];
        waits.sum += device->stages[STAGE_QUEUE].sum;
    }
    begin_family(page, "queue_wait_seconds", "histogram", "How long jobs waited, on any device.");
    put_histogram(page, "", &waits);
}

static double resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        (void)!fgets(text, sizeof text, file);
        fclose(file);
    }
    return strtod(text + strcspn(text, " "), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void put_budgets(struct page *page, const struct engine_status *status,
                        const struct engine_settings *limits)
{
    const struct {
        const char *name, *help;
        double value;
    } gauges[] = {
        {"queue_depth", "Jobs waiting.", status->queued},
        {"queue_limit", "The queue setting.", limits->queue},
        {"jobs_running", "Jobs being worked on.", status->running},
        {"memory_reserved_bytes", "Held by bodies, jobs and answers.",
         (double)status->memory_reserved},
        {"memory_idle_bytes", "Kept for reuse.", (double)status->memory_idle},
        {"memory_limit_bytes", "The memory setting.", (double)limits->memory},
        {"resident_memory_bytes", "The whole process's.", resident_bytes()},
        {"store_bytes", "Held in memory by stored images.", (double)status->store.bytes},
        {"store_limit_bytes", "The store-memory setting.", (double)limits->store_memory},
        {"store_images", "Stored images in memory.", status->store.images},
    };
    for (int i = 0; i < COUNT_OF(gauges); i++)
        put_single(page, gauges[i].name, "gauge", gauges[i].help, gauges[i].value);
}

static void put_store_dir(struct page *page, const struct store_usage *store,
                          const struct engine_settings *limits)
{
    const struct disk_status *disk = &store->disk;
    put_single(page, "store_disk_bytes", "gauge", "Held by store-dir.", (double)disk->bytes);
    put_single(page, "store_disk_limit_bytes", "gauge",
               "The store-disk setting; 0 without store-dir.",
               limits->store_dir ? (double)limits->store_disk : 0);
    put_single(page, "store_changes_total", "counter", "Changes made durable.",
               (double)disk->changes);
    put_single(page, "store_failures_total", "counter", "Loads and changes that the disk failed.",
               (double)disk->failures);
    put_single(page, "store_unloads_total", "counter", "Unused groups that left memory.",
               (double)store->unloads);
    put_single(page, "store_expiries_total", "counter", "Groups that store-keep deleted.",
               (double)disk->expiries);
    begin_family(page, "store_commit_duration_seconds", "histogram",
                 "The time of each transaction, which concurrent changes share.");
    put_histogram(page, "", &disk->commits);
    begin_family(page, "store_load_duration_seconds", "histogram", "The time to load each group.");
    put_histogram(page, "", &disk->loads);
}

static void put_work(struct page *page, const struct engine_status *status)
{
    double decodes = 0, encodes = 0, webp_decodes = 0, webp_encodes = 0, heif_decodes = 0;
    for (int i = 0; i < status->device_count; i++) {
        struct codec_status jpeg = device_codec(&status->devices[i], &codec_jpeg);
        decodes += (double)jpeg.decodes;
        encodes += (double)jpeg.encodes;
        webp_decodes += (double)device_codec(&status->devices[i], &codec_webp).decodes;
        webp_encodes += (double)device_codec(&status->devices[i], &codec_webp).encodes;
        heif_decodes += (double)device_codec(&status->devices[i], &codec_heif).decodes;
    }
    put_single(page, "gpu_jpeg_decodes_total", "counter", "JPEG files decoded on a GPU.", decodes);
    put_single(page, "gpu_jpeg_encodes_total", "counter", "JPEG files encoded on a GPU.", encodes);
    put_single(page, "gpu_webp_decodes_total", "counter", "WebP files decoded on a GPU.",
               webp_decodes);
    put_single(page, "gpu_webp_encodes_total", "counter", "WebP files encoded on a GPU.",
               webp_encodes);
    put_single(page, "gpu_heif_decodes_total", "counter", "HEIC files decoded on a GPU.",
               heif_decodes);
    put_single(page, "operations_planned_total", "counter", "Operations turned into plans.",
               (double)status->planned_calls);
}

static void put_sandbox(struct page *page, const struct sandbox_status *status)
{
    static const char *const reasons[SANDBOX_ENDS] = {"reason=\"retired\"", "reason=\"cancelled\"",
                                                      "reason=\"crashed\""};
    put_single(page, "sandbox_confined", "gauge", "1 if there are confined workers.",
               status->is_confined);
    begin_family(page, "sandbox_workers", "gauge", "Worker processes.");
    put_sample(page, "", "state=\"idle\"", status->idle);
    put_sample(page, "", "state=\"busy\"", status->busy);
    put_single(page, "sandbox_calls_total", "counter", "Times that a job took a worker.",
               (double)status->calls);
    begin_family(page, "sandbox_workers_ended_total", "counter", "Workers that ended, by why.");
    for (int i = 0; i < SANDBOX_ENDS; i++)
        put_sample(page, "", reasons[i], (double)status->ended[i]);
}

static void put_source_figures(struct page *page, const struct daemon_state *daemon)
{
    static const char *const families[][3] = {
        {"source_bytes_total", "counter", "Bytes of files that came from the source."},
        {"source_connections_total", "counter", "Connections that were opened to the source."},
        {"source_fetches_in_flight", "gauge", "Requests that wait for the source."},
        {"source_memory_bytes", "gauge", "Held by the source's files until their jobs end."},
    };
    for (int family = 0; family < COUNT_OF(families); family++) {
        begin_family(page, families[family][0], families[family][1], families[family][2]);
        for (int i = 0; i < daemon->sources.count; i++) {
            struct source_status status = fetcher_status(daemon->fetcher, i);
            uint64_t values[] = {status.bytes, status.connections, (uint64_t)status.pending,
                                 status.held_bytes};
            char labels[LABELS_SIZE];
            put_sample(page, "", add_label(labels, "", "source", daemon->sources.items[i].name),
                       (double)values[family]);
        }
    }
}

static void put_fetches(struct page *page, const struct daemon_state *daemon)
{
    static const char *const results[FETCH_RESULTS] = {"ok",         "unchanged", "not_found",
                                                       "failed",     "timeout",   "too_large",
                                                       "overloaded", "cancelled"};
    char labels[LABELS_SIZE], text[LABELS_SIZE];
    begin_family(page, "source_fetches_total", "counter", "Files asked of the source, by result.");
    for (int i = 0; i < daemon->sources.count; i++) {
        struct source_status status = fetcher_status(daemon->fetcher, i);
        add_label(labels, "", "source", daemon->sources.items[i].name);
        for (int result = 0; result < FETCH_RESULTS; result++)
            put_sample(page, "", add_label(text, labels, "result", results[result]),
                       (double)status.results[result]);
    }
    begin_family(page, "source_fetch_duration_seconds", "histogram", "The time of each fetch.");
    for (int i = 0; i < daemon->sources.count; i++) {
        struct source_status status = fetcher_status(daemon->fetcher, i);
        put_histogram(page, add_label(labels, "", "source", daemon->sources.items[i].name),
                      &status.seconds);
    }
}

struct buffer *metrics_text(struct metrics *metrics, const struct daemon_state *daemon)
{
    struct page page = {writer_begin(engine_pool(daemon->engine), 60 * KIB)};
    struct error ignored;
    struct engine_status status;
    engine_status(daemon->engine, &status);

    begin_family(&page, "build_info", "gauge", "The daemon's version.");
    put_sample(&page, "", "version=\"" RASTERD_VERSION "\"", 1);
    put_single(&page, "healthy", "gauge", "1 while /health answers 200.",
               engine_is_healthy(daemon->engine, &ignored));
    put_single(&page, "ready", "gauge", "1 while /ready answers 200.", daemon->is_ready);
    put_requests(&page, metrics);
    put_connections(&page, metrics, daemon->max_connections);
    put_budgets(&page, &status, daemon->limits);
    put_store_dir(&page, &status.store, daemon->limits);
    put_fetches(&page, daemon);
    put_source_figures(&page, daemon);
    put_device_states(&page, &status);
    put_device_figures(&page, &status);
    put_stages(&page, &status);
    put_work(&page, &status);
    put_sandbox(&page, &status.sandbox);
    return page.out.buffer;
}
