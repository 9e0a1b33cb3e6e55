#include "compute/engine/schedule.h"

#include <math.h>
#include <strings.h>

#include "compute/base/hash.h"
#include "compute/engine/engine.h"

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
#define TELLING_FEEDING_SHARE 0.08
/* Jobs for each core. With few, a job's own time sets the rate; with many, the cores' time does. */
#define FEW_JOBS 1.5
#define MANY_JOBS 3.0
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

/* Work that ends sooner than its model has had more threads, which take no less of the cores. */
static double core_seconds(struct leg leg)
{
    return fmax(leg.seconds, leg.modelled);
}

static double coding_on_cores(const struct route *route)
{
    return core_seconds(route->decode) + core_seconds(route->encode);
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
        coding_on_cores(&route) + core_seconds(route.run) * team_for(run, situation->threads);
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

static double price_of_cores(struct load load)
{
    if (!load.cores)
        return 0;
    double crowding = fmin(fdim(load.jobs / load.cores, FEW_JOBS) / (MANY_JOBS - FEW_JOBS), 1);
    double for_feeding = pow(crowding * load.feeding / load.cores / TELLING_FEEDING_SHARE, 3);
    return (double)load.waiting / load.cores + fmin(for_feeding, HIGHEST_FEEDING_PRICE);
}

/*
 * Jobs that fill the cores slow a GPU down, which would keep them there. So the feeding counts as
 * what it would be if all jobs took the GPU.
 */
static double price_among(const struct situation *situation, const struct route *routes, int count)
{
    struct load load = situation->load;
    for (const struct route *route = routes; route < routes + count; route++) {
        if (route->device == HOST_DEVICE)
            continue;
        double rate = fmin(load.jobs / route->finish,
                           situation->offers[route->device].lanes / route->run.seconds);
        load.feeding = fmax(load.feeding, rate * route->feeding);
    }
    return price_of_cores(load);
}

static double cost_of(const struct route *route, double price)
{
    return route->finish + price * route->on_cores;
}

static const struct route *cheapest(const struct route *routes, int count, double price)
{
    const struct route *best = routes;
    for (int i = 1; i < count; i++)
        best = cost_of(&routes[i], price) < cost_of(best, price) ? &routes[i] : best;
    return best;
}

/* Whether the cores are so dear that no route which decodes there could be cheaper. */
static bool beats_any_on_cores(const struct demand *demand, const struct route *route, double price)
{
    double on_host = demand->cpu_seconds * demand->shrink + demand->encode_seconds;
    double least = demand->input_decode_seconds + fmin(on_host, route->launch.seconds);
    return cost_of(route, price) <= price * least;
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
    bool line_is_brief =
        situation->core_wait <= (1 + price_of_cores(situation->load)) * 2 * FEEDING_SECONDS;
    return !has_choice || (is_tiny && line_is_brief);
}

struct route schedule_route(const struct demand *demand, const struct situation *situation,
                            uint32_t candidates)
{
    struct route routes[2 * MAX_DEVICES];
    int count = 0;
    for (int i = 0; i < situation->count; i++)
        if (candidates >> i & 1 && situation->offers[i].decode_seconds > 0)
            routes[count++] = device_route(demand, situation, i, true);
    /* Small jobs would feel the pricing of the rest. */
    if (count) {
        double price = price_among(situation, routes, count);
        const struct route *best = cheapest(routes, count, price);
        if (beats_any_on_cores(demand, best, price))
            return *best;
    }
    for (int i = 0; i < situation->count; i++) {
        if (!(candidates >> i & 1) ||
            (demand->names_executor && situation->offers[i].decode_seconds > 0))
            continue;
        routes[count++] = i == HOST_DEVICE ? host_route(demand, situation)
                                           : device_route(demand, situation, i, false);
    }
    return *cheapest(routes, count, price_among(situation, routes, count));
}
