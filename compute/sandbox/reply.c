#include "compute/sandbox/reply.h"

#include "compute/codecs/layer_stack.h"
#include "compute/codecs/support.h"

/* Bounds that no honest value nears, and that keep sums and conversions from overflowing. */
#define MOST_BYTES ((uint64_t)1 << 48)
#define MOST_PART_BYTES METADATA_MAX_BYTES /* No profile or list of tiles is larger either. */
#define MOST_SECONDS 1e9
#define MOST_RESOLUTION 1e12

/* False for NaN. */
static bool is_within(double value, double low, double high)
{
    return value >= low && value <= high;
}

bool reply_check(const struct worker_reply *reply, const struct codec *codec, size_t most_bytes,
                 struct error *err)
{
    bool ok = reply->status <= WORKER_WANTS_MEMORY && reply->warnings < 1u << WARNING_COUNT &&
              reply->wanted_bytes <= MOST_BYTES && is_within(reply->frame_seconds, 0, MOST_SECONDS);
    size_t left = reply->status == WORKER_DONE ? most_bytes : 0;
    for (int i = 0; ok && i < WORKER_PARTS; i++) {
        ok = reply->part_bytes[i] <= (i == WORKER_FILE ? left : min_size(left, MOST_PART_BYTES));
        left -= ok ? reply->part_bytes[i] : 0;
    }
    return ok || fail_nonsense(err, codec);
}

/* Other codes would have the engine retry the job or blame a device, so all become the client's. */
void reply_explain(const struct worker_reply *reply, const struct codec *codec, struct error *err)
{
    uint32_t code = reply->error_code;
    if (code == ERR_OVERLOADED) {
        set_error(err, ERR_TOO_LARGE,
                  "the %s codec needs more memory for this image than its size accounts for",
                  codec->name);
        return;
    }
    bool is_kept = code == ERR_BAD_REQUEST || code == ERR_BAD_PARAMETER || code == ERR_TOO_LARGE ||
                   code == ERR_UNSUPPORTED_FORMAT;
    set_error(err, is_kept ? (enum error_code)code : ERR_DAMAGED_IMAGE, "%.*s",
              (int)sizeof reply->detail - 1, reply->detail);
}

static bool is_sound(const struct worker_header *told, int most_channels)
{
    return is_within(told->channels, 1, most_channels) &&
           is_within(told->type, SAMPLE_U8, SAMPLE_F32) && is_within(told->orientation, 1, 8) &&
           told->frames >= 1 && told->plays >= 0 && told->working_bytes <= MOST_BYTES &&
           told->samples_offset <= MOST_BYTES && !(told->can_shrink && told->samples_offset) &&
           is_within(told->decode_seconds, 0, MOST_SECONDS) &&
           is_within(told->resolution_x, 0, MOST_RESOLUTION) &&
           is_within(told->resolution_y, 0, MOST_RESOLUTION) &&
           (told->resolution_x > 0) == (told->resolution_y > 0);
}

bool reply_to_header(const struct codec_env *env, const struct worker_reply *reply,
                     struct buffer *const parts[WORKER_PARTS], size_t file_bytes,
                     struct image_header *header, struct error *err)
{
    const struct worker_header *told = &reply->header;
    if (!is_sound(told, env->read.all_bands && header->codec->holds_bands ? MAX_CHANNELS : 4))
        return fail_nonsense(err, header->codec);
    header->orientation = told->orientation;
    header->working_bytes = told->working_bytes;
    header->decode_seconds = told->decode_seconds;
    header->can_shrink = told->can_shrink;
    header->is_indexed = told->is_indexed;
    header->is_lossless = told->is_lossless;
    header->holds_integers = told->holds_integers;
    header->warnings = reply->warnings;
    header->frames = told->frames;
    header->is_animation = told->is_animation;
    header->plays = told->plays;
    header->resolution =
        (struct resolution){told->resolution_x, told->resolution_y, told->has_relative_resolution};
    if (header->codec->may_be_bare)
        header->samples = (struct bare_samples){told->samples_offset, told->has_big_endian_samples};
    /* With tiles, a device may decode the file, which no other sandboxed format must come to. */
    if (header->codec->needs_worker)
        header->tiles = buffer_retain(parts[WORKER_TILES]);
    if (header->codec == &codec_ora && env->read.most_layers) {
        if (!packed_stack_is_sound(buffer_bytes(parts[WORKER_FILE]), env->read.most_layers))
            return fail_nonsense(err, header->codec);
        header->layers = buffer_retain(parts[WORKER_FILE]);
    }
    if (env->read.keeps_metadata)
        header->metadata =
            (struct metadata){buffer_retain(parts[WORKER_EXIF]), buffer_retain(parts[WORKER_XMP]),
                              buffer_retain(parts[WORKER_IPTC])};
    return image_header_set_shape(env, header, told->width, told->height, told->channels,
                                  (enum sample_type)told->type, err) &&
           (!header->samples.offset ||
            header->samples.offset + shape_bytes(header->shape) <= file_bytes ||
            fail_nonsense(err, header->codec)) &&
           image_header_set_profile(env, header, buffer_bytes(parts[WORKER_PROFILE]), err);
}
