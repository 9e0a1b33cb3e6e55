#include "compute/job/value_range.h"

#include "compute/codecs/support.h"
#include "compute/plan/build.h"

bool plan_value_range(struct plan *plan, const struct file_source *file, const struct codec *format,
                      float *limit, struct error *err)
{
    struct shape shape = plan_shape(plan);
    *limit = 0;
    if (!file || !plan->has_file_values || file->header.shape.type != SAMPLE_F32 ||
        format->types & 1U << SAMPLE_F32)
        return true;
    *limit = file->header.holds_integers ? UINT16_MAX : 1;
    struct point_call scale = {
        {POINT_RANGE, .type = SAMPLE_F32, .channels = shape.channels, .v = {0, 1.0f / UINT16_MAX}}};
    return !file->header.holds_integers ||
           plan_point(plan, &scale, 1, SAMPLE_U16, shape.channels, err);
}

struct search {
    const struct image *image;
    float limit;
    atomic_bool *found;
};

static bool search_row(const void *context, int y, struct error *err)
{
    (void)err;
    const struct search *search = context;
    const float *row = (const float *)image_at(search->image, 0, y), limit = search->limit;
    int count = search->image->shape.width * search->image->shape.channels, outside = 0;
    for (int i = 0; i < count; i++)
        outside |= (row[i] < 0) | (row[i] > limit);
    if (outside)
        atomic_store(search->found, true);
    return true;
}

bool find_clipped(const struct codec_env *env, struct file_source *file, float limit, bool *found,
                  struct error *err)
{
    atomic_bool any = false;
    struct image image = source_share(&file->source, shape_rect(file->source.shape));
    bool ok = !image.pixels || for_each_row(env, image.shape, search_row,
                                            &(struct search){&image, limit, &any}, err);
    image_release(&image);
    *found = any;
    return ok;
}
