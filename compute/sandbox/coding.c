#include "compute/sandbox/coding.h"

#include <stdlib.h>

#include "compute/codecs/array.h"
#include "compute/sandbox/call.h"
#include "compute/sandbox/memfd.h"
#include "compute/sandbox/reply.h"

/* What a header may take without asking, out of WORKER_SPARE_BYTES. */
#define FREE_HEADER_BYTES MIB
#define CLOSING_SECONDS 1.0
/* A smaller file is copied again for its pixels, which takes a millisecond and saves a descriptor.
 */
#define KEPT_FROM_BYTES (4 * MIB)
/* So much of each end of a file holds the tags, the profile and the metadata of most TIFFs. */
#define END_BYTES (128 * KIB)

/* Unless it is there already. */
static bool copy_file(const struct codec_env *env, struct bytes file, struct buffer **copy,
                      struct error *err)
{
    if (!*copy)
        *copy = memfd_for_input(env->pool, NULL, &file, 1, err);
    return *copy;
}

static void release_copy(struct buffer **copy)
{
    buffer_release(*copy);
    *copy = NULL;
}

static bool ask_for_header(struct sandbox_call *call, const struct codec_env *env,
                           const struct buffer *copy, struct error *err)
{
    struct worker_request request;
    call_prepare(call, env, WORKER_READ_HEADER, &request);
    request.granted_bytes = FREE_HEADER_BYTES;
    return call_exchange(call, env, &request, copy, NULL, err);
}

static bool has_only_samples_between_ends(const struct image_header *header, size_t file_bytes)
{
    size_t offset = header->samples.offset;
    return offset && offset <= END_BYTES &&
           offset + shape_bytes(header->shape) >= file_bytes - END_BYTES;
}

/* If the ends do not tell all, or the codec refuses them, it succeeds and changes nothing. */
static bool read_header_from_ends(struct codec_env env, struct bytes file,
                                  struct image_header *header, struct error *err)
{
    struct buffer *ends = memfd_for_ends(env.pool, file, END_BYTES, err);
    if (!ends)
        return false;
    env.warnings = NULL;
    size_t used = env.quota ? env.quota->used : 0;
    struct sandbox_call call = {env.sandbox, header->codec, file.size};
    struct image_header told = *header;
    bool has_samples = ask_for_header(&call, &env, ends, err) && call.reply.header.samples_offset;
    bool ok = has_samples ? reply_to_header(&env, &call.reply, call.parts, file.size, &told, err)
                          : call.child != NULL;
    call_finish(&call);
    memfd_discard(ends);
    if (ok && has_only_samples_between_ends(&told, file.size)) {
        *header = told;
        return true;
    }
    image_header_release(&told);
    if (env.quota)
        quota_return(env.quota, env.quota->used - used);
    return ok;
}

static bool read_header_from_copy(const struct codec_env *env, struct bytes file,
                                  struct buffer **copy, struct image_header *header,
                                  struct error *err)
{
    struct sandbox_call call = {env->sandbox, header->codec, file.size};
    bool ok = copy_file(env, file, copy, err) && ask_for_header(&call, env, *copy, err) &&
              reply_to_header(env, &call.reply, call.parts, file.size, header, err);
    bool is_kept = ok && file.size >= KEPT_FROM_BYTES && !header->samples.offset;
    ok = ok && (!is_kept || quota_take(env->quota, file.size, err));
    if (!ok || !is_kept)
        release_copy(copy);
    /* A worker keeps nothing between calls, so decoding reads the header again. */
    header->working_bytes += call.memory - buffer_bytes(*copy).size;
    call_finish(&call);
    return ok;
}

static bool read_header_in_worker(const struct codec_env *env, struct bytes file,
                                  struct buffer **copy, struct image_header *header,
                                  struct error *err)
{
    bool tries_ends = header->codec->may_be_bare && file.size >= 8 * END_BYTES;
    return quota_check(env->quota, file.size, err) &&
           (!tries_ends || read_header_from_ends(*env, file, header, err)) &&
           (header->samples.offset || read_header_from_copy(env, file, copy, header, err));
}

bool sandbox_read_header(const struct codec_env *env, struct file file, struct buffer **copy,
                         struct image_header *header, struct error *err)
{
    if (!codec_identify(env, file, header, err) ||
        !sandbox_check_reading(env->sandbox, header->codec, err))
        return false;
    bool ok = sandbox_reads(env->sandbox, header->codec)
                  ? read_header_in_worker(env, file.bytes, copy, header, err)
                  : header->codec->read_header(env, file, header, err);
    if (header->samples.offset)
        header->working_bytes = 0;
    return codec_keep_header_if(ok, file, header, err);
}

/*
 * The worker writes the pixels where they stay, and must not change them once they are checked. If
 * they are still lent, it need not be at fault: a new process has our descriptors for a moment.
 */
static struct buffer *keep_output(struct sandbox_call *call, const struct codec_env *env,
                                  struct buffer *output, struct error *err)
{
    if (memfd_reclaim(output))
        return buffer_retain(output);
    call->holds_output = true;
    return buffer_copy(env->pool, buffer_bytes(output), err);
}

static bool fetch_image(struct sandbox_call *call, const struct codec_env *env,
                        struct worker_request *request, const struct buffer *copy,
                        struct image *image, struct error *err)
{
    struct shape shape = request->shape;
    struct buffer *output = memfd_for_output(env->pool, shape_bytes(shape), err), *buffer = NULL;
    if (output && call_exchange(call, env, request, copy, output, err))
        buffer = keep_output(call, env, output, err);
    buffer_release(output);
    if (!buffer)
        return false;
    *image = (struct image){shape, buffer->data, shape_row_bytes(shape), buffer};
    return keep_image_if(check_finite(env, image, err), image);
}

