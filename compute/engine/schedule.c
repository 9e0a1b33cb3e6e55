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
static bool is_second_view(const struct device_snapshot *snapshots, int count,
                           const struct device_info *info)
{
    for (int i = 0; i < count; i++)
        if (snapshots[i].ready && snapshots[i].info != info &&
            device_is_named(snapshots[i].info, "cuda") && *info->bus_id &&
            strcasecmp(snapshots[i].info->bus_id, info->bus_id) == 0)
            return true;
    return false;
}

uint32_t schedule_candidates(const struct device_snapshot *snapshots, int count,
                             const char *executor)
{
    uint32_t willing = 0, fitting = 0, prompt = 0;
    for (int i = 0; i < count; i++) {
        const struct device_snapshot *snapshot = &snapshots[i];
        if (!snapshot->ready || snapshot->excluded ||
            (executor && !device_is_named(snapshot->info, executor)))
            continue;
        willing |= 1U << i;
        if (!snapshot->stalled)
            prompt |= 1U << i;
        /* An OpenCL device that is the CPU would only take the cores from OpenMP. */
        if (i == HOST_DEVICE || (snapshot->info->is_gpu &&
                                 (executor || !is_second_view(snapshots, count, snapshot->info))))
            fitting |= 1U << i;
    }
    uint32_t candidates = prompt ? prompt : willing;
    return candidates & fitting ? candidates & fitting : candidates;
}

