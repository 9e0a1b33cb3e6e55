#include "worker/requests.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compute/codecs/support.h"
#include "compute/sandbox/memfd.h"
#include "worker/codec_list.h"

/* One request, and the reply that is being made. */
struct turn {
    struct worker_request request;
    struct buffer *input, *output; /* The memfds. */
    const struct codec *codec;
    struct codec_env env;
    atomic_uint warnings;
    struct worker_reply reply;
    struct file parts[WORKER_PARTS];
};

/* An animation that is being read, over several requests. */
struct open_animation {
    struct buffer *file;
    struct image_header header;
    struct frame_reader *reader;
};

void send_to_daemon(const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(WORKER_SOCKET, (const char *)data + done, size - done);
        if (count < 0)
            _exit(EXIT_FAILURE);
        done += (size_t)count;
    }
}

/* The daemon ends a worker that it does not grant the memory. */
static bool ask_for_memory(struct quota *quota, size_t total, struct error *err)
{
    struct worker_reply reply = {.status = WORKER_WANTS_MEMORY,
                                 .wanted_bytes = round_up(total, MIB)};
    send_to_daemon(&reply, sizeof reply);
    quota->granted = reply.wanted_bytes;
    return read(WORKER_SOCKET, &(char){0}, 1) == 1 || fail_no_memory(err);
}

static bool read_header(struct turn *turn, struct image_header *header, struct error *err)
{
    *header = (struct image_header){codecs[turn->request.format], .orientation = 1, .frames = 1};
    return turn->codec->read_header(&turn->env, file_of_buffer(turn->input), header, err);
}

static bool describe(struct turn *turn, struct error *err)
{
    struct quota quota = {.granted = turn->request.granted_bytes, .extend = ask_for_memory};
    struct image_header header;
    turn->env.quota = &quota;
    bool ok = read_header(turn, &header, err);
    turn->env.quota = NULL;
    turn->warnings |= header.warnings;
    turn->reply.header = (struct worker_header){
        .width = header.shape.width,
        .height = header.shape.height,
        .channels = header.shape.channels,
        .type = header.shape.type,
        .orientation = header.orientation,
        .frames = header.frames,
        .plays = header.plays,
        .can_shrink = header.can_shrink,
        .is_indexed = header.is_indexed,
        .is_lossless = header.is_lossless,
        .is_animation = header.is_animation,
        .holds_integers = header.holds_integers,
        .has_relative_resolution = header.resolution.is_relative,
        .has_big_endian_samples = header.samples.is_big_endian,
        .working_bytes = header.working_bytes,
        .samples_offset = header.samples.offset,
        .decode_seconds = header.decode_seconds,
        .resolution_x = header.resolution.x,
        .resolution_y = header.resolution.y,
    };
    struct buffer *const parts[WORKER_PARTS] = {
        [WORKER_PROFILE] = header.profile,  [WORKER_EXIF] = header.metadata.exif,
        [WORKER_XMP] = header.metadata.xmp, [WORKER_IPTC] = header.metadata.iptc,
        [WORKER_TILES] = header.tiles,      [WORKER_FILE] = header.layers,
    };
    for (int i = 0; ok && i < WORKER_PARTS; i++)
        turn->parts[i] = file_of_buffer(buffer_retain(parts[i]));
    image_header_release(&header);
    return ok;
}

/* Releases the image, having copied it to the output unless it was made there. */
static bool deliver(struct turn *turn, struct image *image, struct error *err)
{
    uint8_t *to = turn->output->data;
    bool ok = shape_equal(image->shape, turn->request.shape) ||
              fail_damaged(err, codecs[turn->request.format]->name,
                           "its pixels are not those that its header describes");
    if (ok && image->buffer != turn->output)
        ok = pack_rows(&turn->env, image, to, err);
    image_release(image);
    return ok;
}

static bool decode(struct turn *turn, struct error *err)
{
    struct image_header header;
    struct image image = {0};
    bool ok = read_header(turn, &header, err);
    buffer_pool_offer(turn->env.pool, turn->output);
    ok = ok && turn->codec->decode(&turn->env, file_of_buffer(turn->input), &header,
                                   turn->request.eighths, &image, err);
    buffer_pool_offer(turn->env.pool, NULL);
    image_header_release(&header);
    return ok && deliver(turn, &image, err);
}

static void close_frames(struct open_animation *animation)
{
    if (animation->reader)
        animation->reader->close(animation->reader);
    image_header_release(&animation->header);
    buffer_release(animation->file);
    *animation = (struct open_animation){0};
}

static bool open_frames(struct turn *turn, struct open_animation *animation, struct error *err)
{
    animation->file = buffer_retain(turn->input);
    if (read_header(turn, &animation->header, err))
        animation->reader = turn->codec->open_frames(&turn->env, file_of_buffer(animation->file),
                                                     &animation->header, err);
    if (!animation->reader)
        close_frames(animation);
    return animation->reader;
}

