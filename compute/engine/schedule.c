#include "compute/engine/schedule.h"

#include <math.h>
#include <strings.h>

#include "compute/base/hash.h"

#define HANDOVER_SECONDS 30e-6 /* Waking another thread. */
#define TEAM_SECONDS 40e-6     /* Waking a team, and waiting for its last thread. */
#define PIECE_SECONDS 50e-6    /* The least work that is worth a thread. */
#define THREAD_YIELD 0.7       /* What each further thread adds: they share memory and cores. */
#define LAUNCH_SECONDS 5e-6
#define DEVICE_ENCODE_SECONDS 80e-6
#define DEVICE_ENCODE_BYTES_PER_SECOND 300e9
/* What the host does for a job on a GPU: launches and waits; and moving the file about. */
#define FEEDING_SECONDS 0.2e-3
#define FEEDING_SECONDS_PER_BYTE 1e-9
/* Pixels that cross the bus leave the cache, if they fitted it, and that slows a busy server. */
#define UNCACHED_SECONDS_PER_BYTE 0.1e-9
#define CACHED_BYTES 8e6
/*
 * Busy cores slow the threads that feed a GPU. One that takes this share of them to feed is so fast
 * that a core's own jobs cost it about as many as they add.
 */
#define TELLING_FEEDING_SHARE 0.1
#define HIGHEST_FEEDING_PRICE 64 /* Bounds how long a job waits for a GPU beside idle cores. */

enum leg_kind { LEG_DECODE, LEG_RUN, LEG_ENCODE, LEG_LAUNCH };

bool device_is_named(const struct device_info *info, const char *name)
{
    return strcasecmp(name, info->executor) == 0 || strcasecmp(name, info->id) == 0;
}

bool name_is_of_executor(const char *name, const char *executor)
{
    size_t length = strlen(executor);
    return strncasecmp(name, executor, length) == 0 && (!name[length] || name[length] == ':');
}

/* A card that works under CUDA is not counted again under OpenCL. */
static bool is_second_view(const struct offer *offers, int count, const struct device_info *info)
{
    for (int i = 0; i < count; i++)
        if (offers[i].ready && offers[i].info != info && device_is_named(offers[i].info, "cuda") &&
            *info->bus_id && strcasecmp(offers[i].info->bus_id, info->bus_id) == 0)
            return true;
    return false;
}

uint32_t schedule_candidates(const struct offer *offers, int count, const char *executor)
{
    uint32_t willing = 0, fitting = 0, prompt = 0;
    for (int i = 0; i < count; i++) {
        const struct offer *offer = &offers[i];
        if (!offer->ready || offer->excluded ||
            (executor && !device_is_named(offer->info, executor)))
            continue;
        willing |= 1U << i;
        if (!offer->stalled)
            prompt |= 1U << i;
        /* An OpenCL device that is the CPU would only take the cores from OpenMP. */
        if (i == HOST_DEVICE ||
            (offer->info->is_gpu && (executor || !is_second_view(offers, count, offer->info))))
            fitting |= 1U << i;
    }
    uint32_t candidates = prompt ? prompt : willing;
    return candidates & fitting ? candidates & fitting : candidates;
}

/* `place` tells devices and ways apart. Work within a factor of two in size counts as alike. */
static struct leg make_leg(const struct situation *situation, enum leg_kind leg, int place,
                           uint64_t kind, double modelled)
{
    if (modelled <= 0)
        return (struct leg){0};
    uint64_t broad = hash_number(HASH_START, (uint64_t)place << 8 | leg << 1 | situation->crowded);
    struct pace_key key = {broad, hash_number(hash_number(broad, kind), (uint64_t)ilogb(modelled))};
    return (struct leg){pace_predict(situation->pace, key, modelled, situation->now), modelled,
                        key};
}

static double team_for(double seconds, int threads)
{
    double used = fmin(threads, seconds / PIECE_SECONDS);
    return used < 2 ? 1 : used;
}

static double on_threads(double seconds, int threads)
{
    double used = team_for(seconds, threads);
    return used == 1 ? seconds : TEAM_SECONDS + seconds / (1 + (used - 1) * THREAD_YIELD);
}

/* Codecs differ in how they use threads, so the pace learns each for every size of team. */
static struct leg codec_leg(const struct situation *situation, enum leg_kind leg, uint64_t kind,
                            double seconds)
{
    return make_leg(situation, leg, 0, hash_number(kind, (uint64_t)ilogb(situation->threads)),
                    seconds);
}

/* A codec that ends sooner than its model has had a team, which takes no less of the cores. */
static double coding_on_cores(const struct route *route)
{
    return fmax(route->decode.seconds, route->decode.modelled) +
           fmax(route->encode.seconds, route->encode.modelled);
}

static struct route host_route(const struct demand *demand, const struct situation *situation)
{
    const struct speeds *speeds = &situation->offers[HOST_DEVICE].speeds;
    double run = demand->cpu_seconds * demand->shrink * speeds->compute;
    struct route route = {
        .device = HOST_DEVICE,
        .decode = codec_leg(situation, LEG_DECODE, demand->decode_kind,
                            demand->input_decode_seconds + demand->parts_decode_seconds),
        .run = make_leg(situation, LEG_RUN, HOST_DEVICE, demand->run_kind,
                        speeds->latency + on_threads(run, situation->threads)),
        .encode = codec_leg(situation, LEG_ENCODE, demand->encode_kind, demand->encode_seconds),
    };
    route.finish =
        situation->core_wait + route.decode.seconds + route.run.seconds + route.encode.seconds;
    route.on_cores =
        coding_on_cores(&route) + route.run.seconds * team_for(run, situation->threads);
    return route;
}

