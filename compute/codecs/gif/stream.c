#include "compute/codecs/gif/stream.h"

#include <gif_lib.h>

#include "compute/codecs/gif/format.h"
#include "compute/codecs/support.h"

#define FIRST_CAPACITY (16 * KIB)
#define COLOR_BITS 8
#define SCREEN_BYTES 13 /* Up to the screen's table. */
#define SCREEN_FLAGS_AT 10
#define TABLE_SIZE_MASK 7

static bool make_room(struct gif_stream *self, size_t size)
{
    struct buffer *buffer = self->buffer;
    if (buffer->size + size <= buffer->capacity)
        return true;
    /* The old buffer and the new one are both there for a moment. */
    size_t had = buffer->capacity;
    return holding_add(&self->holding, self->env->quota, had, self->err) &&
           quota_check(self->env->quota, had, self->err) &&
           buffer_reserve(&self->buffer, 2 * had, self->err);
}

/* giflib writes a block at a time, and overlooks some failures. */
static int on_write(GifFileType *gif, const GifByteType *bytes, int count)
{
    struct gif_stream *self = gif->UserData;
    size_t size = (size_t)count;
    self->has_failed = self->has_failed || !make_room(self, size);
    if (self->has_failed)
        return 0;
    memcpy(self->buffer->data + self->buffer->size, bytes, size);
    self->buffer->size += size;
    return count;
}

/* With valid arguments, giflib itself can only run out of memory. */
static bool check(const struct gif_stream *self, bool ok)
{
    return !self->has_failed && (ok || fail_no_memory(self->err));
}

/* `colors` starts zeroed, and has room for any palette. */
static ColorMapObject map_of_palette(const struct palette *palette, GifColorType *colors)
{
    for (int i = 0; i < palette->count; i++) {
        rgba color = palette->colors[i];
        colors[i] =
            (GifColorType){(GifByteType)rgba_channel(color, 0), (GifByteType)rgba_channel(color, 1),
                           (GifByteType)rgba_channel(color, 2)};
    }
    int bits = GifBitSize(palette->count);
    return (ColorMapObject){1 << bits, bits, .Colors = colors};
}

static bool put_loop(GifFileType *gif, int plays)
{
    int repeats = clamp_int(plays - 1, 0, UINT16_MAX);
    uint8_t block[] = {GIF_LOOP_BLOCK_ID, (uint8_t)repeats, (uint8_t)(repeats >> 8)};
    return EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) &&
           EGifPutExtensionBlock(gif, sizeof GIF_LOOP_APPLICATION - 1, GIF_LOOP_APPLICATION) &&
           EGifPutExtensionBlock(gif, sizeof block, block) && EGifPutExtensionTrailer(gif);
}

/* It leaves room for a whole table. */
static bool begin(struct gif_stream *self)
{
    self->buffer = buffer_new(self->env->pool, FIRST_CAPACITY, self->err);
    if (!self->buffer)
        return false;
    self->buffer->size = 0;
    int code;
    self->gif = EGifOpen(self, on_write, &code);
    if (!check(self, self->gif))
        return false;
    EGifSetGifVersion(self->gif, true);
    GifColorType colors[MAX_COLORS] = {0};
    ColorMapObject map = {MAX_COLORS, COLOR_BITS, .Colors = colors};
    bool repeats = self->is_animation && self->plays != 1;
    return check(self, EGifPutScreenDesc(self->gif, self->shape.width, self->shape.height,
                                         COLOR_BITS, 0, &map) &&
                           (!repeats || put_loop(self->gif, self->plays)));
}

static bool put_control(const struct gif_stream *self, const struct gif_patch *patch)
{
    if (!self->is_animation && !patch->is_transparent)
        return true;
    GraphicsControlBlock control = {
        .DisposalMode = patch->clears ? DISPOSE_BACKGROUND : DISPOSE_DO_NOT,
        .DelayTime = patch->ticks,
        .TransparentColor = patch->is_transparent ? 0 : NO_TRANSPARENT_COLOR,
    };
    GifByteType block[4];
    int size = (int)EGifGCBToExtension(&control, block);
    return EGifPutExtension(self->gif, GRAPHICS_EXT_FUNC_CODE, size, block);
}

