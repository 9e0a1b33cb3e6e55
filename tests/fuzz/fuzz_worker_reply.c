/* What a worker that has been taken over might send: a reply, and then its parts. */
#include <math.h>

#include "compute/sandbox/reply.h"
#include "tests/fuzz/decoding.h"

#define MAX_PIXELS 1000000
#define FILE_BYTES MIB

static void check_header(const struct codec_env *env, const struct worker_reply *reply,
                         const struct codec *codec, const uint8_t *data)
{
    struct error err;
    struct buffer *parts[WORKER_PARTS] = {0};
    for (int i = 0; i < WORKER_PARTS; data += reply->part_bytes[i++])
        if (reply->part_bytes[i])
            parts[i] = buffer_copy(env->pool, (struct bytes){data, reply->part_bytes[i]}, &err);
    struct image_header header = {codec};
    if (reply_to_header(env, reply, parts, FILE_BYTES, &header, &err)) {
        require(header.shape.width >= 1 && header.shape.height >= 1);
        require(shape_bytes(header.shape) >= 1 && shape_bytes(header.shape) <= 16L * MAX_PIXELS);
        require(header.orientation >= 1 && header.orientation <= 8 && header.frames >= 1);
        require(header.working_bytes < SIZE_MAX / 1024 && header.warnings < 1u << WARNING_COUNT);
        require(isfinite(header.decode_seconds + header.resolution.x + header.resolution.y));
        require(!header.can_shrink || !header.samples.offset);
        require(!header.samples.offset ||
                (header.samples.offset < FILE_BYTES &&
                 shape_bytes(header.shape) <= FILE_BYTES - header.samples.offset));
    } else {
        require(err.code == ERR_DAMAGED_IMAGE || err.code == ERR_TOO_LARGE);
    }
    image_header_release(&header);
    for (int i = 0; i < WORKER_PARTS; i++)
        buffer_release(parts[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct worker_reply reply;
    struct error err;
    if (size < sizeof reply)
        return 0;
    memcpy(&reply, data, sizeof reply);
    if (!reply_check(&reply, &codec_tiff, size - sizeof reply, &err))
        return 0;
    if (reply.status == WORKER_FAILED) {
        reply_explain(&reply, &codec_tiff, &err);
        require(err.code != ERR_NONE && err.code <= ERR_DAMAGED_IMAGE);
        require(strlen(err.detail) < sizeof err.detail);
    } else if (reply.status == WORKER_DONE) {
        struct codec_env env = {buffer_pool_new(0), .threads = 1, .max_pixels = MAX_PIXELS,
                                .read.keeps_metadata = size % 2};
        check_header(&env, &reply, size & 2 ? &codec_tiff : &codec_heif, data + sizeof reply);
        buffer_pool_free(env.pool);
    }
    return 0;
}
