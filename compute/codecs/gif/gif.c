/* Reading GIF, with giflib's calls for one record at a time. A still is one patch. */
#include <gif_lib.h>

#include "compute/codecs/animation/compose.h"
#include "compute/codecs/gif/format.h"
#include "compute/codecs/gif/write.h"
#include "compute/codecs/support.h"

#define BYTES_BETWEEN_CHECKS (64 * KIB)
#define MAX_COLORS_IN_TABLE 256
#define RUN_PIXELS 4096

struct reader {
    const struct codec_env *env;
    struct bytes rest;
    struct error *err;
    bool has_stopped; /* The error is set: the data has run out, or the time. */
    enum { AT_RECORDS, AT_BLOCK_LENGTH, AT_BLOCK_DATA } place; /* The last two are in a frame. */
    bool is_short;                                             /* The file has ended there. */
    GifFileType *gif;
    GraphicsControlBlock control; /* For the next frame. */
};

/* giflib takes no short block, though it may hold the last pixel. So its length is corrected. */
static uint8_t read_block_length(struct reader *reader)
{
    size_t claimed = reader->rest.size ? reader->rest.data[0] : 1;
    reader->rest = bytes_from(reader->rest, 1);
    reader->is_short |= claimed > reader->rest.size;
    size_t length = min_size(claimed, reader->rest.size);
    reader->place = length ? AT_BLOCK_DATA : AT_RECORDS;
    return (uint8_t)length;
}

/* The deadline is checked here, since a file may hold any number of codes that give no pixel. */
static int on_read(GifFileType *gif, GifByteType *to, int count)
{
    struct reader *reader = gif->UserData;
    size_t size = (size_t)count;
    if (reader->place == AT_BLOCK_LENGTH) {
        *to = read_block_length(reader);
        return 1;
    }
    if (reader->place == AT_BLOCK_DATA)
        reader->place = AT_BLOCK_LENGTH;
    if (size > reader->rest.size)
        reader->has_stopped = !fail_cut_off(reader->err, "GIF");
    else if (size >= reader->rest.size % BYTES_BETWEEN_CHECKS)
        reader->has_stopped = !deadline_check(reader->env->deadline, reader->err);
    if (reader->has_stopped)
        return 0;
    memcpy(to, reader->rest.data, size);
    reader->rest = bytes_from(reader->rest, size);
    return count;
}

/* Returns false. */
static bool explain_failure(const struct reader *reader, const char *why)
{
    if (reader->has_stopped)
        return false;
    return !reader->gif || reader->gif->Error == D_GIF_ERR_NOT_ENOUGH_MEM
               ? fail_no_memory(reader->err)
               : fail_damaged(reader->err, "GIF", why);
}

/* Reads the screen, and then goes to `at` unless that is 0. Close it whatever the result. */
static bool open_reader(struct reader *reader, const struct codec_env *env, struct bytes file,
                        size_t at, struct error *err)
{
    *reader = (struct reader){env, file, err, .control.TransparentColor = NO_TRANSPARENT_COLOR};
    int code;
    reader->gif = DGifOpen(reader, on_read, &code);
    if (at)
        reader->rest = bytes_from(file, at);
    return reader->gif || explain_failure(reader, "");
}

static void close_reader(const struct reader *reader)
{
    DGifCloseFile(reader->gif, NULL);
}

/* Each block begins with its length. */
static bool read_extension(struct reader *reader, int *plays)
{
    int kind;
    GifByteType *block;
    if (!DGifGetExtension(reader->gif, &kind, &block))
        return false;
    if (block && kind == GRAPHICS_EXT_FUNC_CODE && block[0] >= 4)
        DGifExtensionToGCB(4, block + 1, &reader->control);
    bool has_loop = block && kind == APPLICATION_EXT_FUNC_CODE &&
                    bytes_equal((struct bytes){block + 1, block[0]}, LITERAL(GIF_LOOP_APPLICATION));
    while (block) {
        if (!DGifGetExtensionNext(reader->gif, &block))
            return false;
        if (has_loop && block && block[0] >= 3 && block[1] == GIF_LOOP_BLOCK_ID) {
            int repeats = (int)load_le16(block + 2);
            *plays = repeats ? repeats + 1 : 0;
        }
    }
    return true;
}

/* Goes up to the next frame, past any stray bytes. False at the end, tidy or not. */
static bool seek_frame(struct reader *reader, bool is_first, int *plays)
{
    while (!reader->has_stopped) {
        GifRecordType type;
        if (!DGifGetRecordType(reader->gif, &type))
            continue;
        if (type == IMAGE_DESC_RECORD_TYPE)
            return true;
        if (type == EXTENSION_RECORD_TYPE ? !read_extension(reader, plays) : !is_first)
            return false;
    }
    return false;
}

