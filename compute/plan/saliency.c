#include "compute/plan/saliency.h"

#include "kernels/maths/pixel.h"

/* Beside the strongest possible edge, which counts as 1. */
#define SKIN_WEIGHT 0.5f
#define SATURATION_WEIGHT 1.5f

struct map {
    int width, height;
    float at[SALIENCY_SIDE][SALIENCY_SIDE];
};

/* Cb and Cr, as in JPEG. */
struct chroma {
    float blue, red;
};

/* Past the edge, the edge repeats. */
static struct pixel pixel_at(const struct image *image, int x, int y)
{
    return load_pixel(image_at(image, 0, clamp_int(y, 0, image->shape.height - 1)),
                      clamp_int(x, 0, image->shape.width - 1), SAMPLE_U8, 4);
}

static struct chroma chroma_of(struct pixel pixel)
{
    float y = 0.299f * pixel.r + 0.587f * pixel.g + 0.114f * pixel.b;
    return (struct chroma){(pixel.b - y) / 1.772f, (pixel.r - y) / 1.402f};
}

/* The Laplacian of the luma, over grey so that the outline of a cut-out counts too. */
static float edge_at(const struct image *image, int x, int y)
{
    static const int taps[][3] = {{0, 0, -4}, {-1, 0, 1}, {1, 0, 1}, {0, -1, 1}, {0, 1, 1}};
    float sum = 0;
    for (int i = 0; i < 5; i++) {
        struct pixel pixel = pixel_at(image, x + taps[i][0], y + taps[i][1]);
        sum += (float)taps[i][2] * (luma(pixel) - 0.5f) * pixel.a;
    }
    return min_float(fabsf(sum), 1);
}

/* Skin of any shade has about one chromaticity, which is noise where the pixel is nearly black. */
static float skin_of(struct pixel pixel)
{
    float sum = pixel.r + pixel.g + pixel.b;
    if (sum < 0.4f)
        return 0;
    float red = (pixel.r / sum - 0.44f) / 0.09f, green = (pixel.g / sum - 0.31f) / 0.035f;
    return max_float(0, 1 - red * red - green * green);
}

static struct chroma mean_chroma(const struct image *image)
{
    struct chroma sum = {0};
    for (int y = 0; y < image->shape.height; y++)
        for (int x = 0; x < image->shape.width; x++) {
            struct chroma own = chroma_of(premultiply(pixel_at(image, x, y)));
            sum = (struct chroma){sum.blue + own.blue, sum.red + own.red};
        }
    float count = (float)(image->shape.width * image->shape.height);
    return (struct chroma){sum.blue / count, sum.red / count};
}

/* Colour counts by how far it is from the picture's usual one, so a lawn or a sky does not. */
static float interest_at(const struct image *image, int x, int y, struct chroma usual)
{
    struct pixel pixel = pixel_at(image, x, y);
    struct chroma own = chroma_of(pixel);
    float blue = own.blue - usual.blue, red = own.red - usual.red;
    float color = SKIN_WEIGHT * skin_of(pixel) + SATURATION_WEIGHT * sqrtf(blue * blue + red * red);
    return edge_at(image, x, y) + color * pixel.a;
}

/* What passes the mean by over a level, squared so that a small subject beats a wide faint one. */
static void map_interest(struct map *map, const struct image *image)
{
    struct chroma usual = mean_chroma(image);
    double sum = 0;
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++)
            sum += map->at[y][x] = interest_at(image, x, y, usual);
    float least = (float)(sum / (map->width * map->height)) + 1.0f / 255;
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++) {
            float excess = max_float(0, map->at[y][x] - least);
            map->at[y][x] = excess * excess;
        }
}

/* A parabola over the window, which prefers a subject in its middle; flat if nothing is cut. */
static float window_weight(int offset, double kept, int side)
{
    float t = kept < 1 ? (float)(offset / (kept * side / 2 + 1)) : 0;
    return max_float(0, 1 - t * t);
}

/* Sums the window around each cell of a row, and transposes, so that twice does both axes. */
static void sum_windows(struct map *to, const struct map *from, double kept)
{
    *to = (struct map){from->height, from->width};
    for (int centre = 0; centre < from->width; centre++)
        for (int x = 0; x < from->width; x++) {
            float weight = window_weight(x - centre, kept, from->width);
            for (int y = 0; weight > 0 && y < from->height; y++)
                to->at[centre][y] += weight * from->at[y][x];
        }
}

struct focus saliency_focus(const struct image *thumbnail, double kept_across, double kept_down)
{
    int width = thumbnail->shape.width, height = thumbnail->shape.height;
    struct map interest = {width, height}, rows, windows;
    map_interest(&interest, thumbnail);
    sum_windows(&rows, &interest, kept_across);
    sum_windows(&windows, &rows, kept_down);

    int best_x = 0, best_y = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            if (windows.at[y][x] > windows.at[best_y][best_x]) {
                best_x = x;
                best_y = y;
            }

    /* The centroid of the best window is finer than a cell. */
    double total = 0, sum_x = 0, sum_y = 0;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            double weight = interest.at[y][x] * window_weight(x - best_x, kept_across, width) *
                            window_weight(y - best_y, kept_down, height);
            total += weight;
            sum_x += weight * (x + 0.5);
            sum_y += weight * (y + 0.5);
        }
    return total > 0 ? (struct focus){sum_x / total / width, sum_y / total / height}
                     : (struct focus){0.5, 0.5};
}
