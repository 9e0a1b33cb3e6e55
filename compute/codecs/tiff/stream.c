/* libtiff's access to a file in memory, and which of its complaints count. */
#include <stdio.h>

#include "compute/codecs/tiff/common.h"

static void note_failure(struct tiff_stream *stream, const char *why)
{
    if (stream->failed)
        return;
    stream->failed = true;
    if (stream->output)
        set_error(stream->err, ERR_INTERNAL, "writing TIFF: %s", why);
    else if (stream->is_short)
        (void)fail_cut_off(stream->err, "TIFF");
    else
        (void)fail_damaged(stream->err, "TIFF", why);
}

static bool is_from(const char *module, const char *name)
{
    return module && strncmp(module, name, strlen(name)) == 0;
}

/* libtiff goes on after a tag with a bad value, and so may we; returning 1 keeps it quiet. */
static int on_error(TIFF *tiff, void *context, const char *module, const char *format, va_list args)
{
    (void)tiff;
    char message[256];
    vsnprintf(message, sizeof message, format, args);
    if (!is_from(module, "_TIFFVSetField") && !is_from(module, "TIFFFetchNormalTag"))
        note_failure(context, message);
    return 1;
}

/* Some decoders only warn when their data runs out. */
static int on_warning(TIFF *tiff, void *context, const char *module, const char *format,
                      va_list args)
{
    (void)tiff;
    struct tiff_stream *stream = context;
    char message[256];
    vsnprintf(message, sizeof message, format, args);
    if ((is_from(module, "JPEGLib") && strcasestr(message, "premature end")) ||
        (is_from(module, "Fax") && strstr(message, "Premature EOF")))
        note_failure(stream, message);
    return 1;
}

static struct bytes contents(const struct tiff_stream *stream)
{
    return stream->output ? buffer_bytes(stream->output) : stream->input;
}

static tmsize_t on_read(thandle_t handle, void *to, tmsize_t size)
{
    struct tiff_stream *stream = handle;
    if (!stream->failed && !deadline_check(stream->deadline, stream->err))
        stream->failed = true;
    if (stream->failed)
        return 0;
    struct bytes part = bytes_from(contents(stream), stream->position);
    stream->is_short |= part.size < (size_t)size;
    part.size = min_size(part.size, (size_t)size);
    store_bytes(to, part);
    stream->position += part.size;
    return (tmsize_t)part.size;
}

static tmsize_t on_write(thandle_t handle, void *from, tmsize_t size)
{
    struct tiff_stream *stream = handle;
    size_t end = stream->position + (size_t)size;
    if (!stream->output || stream->failed)
        return -1;
    if (end > stream->output->capacity &&
        !buffer_reserve(&stream->output, end + end / 4, stream->err)) {
        stream->failed = true;
        return -1;
    }
    struct buffer *out = stream->output;
    if (stream->position > out->size) /* The gap would show an earlier job's bytes. */
        memset(out->data + out->size, 0, stream->position - out->size);
    memcpy(out->data + stream->position, from, (size_t)size);
    out->size = max_size(out->size, end);
    stream->position = end;
    return size;
}

static toff_t on_size(thandle_t handle)
{
    return contents(handle).size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence)
{
    struct tiff_stream *stream = handle;
    size_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? stream->position : on_size(stream);
    stream->position = base + offset;
    return stream->position;
}

static int on_close(thandle_t handle)
{
    (void)handle;
    return 0;
}

bool tiff_open(struct tiff_stream *stream, const char *mode)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return fail_no_memory(stream->err);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, stream);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, stream);
    stream->tiff = TIFFClientOpenExt("the file", mode, stream, on_read, on_write, on_seek, on_close,
                                     on_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return tiff_check(stream, stream->tiff != NULL);
}

void tiff_close(struct tiff_stream *stream)
{
    stream->failed = true; /* Whatever happens now must leave `err` alone. */
    if (stream->tiff)
        TIFFClose(stream->tiff);
    stream->tiff = NULL;
}

bool tiff_check(struct tiff_stream *stream, bool ok)
{
    if (!ok)
        note_failure(stream, "libtiff gave up on it");
    return !stream->failed;
}