static bool read_descriptor(struct reader *reader)
{
    GifFileType *gif = reader->gif;
    if (!DGifGetImageHeader(gif))
        return explain_failure(reader, "a frame has a wrong code size");
    reader->place = AT_BLOCK_LENGTH;
    return gif->SColorMap || gif->Image.ColorMap ||
           fail_damaged(reader->err, "GIF", "it has no palette");
}

/* For a frame that has been found before, from `at`. Close the reader whatever the result. */
static bool open_frame(struct reader *reader, const struct codec_env *env, struct bytes file,
                       size_t at, struct error *err)
{
    int plays;
    return open_reader(reader, env, file, at, err) && seek_frame(reader, true, &plays) &&
           read_descriptor(reader);
}

/* Of the frame that a file ends in. Only decoding can tell. */
static bool check_every_pixel(const struct codec_env *env, const struct patch_cursor *cursor,
                              struct rect rect, struct error *err)
{
    struct reader reader;
    GifPixelType run[RUN_PIXELS];
    int64_t left = (int64_t)rect.width * rect.height;
    bool ok = open_frame(&reader, env, cursor->file, cursor->at, err) &&
              (left <= env->max_pixels || fail_cut_off(err, "GIF"));
    for (; ok && left > 0; left -= RUN_PIXELS)
        ok = deadline_check(env->deadline, err) &&
             (DGifGetLine(reader.gif, run, (int)min_size((size_t)left, RUN_PIXELS)) ||
              (!reader.has_stopped && fail_cut_off(err, "GIF")));
    close_reader(&reader);
    return ok;
}

static bool read_patch(struct reader *reader, struct patch_cursor *cursor, struct patch *patch)
{
    const uint8_t *start = reader->rest.data;
    bool is_first = !cursor->at;
    cursor->plays = is_first ? 1 : cursor->plays;
    if (!seek_frame(reader, is_first, &cursor->plays))
        return !reader->has_stopped || (!is_first && reader->err->code == ERR_DAMAGED_IMAGE);
    if (!read_descriptor(reader))
        return false;
    GifByteType *block;
    do {
        if (!DGifGetCodeNext(reader->gif, &block))
            return false;
    } while (block);

    const GifImageDesc *frame = &reader->gif->Image;
    int mode = reader->control.DisposalMode;
    *patch = (struct patch){
        .data = {start, (size_t)(reader->rest.data - start)},
        .rect = make_rect(frame->Left, frame->Top, frame->Width, frame->Height),
        .seconds = (double)reader->control.DelayTime / GIF_TICKS_PER_SECOND,
        /* Browsers take 4 for 3, as an early text of the standard had it. */
        .disposal = mode == DISPOSE_BACKGROUND              ? DISPOSE_CLEAR
                    : mode == DISPOSE_PREVIOUS || mode == 4 ? DISPOSE_RESTORE
                                                            : DISPOSE_KEEP,
        .has_alpha = reader->control.TransparentColor != NO_TRANSPARENT_COLOR,
        .blends = true,
    };
    if (reader->is_short && !check_every_pixel(reader->env, cursor, patch->rect, reader->err))
        return false;
    cursor->at = cursor->file.size - reader->rest.size;
    return true;
}

static bool find_patch(const struct codec_env *env, struct patch_cursor *cursor,
                       struct patch *patch, struct error *err)
{
    struct reader reader;
    *patch = (struct patch){0};
    bool ok = open_reader(&reader, env, cursor->file, cursor->at, err) &&
              read_patch(&reader, cursor, patch);
    close_reader(&reader);
    return ok;
}

/* An index past a frame's own table has the screen's colour, and past that one black. */
static void read_colors(const struct reader *reader, uint8_t colors[][4])
{
    const ColorMapObject *own = reader->gif->Image.ColorMap, *shared = reader->gif->SColorMap;
    for (int i = 0; i < MAX_COLORS_IN_TABLE; i++) {
        const ColorMapObject *map = own && i < own->ColorCount ? own : shared;
        GifColorType color = map && i < map->ColorCount ? map->Colors[i] : (GifColorType){0};
        uint8_t alpha = i == reader->control.TransparentColor ? 0 : UINT8_MAX;
        memcpy(colors[i], (uint8_t[]){color.Red, color.Green, color.Blue, alpha}, 4);
    }
}

