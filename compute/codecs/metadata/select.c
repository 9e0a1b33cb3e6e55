#include "compute/codecs/metadata/select.h"

#include "compute/codecs/metadata/exif_writing.h"
#include "compute/codecs/metadata/iptc.h"
#include "compute/codecs/metadata/xmp.h"
#include "compute/codecs/support.h"

#define USUAL_RESOLUTION 72 /* What readers take where EXIF gives none. */

struct selection {
    const struct codec_env *env;
    const struct metadata *input;
    const struct metadata_target *target;
};

/* Each sets *block, to NULL if it has nothing to say. */
typedef bool selector(const struct selection *self, enum metadata_choice choice,
                      struct buffer **block, struct error *err);

/* A format with no place for the resolution has it in EXIF. */
static struct resolution resolution_for_exif(const struct metadata_target *target)
{
    struct resolution resolution = target->resolution;
    bool is_usual = resolution.x == USUAL_RESOLUTION && resolution.y == USUAL_RESOLUTION;
    return target->format->holds_resolution || is_usual ? (struct resolution){0} : resolution;
}

static bool select_exif(const struct selection *self, enum metadata_choice choice,
                        struct buffer **block, struct error *err)
{
    static const enum exif_part parts[] = {[METADATA_NONE] = EXIF_NOTHING,
                                           [METADATA_COPYRIGHT] = EXIF_CREDITS,
                                           [METADATA_ALL] = EXIF_DESCRIPTION};
    const struct metadata_target *target = self->target;
    struct resolution resolution = resolution_for_exif(target);
    struct ifd ifd = ifd_first(buffer_bytes(self->input->exif));
    if (choice == METADATA_NONE && resolution.x == 0)
        return true;
    bool lacks_resolution = resolution.x > 0 && ifd_number(ifd, TAG_X_RESOLUTION) == 0;
    if (choice == METADATA_ALL && ifd.count && !lacks_resolution) {
        *block = buffer_copy(self->env->pool, ifd.file, err);
        if (!*block)
            return false;
    } else if (!exif_extract(ifd, parts[choice], resolution, self->env->pool, block, err)) {
        return false;
    }
    if (*block)
        exif_update(*block, target->shape, target->resolution, target->is_srgb);
    return true;
}

/* Where IPTC has no place, XMP takes over its credits. */
static bool select_xmp(const struct selection *self, enum metadata_choice choice,
                       struct buffer **block, struct error *err)
{
    if (choice == METADATA_NONE)
        return true;
    struct bytes iptc = buffer_bytes(self->target->format->holds_iptc ? NULL : self->input->iptc);
    struct xmp_credits others = {iptc_find(iptc, IPTC_BYLINE), iptc_find(iptc, IPTC_COPYRIGHT)};
    return xmp_filter(self->env, buffer_bytes(self->input->xmp), choice == METADATA_COPYRIGHT,
                      others, block, err);
}

static bool select_iptc(const struct selection *self, enum metadata_choice choice,
                        struct buffer **block, struct error *err)
{
    return choice == METADATA_NONE || !self->target->format->holds_iptc ||
           iptc_filter(buffer_bytes(self->input->iptc), choice == METADATA_COPYRIGHT,
                       self->env->pool, block, err);
}

static bool select_what_fits(const struct selection *self, selector *select,
                             enum metadata_choice choice, struct buffer **block, struct error *err)
{
    size_t limit = self->target->format->max_metadata_bytes;
    for (; select(self, choice, block, err); choice--) {
        size_t size = buffer_bytes(*block).size;
        /* This copy, and one in the file that may be in hexadecimal. */
        if (!limit || size <= limit || choice == METADATA_NONE)
            return quota_take(self->env->quota, 3 * size, err);
        codec_warn(self->env, WARNING_OPTION_IGNORED);
        buffer_release(*block);
        *block = NULL;
    }
    return false;
}

bool metadata_select(const struct codec_env *env, const struct metadata *input,
                     enum metadata_choice choice, const struct metadata_target *target,
                     struct metadata *chosen, struct error *err)
{
    struct selection self = {env, input, target};
    *chosen = (struct metadata){0};
    /* The formats that have a place for a profile have one for EXIF and XMP too. */
    return !target->format->holds_profile ||
           (select_what_fits(&self, select_exif, choice, &chosen->exif, err) &&
            select_what_fits(&self, select_xmp, choice, &chosen->xmp, err) &&
            select_what_fits(&self, select_iptc, choice, &chosen->iptc, err));
}