static double copied_bytes(const struct demand *demand, const struct offer *offer,
                           const struct route *route)
{
    double spared = demand->input_bytes * (route->device_decodes ? 1 : 1 - demand->shrink);
    return fmax(0, demand->source_bytes - spared - offer->resident_bytes) +
           (route->device_encodes ? 0 : demand->result_bytes);
}

static double lane_seconds(const struct demand *demand, const struct offer *offer,
                           const struct route *route)
{
    double shrink = route->device_decodes ? 1 : demand->shrink;
    double seconds = offer->speeds.latency + demand->launches * LAUNCH_SECONDS +
                     demand->gpu_seconds * shrink * offer->speeds.compute;
    if (route->device_encodes)
        seconds += DEVICE_ENCODE_SECONDS +
                   demand->result_bytes / DEVICE_ENCODE_BYTES_PER_SECOND * offer->speeds.compute;
    return seconds + copied_bytes(demand, offer, route) / offer->speeds.bus;
}

/* When a stage on the CPU that may start at `ready` ends. A brief one waits for no core. */
static double after_core(const struct situation *situation, double ready, struct leg leg)
{
    if (leg.seconds < BRIEF_SECONDS)
        return ready + leg.seconds;
    return fmax(ready, situation->core_wait) + HANDOVER_SECONDS + leg.seconds;
}

static struct route device_route(const struct demand *demand, const struct situation *situation,
                                 int device, bool decodes)
{
    const struct offer *offer = &situation->offers[device];
    /* Encoding there takes about as long as fetching the pixels would. */
    bool encodes = demand->device_may_encode && offer->encodes_jpeg;
    struct route route = {.device = device, .device_decodes = decodes, .device_encodes = encodes};
    route.decode =
        codec_leg(situation, LEG_DECODE, demand->decode_kind + decodes,
                  demand->parts_decode_seconds + (decodes ? 0 : demand->input_decode_seconds));
    int place = device << 2 | decodes << 1 | encodes;
    route.run =
        make_leg(situation, LEG_RUN, place, demand->run_kind, lane_seconds(demand, offer, &route));
    route.encode =
        codec_leg(situation, LEG_ENCODE, demand->encode_kind, encodes ? 0 : demand->encode_seconds);
    /* Large jobs copy on the lane's thread, so they say nothing about small ones. */
    int size_class = (uint8_t)ilogb(route.run.modelled);
    route.launch = make_leg(situation, LEG_LAUNCH, device << 8 | size_class, route.run.key.narrow,
                            FEEDING_SECONDS);
    route.feeding =
        route.launch.seconds + (decodes ? FEEDING_SECONDS_PER_BYTE * demand->file_bytes : 0);
    route.on_cores = coding_on_cores(&route) + route.feeding +
                     HANDOVER_SECONDS * ((route.decode.seconds >= BRIEF_SECONDS) +
                                         (route.encode.seconds >= BRIEF_SECONDS));

    double decoded = after_core(situation, decodes ? offer->decode_seconds : 0, route.decode);
    double ran = fmax(decoded, offer->lane_wait) + HANDOVER_SECONDS + route.run.seconds;
    route.finish = after_core(situation, ran, route.encode);
    if (situation->crowded)
        route.finish +=
            UNCACHED_SECONDS_PER_BYTE * fmin(copied_bytes(demand, offer, &route), CACHED_BYTES);
    return route;
}

double price_of_cores(int cores, int waiting, double feeding)
{
    double for_feeding = pow(feeding / cores / TELLING_FEEDING_SHARE, 3);
    return (double)waiting / cores + fmin(for_feeding, HIGHEST_FEEDING_PRICE);
}

static double cost_of(const struct situation *situation, struct route route)
{
    return route.finish + situation->core_price * route.on_cores;
}

static struct route better(const struct situation *situation, struct route a, struct route b)
{
    return a.device < 0 || cost_of(situation, b) < cost_of(situation, a) ? b : a;
}

bool schedule_on_host(const struct demand *demand, const struct situation *situation,
                      uint32_t candidates, struct route *route)
{
    bool has_choice = candidates != 1U << HOST_DEVICE;
    double modelled = demand->input_decode_seconds + demand->parts_decode_seconds +
                      demand->cpu_seconds * demand->shrink + demand->encode_seconds;
    if (!(candidates & 1U << HOST_DEVICE) || (has_choice && modelled > 2 * FEEDING_SECONDS))
        return false;
    *route = host_route(demand, situation);
    /* Model against model too, because a slow or busy machine feeds slowly: within reason. */
    double paced = route->finish - situation->core_wait;
    bool is_tiny = paced <= FEEDING_SECONDS * (modelled <= FEEDING_SECONDS ? 3 : 1);
    /* On a device it could pass a line of long jobs. */
    bool line_is_brief = situation->core_wait <= (1 + situation->core_price) * 2 * FEEDING_SECONDS;
    return !has_choice || (is_tiny && line_is_brief);
}

struct route schedule_route(const struct demand *demand, const struct situation *situation,
                            uint32_t candidates)
{
    struct route best = {.device = -1};
    for (int i = 0; i < situation->count; i++)
        if (candidates >> i & 1 && situation->offers[i].decode_seconds > 0)
            best = better(situation, best, device_route(demand, situation, i, true));
    /* The rest decode on the cores. When those are dear, small jobs would feel the pricing. */
    if (best.device >= 0 &&
        cost_of(situation, best) <= situation->core_price * demand->input_decode_seconds)
        return best;
    for (int i = 0; i < situation->count; i++) {
        const struct offer *offer = &situation->offers[i];
        if (!(candidates >> i & 1) || (demand->names_executor && offer->decode_seconds > 0))
            continue;
        best = better(situation, best,
                      i == HOST_DEVICE ? host_route(demand, situation)
                                       : device_route(demand, situation, i, false));
    }
    return best;
}