/* The indices are read into the row's start, and become colours from its end. */
static bool read_row(const struct reader *reader, uint8_t colors[][4], const struct image *image,
                     int y)
{
    uint8_t *row = image_at(image, 0, y);
    if (!deadline_check(reader->env->deadline, reader->err))
        return false;
    if (!DGifGetLine(reader->gif, row, image->shape.width))
        return explain_failure(reader, "a frame ends early or has a wrong code");
    for (ptrdiff_t x = image->shape.width - 1; x >= 0; x--) {
        if (image->shape.channels == 4)
            memcpy(row + 4 * x, colors[row[x]], 4);
        else
            memcpy(row + 3 * x, colors[row[x]], 3);
    }
    return true;
}

static bool read_rows(const struct reader *reader, const struct image *image)
{
    static const int first_rows[] = {0, 4, 2, 1}, row_steps[] = {8, 8, 4, 2};
    uint8_t colors[MAX_COLORS_IN_TABLE][4];
    read_colors(reader, colors);
    bool is_interlaced = reader->gif->Image.Interlace;
    for (int pass = 0; pass < (is_interlaced ? COUNT_OF(first_rows) : 1); pass++) {
        int step = is_interlaced ? row_steps[pass] : 1;
        for (int y = first_rows[pass]; y < image->shape.height; y += step)
            if (!read_row(reader, colors, image, y))
                return false;
    }
    return true;
}

static bool decode_patch(const struct codec_env *env, const struct patch_cursor *cursor,
                         const struct patch *patch, struct image *image, struct error *err)
{
    struct shape shape = {patch->rect.width, patch->rect.height, 3 + patch->has_alpha, SAMPLE_U8};
    struct reader reader;
    size_t at = (size_t)(patch->data.data - cursor->file.data);
    bool ok = open_frame(&reader, env, cursor->file, at, err) &&
              image_new(image, env->pool, shape, err) &&
              keep_image_if(read_rows(&reader, image), image);
    close_reader(&reader);
    return ok;
}

static const struct patch_format gif_patches = {find_patch, decode_patch, .pixel_ns = 6};

static bool gif_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("GIF87a")) || bytes_match(start, 0, LITERAL("GIF89a"));
}

/* The canvas is the screen, grown to hold the first frame. */
static bool describe_first_frame(const struct codec_env *env, const GifFileType *gif,
                                 const struct patch *first, struct image_header *header,
                                 struct error *err)
{
    struct rect frame = first->rect;
    if (rect_is_empty(frame))
        return fail_damaged(err, "GIF", "its first frame has no size");
    int width = max_int(gif->SWidth, frame.x + frame.width);
    int height = max_int(gif->SHeight, frame.y + frame.height);
    bool fills = frame.width == width && frame.height == height;
    header->is_indexed = true;
    header->decode_seconds = 1e-9 * gif_patches.pixel_ns * width * height;
    header->working_bytes = fills ? 0 : 4 * (size_t)frame.width * (size_t)frame.height;
    return image_header_set_shape(env, header, width, height, fills && !first->has_alpha ? 3 : 4,
                                  SAMPLE_U8, err);
}

static bool gif_read_header(const struct codec_env *env, struct file file,
                            struct image_header *header, struct error *err)
{
    struct reader reader;
    struct patch first = {0};
    bool ok = open_reader(&reader, env, file.bytes, 0, err) &&
              read_patch(&reader, &(struct patch_cursor){file.bytes}, &first) &&
              describe_first_frame(env, reader.gif, &first, header, err);
    close_reader(&reader);
    return ok && animation_survey(&gif_patches, env, file, header, err);
}

static bool gif_decode(const struct codec_env *env, struct file file,
                       const struct image_header *header, int eighths, struct image *image,
                       struct error *err)
{
    (void)eighths;
    return animation_decode(&gif_patches, env, file, header, image, err);
}

static struct frame_reader *gif_open_frames(const struct codec_env *env, struct file file,
                                            const struct image_header *header, struct error *err)
{
    (void)env;
    return animation_open(&gif_patches, file, header, err);
}

const struct codec codec_gif = {
    .name = "gif",
    .media_type = "image/gif",
    .sniff = gif_sniff,
    .read_header = gif_read_header,
    .decode = gif_decode,
    .open_frames = gif_open_frames,
    .encode = gif_encode,
    .open_animation = gif_open_animation,
    .types = TYPES_U8,
    .channels = 1u << 3 | 1u << 4,
    .is_srgb = true,
    .max_side = MAX_SIDE,
    .encode_cost = gif_encode_cost,
};