/* `place` tells devices and ways apart. Work within a factor of two in size counts as alike. */
static struct stage_cost make_leg(const struct situation *situation, enum leg_kind leg, int place,
                                  uint64_t kind, double modelled)
{
    if (modelled <= 0)
        return (struct stage_cost){0};
    uint64_t broad = hash_number(HASH_START, (uint64_t)place << 8 | leg << 1 | situation->crowded);
    struct calibration_key key = {broad,
                                  hash_number(hash_number(broad, kind), (uint64_t)ilogb(modelled))};
    return (struct stage_cost){
        calibration_predict(situation->calibration, key, modelled, situation->now), modelled, key};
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

/* Codecs differ in how they use threads, so the calibration learns each for every size of team. */
static struct stage_cost codec_leg(const struct situation *situation, enum leg_kind leg,
                                   uint64_t kind, double seconds)
{
    return make_leg(situation, leg, 0, hash_number(kind, (uint64_t)ilogb(situation->threads)),
                    seconds);
}

/* Work that ends sooner than its model has had more threads, which take no less of the cores. */
static double core_seconds(struct stage_cost leg)
{
    return fmax(leg.seconds, leg.modelled);
}

static double coding_on_cores(const struct placement *placement)
{
    return core_seconds(placement->decode) + core_seconds(placement->encode);
}

static struct placement host_placement(const struct workload *workload,
                                       const struct situation *situation)
{
    const struct speeds *speeds = &situation->snapshots[HOST_DEVICE].speeds;
    double run = workload->cpu_seconds * workload->shrink * speeds->compute;
    struct placement placement = {
        .device = HOST_DEVICE,
        .decode = codec_leg(situation, LEG_DECODE, workload->decode_kind,
                            workload->input_decode_seconds + workload->parts_decode_seconds),
        .run = make_leg(situation, LEG_RUN, HOST_DEVICE, workload->run_kind,
                        speeds->latency + on_threads(run, situation->threads)),
        .encode = codec_leg(situation, LEG_ENCODE, workload->encode_kind, workload->encode_seconds),
    };
    placement.finish = situation->core_wait + placement.decode.seconds + placement.run.seconds +
                       placement.encode.seconds;
    placement.on_cores = coding_on_cores(&placement) +
                         core_seconds(placement.run) * team_for(run, situation->threads);
    return placement;
}

static double copied_bytes(const struct workload *workload, const struct device_snapshot *snapshot,
                           const struct placement *placement)
{
    double spared = workload->input_bytes * (placement->device_decodes ? 1 : 1 - workload->shrink);
    return fmax(0, workload->source_bytes - spared - snapshot->resident_bytes) +
           (placement->device_encodes ? 0 : workload->result_bytes);
}

static double lane_seconds(const struct workload *workload, const struct device_snapshot *snapshot,
                           const struct placement *placement)
{
    double shrink = placement->device_decodes ? 1 : workload->shrink;
    double seconds = snapshot->speeds.latency + workload->launches * LAUNCH_SECONDS +
                     workload->gpu_seconds * shrink * snapshot->speeds.compute;
    if (placement->device_encodes)
        seconds += DEVICE_ENCODE_SECONDS + workload->result_bytes / DEVICE_ENCODE_BYTES_PER_SECOND *
                                               snapshot->speeds.compute;
    return seconds + copied_bytes(workload, snapshot, placement) / snapshot->speeds.bus;
}

/* When a stage on the CPU that may start at `ready` ends. A brief one waits for no core. */
static double after_core(const struct situation *situation, double ready, struct stage_cost leg)
{
    if (leg.seconds < BRIEF_SECONDS)
        return ready + leg.seconds;
    return fmax(ready, situation->core_wait) + HANDOVER_SECONDS + leg.seconds;
}

static struct placement device_placement(const struct workload *workload,
                                         const struct situation *situation, int device,
                                         bool decodes)
{
    const struct device_snapshot *snapshot = &situation->snapshots[device];
    /* Encoding there takes about as long as fetching the pixels would. */
    bool encodes = workload->device_may_encode && snapshot->encodes_jpeg;
    struct placement placement = {
        .device = device, .device_decodes = decodes, .device_encodes = encodes};
    placement.decode =
        codec_leg(situation, LEG_DECODE, workload->decode_kind + decodes,
                  workload->parts_decode_seconds + (decodes ? 0 : workload->input_decode_seconds));
    int place = device << 2 | decodes << 1 | encodes;
    placement.run = make_leg(situation, LEG_RUN, place, workload->run_kind,
                             lane_seconds(workload, snapshot, &placement));
    placement.encode = codec_leg(situation, LEG_ENCODE, workload->encode_kind,
                                 encodes ? 0 : workload->encode_seconds);
    /* Large jobs copy on the lane's thread, so they say nothing about small ones. */
    int size_class = (uint8_t)ilogb(placement.run.modelled);
    placement.launch = make_leg(situation, LEG_LAUNCH, device << 8 | size_class,
                                placement.run.key.narrow, FEEDING_SECONDS);
    placement.feeding =
        placement.launch.seconds + (decodes ? FEEDING_SECONDS_PER_BYTE * workload->file_bytes : 0);
    placement.on_cores = coding_on_cores(&placement) + placement.feeding +
                         HANDOVER_SECONDS * ((placement.decode.seconds >= BRIEF_SECONDS) +
                                             (placement.encode.seconds >= BRIEF_SECONDS));

    double decoded =
        after_core(situation, decodes ? snapshot->decode_seconds : 0, placement.decode);
    double ran = fmax(decoded, snapshot->lane_wait) + HANDOVER_SECONDS + placement.run.seconds;
    placement.finish = after_core(situation, ran, placement.encode);
    if (situation->crowded)
        placement.finish += UNCACHED_SECONDS_PER_BYTE *
                            fmin(copied_bytes(workload, snapshot, &placement), CACHED_BYTES);
    return placement;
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
static double price_among(const struct situation *situation, const struct placement *placements,
                          int count)
{
    struct load load = situation->load;
    for (const struct placement *placement = placements; placement < placements + count;
         placement++) {
        if (placement->device == HOST_DEVICE)
            continue;
        double rate = fmin(load.jobs / placement->finish,
                           situation->snapshots[placement->device].lanes / placement->run.seconds);
        load.feeding = fmax(load.feeding, rate * placement->feeding);
    }
    return price_of_cores(load);
}

static double cost_of(const struct placement *placement, double price)
{
    return placement->finish + price * placement->on_cores;
}

static const struct placement *cheapest(const struct placement *placements, int count, double price)
{
    const struct placement *best = placements;
    for (int i = 1; i < count; i++)
        best = cost_of(&placements[i], price) < cost_of(best, price) ? &placements[i] : best;
    return best;
}

/* Whether the cores are so dear that no placement which decodes there could be cheaper. */
static bool beats_any_on_cores(const struct workload *workload, const struct placement *placement,
                               double price)
{
    double on_host = workload->cpu_seconds * workload->shrink + workload->encode_seconds;
    double least = workload->input_decode_seconds + fmin(on_host, placement->launch.seconds);
    return cost_of(placement, price) <= price * least;
}

bool schedule_on_host(const struct workload *workload, const struct situation *situation,
                      uint32_t candidates, struct placement *placement)
{
    bool has_choice = candidates != 1U << HOST_DEVICE;
    double modelled = workload->input_decode_seconds + workload->parts_decode_seconds +
                      workload->cpu_seconds * workload->shrink + workload->encode_seconds;
    if (!(candidates & 1U << HOST_DEVICE) || (has_choice && modelled > 2 * FEEDING_SECONDS))
        return false;
    *placement = host_placement(workload, situation);
    /* Model against model too, because a slow or busy machine feeds slowly: within reason. */
    double paced = placement->finish - situation->core_wait;
    bool is_tiny = paced <= FEEDING_SECONDS * (modelled <= FEEDING_SECONDS ? 3 : 1);
    /* On a device it could pass a line of long jobs. */
    bool line_is_brief =
        situation->core_wait <= (1 + price_of_cores(situation->load)) * 2 * FEEDING_SECONDS;
    return !has_choice || (is_tiny && line_is_brief);
}

struct placement schedule_placement(const struct workload *workload,
                                    const struct situation *situation, uint32_t candidates)
{
    struct placement placements[2 * MAX_DEVICES];
    int count = 0;
    for (int i = 0; i < situation->count; i++)
        if (candidates >> i & 1 && situation->snapshots[i].decode_seconds > 0)
            placements[count++] = device_placement(workload, situation, i, true);
    /* Small jobs would feel the pricing of the rest. */
    if (count) {
        double price = price_among(situation, placements, count);
        const struct placement *best = cheapest(placements, count, price);
        if (beats_any_on_cores(workload, best, price))
            return *best;
    }
    for (int i = 0; i < situation->count; i++) {
        if (!(candidates >> i & 1) ||
            (workload->names_executor && situation->snapshots[i].decode_seconds > 0))
            continue;
        placements[count++] = i == HOST_DEVICE ? host_placement(workload, situation)
                                               : device_placement(workload, situation, i, false);
    }
    return *cheapest(placements, count, price_among(situation, placements, count));
}
