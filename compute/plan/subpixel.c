#include "compute/plan/subpixel.h"

#include "compute/plan/run.h"
#include "kernels/host/kernels.h"
#include "kernels/maths/subpixel.h"

/* Peaks to a row of the kernel's result. Whole rows keep its table aligned. */
#define ROW_PEAKS 64
#define MAX_PEAKS_AT_ONCE (1024 * ROW_PEAKS)

struct place {
    double x, y;
};

/* The corners so far, in a hash table by their cell of 2 x 2 pixels, with linear probing. */
struct kept {
    struct peak *peaks;
    int count;
    u32 *slots; /* An index plus 1, or 0. At least half are free. */
    int slot_bits;
};

static struct place place_of(struct peak peak)
{
    return (struct place){(peak.position & 0xffff) + (double)peak.offset_x,
                          (peak.position >> 16) + (double)peak.offset_y};
}

/* The first slot to look in. A place may lie up to 2 pixels before the picture. */
static u32 slot_of(const struct kept *kept, double x, double y)
{
    u64 cell = (u64)(int)(y / 2 + 1) << 16 | (u64)(int)(x / 2 + 1);
    return (u32)(cell * UINT64_C(0x9e3779b97f4a7c15) >> (64 - kept->slot_bits));
}

static u32 next_slot(const struct kept *kept, u32 slot)
{
    return (slot + 1) & ((1u << kept->slot_bits) - 1);
}

static bool has_one_within_a_pixel(const struct kept *kept, struct place place)
{
    for (int i = 0; i < 4; i++) {
        u32 slot = slot_of(kept, place.x + (i & 1 ? 1 : -1), place.y + (i & 2 ? 1 : -1));
        for (; kept->slots[slot]; slot = next_slot(kept, slot)) {
            struct place other = place_of(kept->peaks[kept->slots[slot] - 1]);
            double dx = other.x - place.x, dy = other.y - place.y;
            if (dx * dx + dy * dy <= 1)
                return true;
        }
    }
    return false;
}

static void keep_unless_merged(struct kept *kept, struct peak peak)
{
    struct place place = place_of(peak);
    if (has_one_within_a_pixel(kept, place))
        return;
    u32 slot = slot_of(kept, place.x, place.y);
    while (kept->slots[slot])
        slot = next_slot(kept, slot);
    kept->peaks[kept->count++] = peak;
    kept->slots[slot] = (u32)kept->count;
}

static bool find_offsets(struct plan *plan, struct peak *peaks, struct subpixel_args args,
                         struct error *err)
{
    struct shape shape = {min_int(args.count, ROW_PEAKS), divide_up(args.count, ROW_PEAKS), 2,
                          SAMPLE_F32};
    struct step step = {shape, .kernel = &kernel_subpixel, .inputs = {plan->current.step},
                        .args = &args, .table = {(const u8 *)peaks, sizeof *peaks * args.count}};
    const struct step *added = plan_add_step(plan, step, err);
    struct image offsets;
    if (!added || !plan_read(plan, added, shape_rect(shape), &offsets, err))
        return false;
    for (int i = 0; i < args.count; i++) {
        const float *offset = (const float *)image_at(&offsets, i % ROW_PEAKS, i / ROW_PEAKS);
        peaks[i].offset_x = offset[0];
        peaks[i].offset_y = offset[1];
    }
    image_release(&offsets);
    return true;
}

/* Each run takes as many peaks as all before it, so that few are needed however many merge. */
static bool keep_strongest(struct plan *plan, struct kept *kept, int candidates, int wanted,
                           int margin, struct error *err)
{
    for (int done = 0; done < candidates && kept->count < wanted;) {
        int most = (int)round_up((size_t)max_int(done, wanted + wanted / 4), ROW_PEAKS);
        int count = min_int(candidates - done, min_int(most, MAX_PEAKS_AT_ONCE));
        if (!find_offsets(plan, kept->peaks + done, (struct subpixel_args){count, margin}, err))
            return false;
        for (int end = done + count; done < end && kept->count < wanted; done++)
            keep_unless_merged(kept, kept->peaks[done]);
    }
    return true;
}

bool plan_refine_corners(struct plan *plan, struct corners *corners, struct peak *peaks, int limit,
                         int margin, struct error *err)
{
    /* One more shows whether the list is cut short. */
    int wanted = min_int(corners->count, limit + 1);
    struct kept kept = {peaks, .slot_bits = 1};
    while (1 << kept.slot_bits < 2 * wanted)
        kept.slot_bits++;
    size_t table_bytes = sizeof *kept.slots << kept.slot_bits;
    size_t held_bytes = table_bytes + sizeof *peaks * corners->count;
    if (!plan_charge(plan, held_bytes, err))
        return false;
    struct buffer *table = buffer_new(plan->env.pool, table_bytes, err);
    kept.slots = table ? memset(table->data, 0, table_bytes) : NULL;
    bool ok = table && keep_strongest(plan, &kept, corners->count, wanted, margin, err);
    buffer_release(table);
    plan_refund(plan, held_bytes);
    corners->truncated = kept.count > limit;
    corners->count = min_int(kept.count, limit);
    return ok;
}