bool sandbox_decode(const struct codec_env *env, struct file file, struct buffer **copy,
                    const struct image_header *header, int eighths, struct image *image,
                    struct error *err)
{
    if (header->samples.offset)
        return array_read_bare(env, file, header, image, err);
    if (!sandbox_reads(env->sandbox, header->codec))
        return header->codec->decode(env, file, header, eighths, image, err);
    struct shape shape = shape_at_scale(header->shape, eighths);
    struct sandbox_call call = {env->sandbox, header->codec,
                                buffer_bytes(*copy).size + header->working_bytes +
                                    shape_bytes(shape)};
    struct worker_request request;
    call_prepare(&call, env, WORKER_DECODE, &request);
    request.shape = shape;
    request.eighths = eighths;
    bool ok = copy_file(env, file.bytes, copy, err) &&
              fetch_image(&call, env, &request, *copy, image, err);
    release_copy(copy);
    call_finish(&call);
    return ok;
}

struct remote_reader {
    struct frame_reader reader;
    struct sandbox_call call;
    struct buffer_pool *pool;
    struct shape shape;
};

static bool next_frame(struct frame_reader *reader, const struct codec_env *env,
                       struct frame *frame, struct error *err)
{
    struct remote_reader *self = (struct remote_reader *)reader;
    struct worker_request request;
    call_prepare(&self->call, env, WORKER_NEXT_FRAME, &request);
    request.shape = self->shape;
    if (!fetch_image(&self->call, env, &request, NULL, &frame->image, err))
        return false;
    frame->seconds = self->call.reply.frame_seconds;
    return true;
}

static void close_frames(struct frame_reader *reader)
{
    struct remote_reader *self = (struct remote_reader *)reader;
    struct codec_env env = {self->pool, &(struct deadline){clock_now() + CLOSING_SECONDS}, 1};
    struct worker_request request;
    struct error ignored;
    call_prepare(&self->call, &env, WORKER_CLOSE_FRAMES, &request);
    if (self->call.child)
        (void)call_exchange(&self->call, &env, &request, NULL, NULL, &ignored);
    call_finish(&self->call);
    free(self);
}

struct frame_reader *sandbox_open_frames(const struct codec_env *env, struct file file,
                                         struct buffer **copy, const struct image_header *header,
                                         struct error *err)
{
    if (!sandbox_reads(env->sandbox, header->codec))
        return header->codec->open_frames(env, file, header, err);
    struct remote_reader *self = malloc(sizeof *self);
    if (!self) {
        (void)fail_no_memory(err);
        return NULL;
    }
    /* The worker has each frame twice: the reader's own, and the copy in the memfd. */
    size_t memory =
        buffer_bytes(*copy).size + header->working_bytes + 2 * shape_bytes(header->shape);
    *self = (struct remote_reader){{next_frame, close_frames},
                                   {env->sandbox, header->codec, memory},
                                   env->pool,
                                   header->shape};
    struct worker_request request;
    call_prepare(&self->call, env, WORKER_OPEN_FRAMES, &request);
    bool ok = copy_file(env, file.bytes, copy, err) &&
              call_exchange(&self->call, env, &request, *copy, NULL, err);
    release_copy(copy);
    if (ok)
        return &self->reader;
    call_finish(&self->call);
    free(self);
    return NULL;
}

static bool encode_in_worker(const struct codec_env *env, const struct codec *codec,
                             const struct image *image, const struct encode_options *options,
                             struct file *file, struct error *err)
{
    const struct bytes parts[WORKER_PARTS] = {
        [WORKER_PROFILE] = options->profile,
        [WORKER_EXIF] = buffer_bytes(options->metadata.exif),
        [WORKER_XMP] = buffer_bytes(options->metadata.xmp),
        [WORKER_IPTC] = buffer_bytes(options->metadata.iptc),
    };
    struct sandbox_call call = {env->sandbox, codec,
                                codec_encode_cost(codec, image->shape, options).bytes};
    struct worker_request request;
    call_prepare(&call, env, WORKER_ENCODE, &request);
    request.shape = image->shape;
    request.options = *options;
    request.options.profile = (struct bytes){0};
    request.options.metadata = (struct metadata){0};
    for (int i = 0; i < WORKER_PARTS; i++)
        request.part_bytes[i] = parts[i].size;
    struct buffer *input = memfd_for_input(env->pool, image, parts, WORKER_PARTS, err);
    if (!input)
        return false;
    bool ok = call_exchange(&call, env, &request, input, NULL, err);
    buffer_release(input);
    /* The file is sent under the format's media type, so it must at least begin like one. */
    struct buffer *written = call.parts[WORKER_FILE];
    ok = ok && ((written && codec->sniff(buffer_bytes(written))) || call_reject(&call, err));
    if (ok)
        *file = file_of_buffer(buffer_retain(written));
    call_finish(&call);
    return ok;
}

bool sandbox_encode(const struct codec_env *env, const struct codec *codec,
                    const struct image *image, const struct encode_options *options,
                    struct file *file, struct error *err)
{
    if (!codec->needs_worker)
        return codec->encode(env, image, options, file, err);
    return sandbox_check_writing(env->sandbox, codec, err) &&
           encode_in_worker(env, codec, image, options, file, err);
}