/* Adds the colours to the screen's table if they fit. The first patch's keep their order. */
static bool share(struct palette *shared, const struct palette *palette)
{
    int count = shared->count;
    for (int i = 0; i < palette->count; i++)
        count += palette_find(shared, palette->colors[i]) < 0;
    for (int i = 0; count <= MAX_COLORS && i < palette->count; i++)
        palette_add(shared, palette->colors[i], MAX_COLORS);
    return count <= MAX_COLORS;
}

/* Sets `places` to where the patch's colours lie in the table that it is written with. */
static bool put_descriptor(struct gif_stream *self, const struct gif_patch *patch, uint8_t *places)
{
    const struct palette *own = patch->palette;
    bool is_shared = share(&self->shared, own);
    for (int i = 0; i < own->count; i++)
        places[i] = (uint8_t)(is_shared ? palette_find(&self->shared, own->colors[i]) : i);
    /* giflib takes the size of the codes from this. */
    self->gif->SColorMap->BitsPerPixel = GifBitSize(self->shared.count);
    /* It would leak the last patch's table if this one has none. */
    GifFreeMapObject(self->gif->Image.ColorMap);
    self->gif->Image.ColorMap = NULL;
    GifColorType colors[MAX_COLORS] = {0};
    ColorMapObject map = map_of_palette(own, colors);
    struct rect rect = patch->rect;
    return EGifPutImageDesc(self->gif, rect.x, rect.y, rect.width, rect.height, false,
                            is_shared ? NULL : &map);
}

static bool put_row(GifFileType *gif, uint8_t *row, int width, const uint8_t *places)
{
    for (int x = 0; x < width; x++)
        row[x] = places[row[x]];
    return EGifPutLine(gif, row, width);
}

bool gif_stream_add(struct gif_stream *stream, const struct codec_env *env,
                    const struct gif_patch *patch, struct error *err)
{
    stream->env = env;
    stream->err = err;
    uint8_t places[MAX_COLORS];
    bool ok = (stream->gif || begin(stream)) &&
              check(stream, put_control(stream, patch) && put_descriptor(stream, patch, places));
    for (int y = 0; ok && y < patch->rect.height; y++)
        ok = deadline_check(env->deadline, err) &&
             check(stream,
                   put_row(stream->gif, image_at(patch->indices, 0, y), patch->rect.width, places));
    return ok;
}

/* The file's start moves up by the room that the table does not need. */
static struct bytes fill_in_table(const struct gif_stream *self)
{
    GifColorType colors[MAX_COLORS] = {0};
    ColorMapObject map = map_of_palette(&self->shared, colors);
    size_t size = sizeof *colors * (size_t)map.ColorCount, spare = sizeof colors - size;
    uint8_t *start = memmove(self->buffer->data + spare, self->buffer->data, SCREEN_BYTES);
    start[SCREEN_FLAGS_AT] =
        (uint8_t)((start[SCREEN_FLAGS_AT] & ~TABLE_SIZE_MASK) | (map.BitsPerPixel - 1));
    memcpy(start + SCREEN_BYTES, colors, size);
    return bytes_from(buffer_bytes(self->buffer), spare);
}

bool gif_stream_finish(struct gif_stream *stream, const struct codec_env *env, struct file *file,
                       struct error *err)
{
    stream->env = env;
    stream->err = err;
    bool closed = EGifCloseFile(stream->gif, NULL);
    stream->gif = NULL;
    if (!check(stream, closed))
        return false;
    *file = (struct file){fill_in_table(stream), buffer_retain(stream->buffer)};
    return true;
}

void gif_stream_free(struct gif_stream *stream)
{
    /* Closing writes the trailer, and the last call's environment is gone. */
    stream->has_failed = true;
    EGifCloseFile(stream->gif, NULL);
    buffer_release(stream->buffer);
    holding_return(&stream->holding);
}
