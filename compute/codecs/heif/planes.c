#include "compute/codecs/heif/planes.h"

#include <libde265/de265.h>
#include <stdlib.h>

#define VERSION_1_1 0x01010000
#define PLANE_ALIGNMENT 64 /* libde265's vector code also reads a little past a plane. */
/* Stands in the last eight luma samples until they are decoded. No picture has it by chance. */
#define UNDECODED LITERAL("\xe1\1\x37\0\xb5\3\x0c\2\x9a\0\xf4\1\x52\3\xc9\2")

static size_t plane_stride(const struct de265_image *frame, int plane, int width)
{
    size_t sample_size = de265_get_bits_per_pixel(frame, plane) > 8 ? 2 : 1;
    return round_up((size_t)width * sample_size, PLANE_ALIGNMENT);
}

/* Where in the luma plane the mark lies, and how long it is. */
static uint8_t *find_mark(const struct de265_image *frame, int width, int height, size_t *size)
{
    size_t sample_size = de265_get_bits_per_pixel(frame, 0) > 8 ? 2 : 1;
    *size = UNDECODED.size / 2 * sample_size;
    return (uint8_t *)de265_get_image_plane_user_data(frame, 0) +
           (size_t)(height - 1) * plane_stride(frame, 0, width) + (size_t)width * sample_size -
           *size;
}

/*
 * libde265 says nothing if the slices end before their frame does, and its own planes would then
 * show what an earlier picture left in memory. These are cleared, and marked at their end.
 */
static int new_planes(de265_decoder_context *decoder, struct de265_image_spec *spec,
                      struct de265_image *frame, void *unused)
{
    int chroma = (int)de265_get_chroma_format(frame), count = chroma == HEVC_GREY ? 1 : 3;
    size_t strides[3], starts[4] = {0}, mark_size;
    for (int i = 0; i < count; i++) {
        int rows = i && chroma == HEVC_420 ? divide_up(spec->height, 2) : spec->height;
        strides[i] = plane_stride(
            frame, i, i && chroma != HEVC_444 ? divide_up(spec->width, 2) : spec->width);
        starts[i + 1] = starts[i] + strides[i] * (size_t)rows + PLANE_ALIGNMENT;
    }
    uint8_t *memory = aligned_alloc(PLANE_ALIGNMENT, starts[count]);
    if (!memory)
        return 0;
    memset(memory, 0, starts[count]);
    for (int i = 0; i < count; i++)
        de265_set_image_plane(frame, i, memory + starts[i], (int)strides[i], memory);
    uint8_t *mark = find_mark(frame, spec->width, spec->height, &mark_size);
    memcpy(mark, UNDECODED.data, mark_size);
    return 1;
}

static void free_planes(de265_decoder_context *decoder, struct de265_image *frame, void *unused)
{
    free(de265_get_image_plane_user_data(frame, 0));
}

/*
 * A decoder's own allocator is not asked for frames that have a last filter to pass, so the
 * library's default is replaced. Later versions clear their planes, and may not let us write there.
 */
__attribute__((constructor)) static void replace_allocator(void)
{
    if (de265_get_version_number() < VERSION_1_1)
        *(struct de265_image_allocation *)de265_get_default_image_allocation_functions() =
            (struct de265_image_allocation){new_planes, free_planes};
}

bool heif_frame_is_whole(const struct de265_image *frame, const struct hevc_format *format)
{
    if (!de265_get_image_plane_user_data(frame, 0))
        return true;
    size_t size;
    const uint8_t *mark = find_mark(frame, format->width, format->height, &size);
    return memcmp(mark, UNDECODED.data, size) != 0;
}
