#include "compute/codecs/stb.h"

#include <setjmp.h>

#include "compute/codecs/support.h"

#define MAX_ALLOCATIONS 4

struct fence {
    const struct codec_env *env;
    const char *format;
    struct bytes header, body; /* What is not read yet. */
    size_t unchecked_bytes;    /* Read since the last look at the deadline. */
    size_t budget;
    struct buffer *allocations[MAX_ALLOCATIONS];
    int allocation_count;
    jmp_buf escape;
    struct error *err;
};

/* stb_image passes its allocator no context. Set only during stb_decode(). */
static _Thread_local struct fence *current_fence;

static void *allocate(size_t size)
{
    struct fence *fence = current_fence;
    if (size > fence->budget || fence->allocation_count == MAX_ALLOCATIONS)
        return NULL;
    struct buffer *buffer = buffer_new(fence->env->pool, size, fence->err);
    if (!buffer)
        longjmp(fence->escape, 1);
    fence->budget -= size;
    fence->allocations[fence->allocation_count++] = buffer;
    return buffer->data;
}

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_BMP
#define STBI_ONLY_TGA
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_MALLOC(size) allocate(size)
#define STBI_REALLOC(memory, size) NULL
#define STBI_FREE(memory) (void)(memory) /* stb_decode() releases it. */
#include <stb/stb_image.h>

/* Takes up to `size` bytes off the front; `to` is NULL to skip them. */
static size_t take(struct bytes *from, char *to, size_t size)
{
    size = min_size(size, from->size);
    if (to)
        memcpy(to, from->data, size);
    *from = bytes_from(*from, size);
    return size;
}

static int on_read(void *context, char *to, int size)
{
    struct fence *fence = context;
    size_t count = take(&fence->header, to, (size_t)size);
    count += take(&fence->body, to + count, (size_t)size - count);
    if (count == 0) {
        (void)fail_cut_off(fence->err, fence->format);
        longjmp(fence->escape, 1);
    }
    fence->unchecked_bytes += count;
    if (fence->unchecked_bytes >= 64 * KIB) {
        fence->unchecked_bytes = 0;
        if (!deadline_check(fence->env->deadline, fence->err))
            longjmp(fence->escape, 1);
    }
    return (int)count;
}

static void on_skip(void *context, int size)
{
    struct fence *fence = context;
    take(&fence->body, NULL, (size_t)size - take(&fence->header, NULL, (size_t)size));
}

static int on_is_at_end(void *context)
{
    const struct fence *fence = context;
    return fence->header.size + fence->body.size == 0;
}

static bool load(struct fence *fence, struct shape shape, struct image *image)
{
    if (setjmp(fence->escape))
        return false;
    static const stbi_io_callbacks callbacks = {on_read, on_skip, on_is_at_end};
    int width, height;
    uint8_t *pixels =
        stbi_load_from_callbacks(&callbacks, fence, &width, &height, NULL, shape.channels);
    if (!pixels)
        return fail_damaged(fence->err, fence->format, stbi_failure_reason());
    for (int i = 0; i < fence->allocation_count; i++) {
        struct buffer *buffer = fence->allocations[i];
        if (buffer->data == pixels && width == shape.width && height == shape.height) {
            *image = (struct image){shape, pixels, shape_row_bytes(shape), buffer_retain(buffer)};
            return true;
        }
    }
    return fail(fence->err, ERR_INTERNAL, "%s: the decoder and the header disagree", fence->format);
}

bool stb_decode(const struct codec_env *env, const char *format, struct bytes header,
                struct bytes body, struct shape shape, struct image *image, struct error *err)
{
    struct fence fence = {
        env, format, header, body, .budget = shape_bytes(shape) + STB_WORKING_BYTES, .err = err,
    };
    current_fence = &fence;
    bool ok = load(&fence, shape, image);
    current_fence = NULL;
    for (int i = 0; i < fence.allocation_count; i++)
        buffer_release(fence.allocations[i]);
    return ok;
}
