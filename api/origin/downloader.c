#include "api/origin/downloader.h"

#include <stdlib.h>

#include "api/origin/transfer.h"
#include "compute/base/thread.h"

/* How often deadlines, gone clients and free memory are looked for. */
#define TICK_MILLISECONDS 10
#define IDLE_MILLISECONDS 60000

/* A source's fetches, by their links. */
struct source_queue {
    struct link waiting;
    int running;
};

struct download {
    struct link link;
    struct transfer transfer;
};

struct downloader {
    const struct origin_settings *settings;
    CURLM *multi;
    pthread_t thread;

    pthread_mutex_t lock;
    struct link arrivals;
    bool is_closing;

    /* The thread's own. */
    struct link downloads;
    struct source_queue queues[];
};

static struct source_queue *queue_of(struct downloader *downloader, const struct fetch *fetch)
{
    return &downloader->queues[fetch->location.source - downloader->settings->sources.items];
}

static bool send_request(struct downloader *downloader, struct transfer *transfer)
{
    return transfer_prepare(transfer) &&
           (curl_multi_add_handle(downloader->multi, transfer->request) == CURLM_OK ||
            fail_no_memory(&transfer->fetch->err));
}

static void drop_request(struct downloader *downloader, struct transfer *transfer)
{
    if (transfer->request)
        curl_multi_remove_handle(downloader->multi, transfer->request);
    transfer_clear(transfer);
}

static void finish(struct downloader *downloader, struct download *download)
{
    struct fetch *fetch = download->transfer.fetch;
    drop_request(downloader, &download->transfer);
    queue_of(downloader, fetch)->running--;
    list_remove(&download->link);
    fetch_finish(fetch);
}

static void start(struct downloader *downloader, struct fetch *fetch)
{
    struct download *download = arena_alloc(fetch->arena, sizeof *download);
    if (!download) {
        (void)fail_no_memory(&fetch->err);
        fetch_finish(fetch);
        return;
    }
    download->transfer = (struct transfer){fetch, downloader->settings};
    list_append(&downloader->downloads, &download->link);
    queue_of(downloader, fetch)->running++;
    if (!send_request(downloader, &download->transfer))
        finish(downloader, download);
}

/* Returns whether the downloader is to close. */
static bool take_arrivals(struct downloader *downloader)
{
    pthread_mutex_lock(&downloader->lock);
    while (!list_is_empty(&downloader->arrivals)) {
        struct fetch *fetch = CONTAINER_OF(downloader->arrivals.next, struct fetch, link);
        list_remove(&fetch->link);
        list_append(&queue_of(downloader, fetch)->waiting, &fetch->link);
    }
    bool is_closing = downloader->is_closing;
    pthread_mutex_unlock(&downloader->lock);
    return is_closing;
}

static void start_waiting(struct downloader *downloader)
{
    for (int i = 0; i < downloader->settings->sources.count; i++) {
        struct source_queue *queue = &downloader->queues[i];
        while (queue->running < CONNECTIONS_PER_SOURCE && !list_is_empty(&queue->waiting)) {
            struct fetch *fetch = CONTAINER_OF(queue->waiting.next, struct fetch, link);
            list_remove(&fetch->link);
            start(downloader, fetch);
        }
    }
}

static void conclude_ended(struct downloader *downloader)
{
    int left;
    for (CURLMsg *message; (message = curl_multi_info_read(downloader->multi, &left));) {
        void *context;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        struct transfer *transfer = context;
        bool goes_on = transfer_conclude(transfer, message->data.result);
        drop_request(downloader, transfer);
        if (!goes_on || !send_request(downloader, transfer))
            finish(downloader, CONTAINER_OF(transfer, struct download, transfer));
    }
}

static void check_waiting(struct source_queue *queue, double now)
{
    for (struct link *link = queue->waiting.next, *next; link != &queue->waiting; link = next) {
        next = link->next;
        struct fetch *fetch = CONTAINER_OF(link, struct fetch, link);
        if (!fetch_may_go_on(fetch, now)) {
            list_remove(link);
            fetch_finish(fetch);
        }
    }
}

/* Hands over what had come, which may pause the transfer again. False if it has failed. */
static bool resume(struct transfer *transfer)
{
    transfer->is_paused = false;
    CURLcode result = curl_easy_pause(transfer->request, CURLPAUSE_CONT);
    if (result != CURLE_OK)
        transfer_conclude(transfer, result);
    return result == CURLE_OK;
}

static void check_all(struct downloader *downloader, double now)
{
    struct link *head = &downloader->downloads;
    for (struct link *link = head->next, *next; link != head; link = next) {
        next = link->next;
        struct download *download = CONTAINER_OF(link, struct download, link);
        struct transfer *transfer = &download->transfer;
        if (!fetch_may_go_on(transfer->fetch, now) || (transfer->is_paused && !resume(transfer)))
            finish(downloader, download);
    }
    for (int i = 0; i < downloader->settings->sources.count; i++)
        check_waiting(&downloader->queues[i], now);
}

static void *run(void *argument)
{
    struct downloader *downloader = argument;
    for (double next_check = 0;;) {
        int running;
        curl_multi_perform(downloader->multi, &running);
        conclude_ended(downloader);
        double now = clock_now();
        if (now >= next_check) {
            next_check = now + TICK_MILLISECONDS / 1000.0;
            check_all(downloader, now);
        }
        bool is_closing = take_arrivals(downloader);
        start_waiting(downloader);
        bool is_idle = list_is_empty(&downloader->downloads);
        if (is_idle && is_closing)
            return NULL;
        curl_multi_poll(downloader->multi, NULL, 0, is_idle ? IDLE_MILLISECONDS : TICK_MILLISECONDS,
                        NULL);
    }
}

static void free_downloader(struct downloader *downloader)
{
    curl_multi_cleanup(downloader->multi);
    curl_global_cleanup();
    free(downloader);
}

struct downloader *downloader_open(const struct origin_settings *settings, struct error *err)
{
    int count = settings->sources.count;
    struct downloader *downloader =
        calloc(1, sizeof *downloader + (size_t)count * sizeof *downloader->queues);
    if (!downloader || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(downloader);
        set_error(err, ERR_INTERNAL, "cannot start libcurl");
        return NULL;
    }
    downloader->settings = settings;
    pthread_mutex_init(&downloader->lock, NULL);
    list_init(&downloader->arrivals);
    list_init(&downloader->downloads);
    for (int i = 0; i < count; i++)
        list_init(&downloader->queues[i].waiting);
    downloader->multi = curl_multi_init();
    curl_multi_setopt(downloader->multi, CURLMOPT_MAXCONNECTS,
                      (long)count * CONNECTIONS_PER_SOURCE);
    if ((downloader->multi || fail_no_memory(err)) &&
        thread_start(&downloader->thread, "downloader", run, downloader, err))
        return downloader;
    free_downloader(downloader);
    return NULL;
}

void downloader_get(struct downloader *downloader, struct fetch *fetch)
{
    pthread_mutex_lock(&downloader->lock);
    list_append(&downloader->arrivals, &fetch->link);
    pthread_mutex_unlock(&downloader->lock);
    curl_multi_wakeup(downloader->multi);
}

void downloader_close(struct downloader *downloader)
{
    if (!downloader)
        return;
    pthread_mutex_lock(&downloader->lock);
    downloader->is_closing = true;
    pthread_mutex_unlock(&downloader->lock);
    curl_multi_wakeup(downloader->multi);
    pthread_join(downloader->thread, NULL);
    free_downloader(downloader);
}