/* A reader may keep the frame that it gives, so it is not offered the output. */
static bool next_frame(struct turn *turn, struct frame_reader *reader, struct error *err)
{
    struct frame frame = {0};
    if (!reader->next(reader, &turn->env, &frame, err))
        return false;
    turn->reply.frame_seconds = frame.seconds;
    return deliver(turn, &frame.image, err);
}

static bool encode(struct turn *turn, struct error *err)
{
    struct shape shape = turn->request.shape;
    struct image image = {shape, turn->input->data, shape_row_bytes(shape), turn->input};
    struct buffer *parts[WORKER_PARTS] = {0};
    const uint8_t *at = image.pixels + shape_bytes(shape);
    bool ok = true;
    for (int i = 0; ok && i < WORKER_PARTS; i++) {
        size_t size = turn->request.part_bytes[i];
        parts[i] = size ? buffer_copy(turn->env.pool, (struct bytes){at, size}, err) : NULL;
        ok = parts[i] || !size;
        at += size;
    }
    struct encode_options options = turn->request.options;
    options.profile = buffer_bytes(parts[WORKER_PROFILE]);
    options.metadata = (struct metadata){parts[WORKER_EXIF], parts[WORKER_XMP], parts[WORKER_IPTC]};
    ok = ok && turn->codec->encode(&turn->env, &image, &options, &turn->parts[WORKER_FILE], err);
    for (int i = 0; i < WORKER_PARTS; i++)
        buffer_release(parts[i]);
    return ok;
}

static bool perform(struct turn *turn, struct open_animation *animation, struct error *err)
{
    switch (turn->request.task) {
    case WORKER_READ_HEADER:
        return describe(turn, err);
    case WORKER_DECODE:
        return decode(turn, err);
    case WORKER_OPEN_FRAMES:
        return open_frames(turn, animation, err);
    case WORKER_NEXT_FRAME:
        return animation->reader ? next_frame(turn, animation->reader, err)
                                 : fail(err, ERR_INTERNAL, "no animation is open");
    case WORKER_CLOSE_FRAMES:
        close_frames(animation);
        return true;
    default:
        return encode(turn, err);
    }
}

static bool receive(struct worker_request *request, int fds[static 2])
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){request, sizeof *request},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    if (recvmsg(WORKER_SOCKET, &message, MSG_WAITALL) != sizeof *request)
        return false;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights)
        memcpy(fds, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    return true;
}

static bool map_memfds(struct turn *turn, const int *fds, struct error *err)
{
    size_t input = turn->request.input_bytes, output = turn->request.output_bytes;
    if (input)
        turn->input = memfd_map(turn->env.pool, *fds++, input, false, err);
    if (output)
        turn->output = memfd_map(turn->env.pool, *fds, output, true, err);
    return (turn->input || !input) && (turn->output || !output);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.arena + heap.hblkhd;
}

/* What stays in the heap comes out of the next job's spare memory. */
static bool is_spent(size_t first_heap_bytes)
{
    size_t most = first_heap_bytes + WORKER_SPARE_BYTES / 2;
    if (heap_bytes() > most)
        malloc_trim(0);
    return heap_bytes() > most;
}

static void reply(struct turn *turn, bool ok, const struct error *err)
{
    turn->reply.status = ok ? WORKER_DONE : WORKER_FAILED;
    turn->reply.warnings = turn->warnings;
    if (!ok) {
        turn->reply.error_code = err->code;
        memcpy(turn->reply.detail, err->detail, strlen(err->detail));
    }
    for (int i = 0; ok && i < WORKER_PARTS; i++)
        turn->reply.part_bytes[i] = turn->parts[i].bytes.size;
    send_to_daemon(&turn->reply, sizeof turn->reply);
    for (int i = 0; i < WORKER_PARTS; i++) {
        send_to_daemon(turn->parts[i].bytes.data, turn->reply.part_bytes[i]);
        buffer_release(turn->parts[i].buffer);
    }
}

void serve_requests(struct buffer_pool *pool)
{
    struct open_animation animation = {0};
    size_t first_heap_bytes = heap_bytes();
    for (;;) {
        struct turn turn = {0};
        int fds[] = {-1, -1};
        if (!receive(&turn.request, fds))
            return;
        turn.codec = worker_codec(codecs[turn.request.format]);
        turn.env = (struct codec_env){.pool = pool,
                                      .threads = turn.request.threads,
                                      .max_pixels = turn.request.max_pixels,
                                      .read = turn.request.read,
                                      .warnings = &turn.warnings};
        struct error err = {0};
        bool ok = map_memfds(&turn, fds, &err) && perform(&turn, &animation, &err);
        /* The daemon accepts the pixels only once they are no longer mapped here. */
        buffer_release(turn.output);
        buffer_release(turn.input);
        for (int i = 0; i < COUNT_OF(fds) && fds[i] >= 0; i++)
            close(fds[i]);
        turn.reply.is_spent = !animation.reader && is_spent(first_heap_bytes);
        reply(&turn, ok, &err);
        /* So that one job's pixels are not there for the next to show. */
        if (!animation.reader)
            buffer_pool_trim(pool, 0);
    }
}
