#include "api/api.h"

#include <stdlib.h>
#include <sys/random.h>

#include "api/origin/request.h"
#include "api/render/describe.h"
#include "api/render/openapi.h"

/* Of the memory budget, the part that bodies may reserve before their bytes have come. */
#define BODY_CREDIT_SHARE 16

static bool make_documents(struct api *api, struct error *err)
{
    api->ops_json = describe_ops(api->pool);
    api->brushes_json = describe_brushes(&api->brushes, api->pool);
    api->openapi_json = describe_openapi(api->settings.token != NULL, api->pool);
    return (api->ops_json && api->brushes_json && api->openapi_json) || fail_no_memory(err);
}

static bool open_sources(struct api *api, struct error *err)
{
    const struct api_settings *settings = &api->settings;
    struct parser parser = {.max_ops = settings->max_ops, .brushes = &api->brushes};
    const char *watermark = settings->imgproxy.watermark;
    if (watermark && !engine_has_asset(api->engine, watermark))
        return fail(err, ERR_BAD_PARAMETER,
                    "imgproxy-watermark: asset-dir has no image named %s, without its extension",
                    watermark);
    if (!picture_request_check_presets(&settings->origin, parser, err))
        return false;
    api->fetcher = fetcher_open(&settings->origin, api->engine, api->limits.memory,
                                settings->max_connections, err);
    return api->fetcher != NULL;
}

struct api *api_open(const struct api_settings *settings, const struct engine_settings *limits,
                     struct engine *engine, struct error *err)
{
    struct api *api = malloc(sizeof *api);
    if (!api) {
        (void)fail_no_memory(err);
        return NULL;
    }
    uint64_t first_id;
    if (getrandom(&first_id, sizeof first_id, GRND_NONBLOCK) != sizeof first_id)
        first_id = (uint64_t)(clock_now() * 1e9);
    *api = (struct api){
        .settings = *settings,
        .limits = *limits,
        .engine = engine,
        .pool = engine_pool(engine),
        .metrics = metrics_new(),
        .body_credit = limits->memory / BODY_CREDIT_SHARE,
        .next_request_id = first_id,
    };
    if ((api->metrics || fail_no_memory(err)) &&
        (!settings->brush_dir || brushes_load(&api->brushes, settings->brush_dir, err)) &&
        open_sources(api, err) && make_documents(api, err))
        return api;
    api_stop(api);
    api_free(api);
    return NULL;
}

void api_stop(struct api *api)
{
    fetcher_stop(api->fetcher);
    buffer_release(api->ops_json);
    buffer_release(api->brushes_json);
    buffer_release(api->openapi_json);
}

void api_free(struct api *api)
{
    if (!api)
        return;
    brushes_free(&api->brushes);
    fetcher_free(api->fetcher);
    metrics_free(api->metrics);
    free(api);
}

bool api_is_ready(struct api *api, struct error *why_not)
{
    if (atomic_load(&api->draining))
        return fail(why_not, ERR_DRAINING, "the daemon is shutting down");
    return engine_is_ready(api->engine, why_not);
}
