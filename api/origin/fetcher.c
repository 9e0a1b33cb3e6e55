#include "api/origin/fetcher.h"

#include <stdlib.h>

#include "api/origin/downloader.h"
#include "api/origin/folder.h"

/* Of the memory budget. All bodies together may fill half of it. */
#define SOURCE_SHARE 8

struct fetcher {
    struct source_list list;
    struct downloader *downloader; /* NULL if all sources are folders. */
    struct {
        struct source_account account;
        struct folder *folder;
    } sources[];
};

int fetcher_descriptors(const struct origin_settings *settings)
{
    /* A connection that is being made also has a pair for its name's lookup. */
    return settings->sources.count * CONNECTIONS_PER_SOURCE * 3;
}

static bool open_source(struct fetcher *fetcher, int index, const struct origin_settings *settings,
                        struct error *err)
{
    if (fetcher->list.items[index].kind == SOURCE_FOLDER) {
        fetcher->sources[index].folder = folder_open();
        return fetcher->sources[index].folder || fail_no_memory(err);
    }
    if (!fetcher->downloader)
        fetcher->downloader = downloader_open(settings, err);
    return fetcher->downloader != NULL;
}

struct fetcher *fetcher_open(const struct origin_settings *settings, struct engine *engine,
                             size_t memory, int max_connections, struct error *err)
{
    int count = settings->sources.count;
    struct fetcher *fetcher = calloc(1, sizeof *fetcher + (size_t)count * sizeof *fetcher->sources);
    if (!fetcher) {
        (void)fail_no_memory(err);
        return NULL;
    }
    fetcher->list = settings->sources;
    for (int i = 0; i < count; i++) {
        fetcher->sources[i].account = (struct source_account){
            .engine = engine,
            .timeout = settings->fetch_timeout,
            .max_pending = count == 1 ? max_connections : (max_connections + 1) / 2,
            .share = memory / SOURCE_SHARE,
            .lock = PTHREAD_MUTEX_INITIALIZER,
        };
        if (!open_source(fetcher, i, settings, err)) {
            fetcher_stop(fetcher);
            fetcher_free(fetcher);
            return NULL;
        }
    }
    return fetcher;
}

bool fetcher_start(struct fetcher *fetcher, struct fetch *fetch, struct error *err)
{
    ptrdiff_t index = fetch->location.source - fetcher->list.items;
    if (!fetch_begin(fetch, &fetcher->sources[index].account, err))
        return false;
    if (fetcher->sources[index].folder)
        folder_read(fetcher->sources[index].folder, fetch);
    else
        downloader_get(fetcher->downloader, fetch);
    return true;
}

struct source_status fetcher_status(struct fetcher *fetcher, int source)
{
    struct source_account *account = &fetcher->sources[source].account;
    pthread_mutex_lock(&account->lock);
    struct source_status status = account->status;
    pthread_mutex_unlock(&account->lock);
    return status;
}

void fetcher_stop(struct fetcher *fetcher)
{
    if (!fetcher)
        return;
    downloader_close(fetcher->downloader);
    for (int i = 0; i < fetcher->list.count; i++)
        folder_close(fetcher->sources[i].folder);
}

void fetcher_free(struct fetcher *fetcher)
{
    free(fetcher);
}
