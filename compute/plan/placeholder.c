#include "compute/plan/placeholder.h"

#include <stdlib.h>

#include "compute/base/util.h"

/* The grid of the RGB cube in which the most common colour is looked for. */
#define COLOR_BINS 16
#define BLURHASH_ACROSS 4
#define BLURHASH_DOWN 3
#define MAX_TERMS 7

/* One channel of the thumbnail. */
struct plane {
    int width, height;
    float at[PLACEHOLDER_SIDE][PLACEHOLDER_SIDE];
};

/* The mean of a plane times each product of two cosines, as [vertical][horizontal]. */
struct spectrum {
    double at[MAX_TERMS][MAX_TERMS];
};

/* `shift` is 0.5 if the cosines are taken at the pixels' middles, and 0 if at their corners. */
static struct spectrum cosine_transform(const struct plane *plane, double shift)
{
    double across[PLACEHOLDER_SIDE][MAX_TERMS];
    for (int x = 0; x < plane->width; x++)
        for (int i = 0; i < MAX_TERMS; i++)
            across[x][i] = cos(M_PI * i * (x + shift) / plane->width) / plane->width;
    struct spectrum spectrum = {0};
    for (int y = 0; y < plane->height; y++) {
        double row[MAX_TERMS] = {0};
        for (int x = 0; x < plane->width; x++)
            for (int i = 0; i < MAX_TERMS; i++)
                row[i] += across[x][i] * plane->at[y][x];
        for (int j = 0; j < MAX_TERMS; j++) {
            double down = cos(M_PI * j * (y + shift) / plane->height) / plane->height;
            for (int i = 0; i < MAX_TERMS; i++)
                spectrum.at[j][i] += down * row[i];
        }
    }
    return spectrum;
}

/* Whether the pixel lies in that bin or in one that touches it. */
static bool is_near_bin(const u8 *pixel, const int bin[3])
{
    bool near = true;
    for (int c = 0; c < 3; c++)
        near &= abs(pixel[c] * COLOR_BINS / 256 - bin[c]) <= 1;
    return near;
}

/* By alpha, of the pixels near that bin, or of all for NULL; black if none shows. In levels. */
static void mean_color(const struct image *image, const int *bin, double mean[3])
{
    double sums[3] = {0}, total = 0;
    for (int y = 0; y < image->shape.height; y++)
        for (int x = 0; x < image->shape.width; x++) {
            const u8 *pixel = image_at(image, x, y);
            int weight = !bin || is_near_bin(pixel, bin) ? pixel[3] : 0;
            total += weight;
            for (int c = 0; c < 3; c++)
                sums[c] += weight * pixel[c];
        }
    for (int c = 0; c < 3; c++)
        mean[c] = sums[c] / fmax(total, 1);
}

/* A pixel counts in the bins around its own too, or one colour with noise would split its vote. */
static void find_dominant(const struct image *image, u8 color[3])
{
    enum { SIDE = COLOR_BINS + 2, BINS = SIDE * SIDE * SIDE };
    u32 counts[BINS] = {0};
    for (int y = 0; y < image->shape.height; y++)
        for (int x = 0; x < image->shape.width; x++) {
            const u8 *pixel = image_at(image, x, y);
            int index = 0;
            for (int c = 0; c < 3; c++)
                index = index * SIDE + pixel[c] * COLOR_BINS / 256;
            counts[index] += pixel[3];
        }
    /* Sums of three along each axis, in place, which leave a bin's own count one further on. */
    for (int step = 1; step < BINS; step *= SIDE)
        for (int i = BINS - 1; i >= step; i--)
            counts[i] += counts[i - step] + (i >= 2 * step ? counts[i - 2 * step] : 0);

    int best = 0;
    for (int i = 0; i < BINS; i++)
        best = counts[i] > counts[best] ? i : best;
    int bin[3] = {best / (SIDE * SIDE) - 1, best / SIDE % SIDE - 1, best % SIDE - 1};
    double mean[3];
    mean_color(image, bin, mean);
    for (int c = 0; c < 3; c++)
        color[c] = (u8)lround(mean[c]);
}

static char *write_base83(char *at, int value, int digits)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                   "abcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~";
    for (int i = digits - 1; i >= 0; i--, value /= 83)
        at[i] = alphabet[value % 83];
    return at + digits;
}

/* BlurHash has no alpha, so the picture lies on white. */
static struct spectrum linear_spectrum(const struct image *image, int channel,
                                       const float to_linear[256])
{
    struct plane plane = {image->shape.width, image->shape.height};
    for (int y = 0; y < plane.height; y++)
        for (int x = 0; x < plane.width; x++) {
            const u8 *pixel = image_at(image, x, y);
            plane.at[y][x] = to_linear[255 - ((255 - pixel[channel]) * pixel[3] + 127) / 255];
        }
    return cosine_transform(&plane, 0);
}

static int srgb_level(double light)
{
    return (int)lround(255 *
                       (light <= 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055));
}

/* Terms count in reading order; term 0 is the mean, and not for this. */
static double blurhash_term(const struct spectrum *spectrum, int term)
{
    return 2 * spectrum->at[term / BLURHASH_ACROSS][term % BLURHASH_ACROSS];
}

static void write_blurhash(const struct image *image, char *text)
{
    enum { TERMS = BLURHASH_ACROSS * BLURHASH_DOWN };
    float to_linear[256];
    for (int i = 0; i < 256; i++)
        to_linear[i] = (float)(i <= 10 ? i / 255.0 / 12.92 : pow((i / 255.0 + 0.055) / 1.055, 2.4));
    struct spectrum channels[3];
    double greatest = 0;
    int mean = 0;
    for (int c = 0; c < 3; c++) {
        channels[c] = linear_spectrum(image, c, to_linear);
        mean = mean << 8 | srgb_level(channels[c].at[0][0]);
        for (int term = 1; term < TERMS; term++)
            greatest = fmax(greatest, fabs(blurhash_term(&channels[c], term)));
    }

    int range = clamp_int((int)floor(greatest * 166 - 0.5), 0, 82);
    text = write_base83(text, (BLURHASH_ACROSS - 1) + 9 * (BLURHASH_DOWN - 1), 1);
    text = write_base83(text, range, 1);
    text = write_base83(text, mean, 4);
    for (int term = 1; term < TERMS; term++) {
        int value = 0;
        for (int c = 0; c < 3; c++) {
            double share = blurhash_term(&channels[c], term) * 166 / (range + 1);
            double root = copysign(sqrt(fabs(share)), share);
            value = value * 19 + clamp_int((int)floor(root * 9 + 9.5), 0, 18);
        }
        text = write_base83(text, value, 2);
    }
    *text = '\0';
}

/* A channel of a ThumbHash keeps a triangle of its terms, with that many along each axis. */
struct hash_channel {
    double mix[4]; /* Of red, green, blue and alpha. */
    int across, down;
    double mean, scale;
    double terms[MAX_TERMS * MAX_TERMS];
    int term_count;
};

/* What is transparent shows the picture's mean colour, `under`. */
static void analyse_channel(struct hash_channel *channel, const struct image *image,
                            const double under[3])
{
    struct plane plane = {image->shape.width, image->shape.height};
    for (int y = 0; y < plane.height; y++)
        for (int x = 0; x < plane.width; x++) {
            const u8 *pixel = image_at(image, x, y);
            double level = channel->mix[3] * pixel[3], alpha = pixel[3] / 255.0;
            for (int c = 0; c < 3; c++)
                level += channel->mix[c] * (under[c] + alpha * (pixel[c] - under[c]));
            plane.at[y][x] = (float)(level / 255);
        }
    struct spectrum spectrum = cosine_transform(&plane, 0.5);
    channel->mean = spectrum.at[0][0];
    for (int j = 0; j < channel->down; j++)
        for (int i = j == 0; i * channel->down < channel->across * (channel->down - j); i++) {
            channel->terms[channel->term_count++] = spectrum.at[j][i];
            channel->scale = fmax(channel->scale, fabs(spectrum.at[j][i]));
        }
}

/* A ThumbHash is a row of fields, each with its lowest bit first. */
struct bit_writer {
    u8 *bytes;
    int count;
};

static void put_bits(struct bit_writer *out, long value, int bits)
{
    for (int i = 0; i < bits; i++, out->count++)
        out->bytes[out->count / 8] |= (u8)((value >> i & 1) << (out->count % 8));
}

static void put_share(struct bit_writer *out, double share, int bits)
{
    put_bits(out, lround(share * ((1 << bits) - 1)), bits);
}

static bool is_opaque(const struct image *image)
{
    bool opaque = true;
    for (int y = 0; y < image->shape.height; y++)
        for (int x = 0; x < image->shape.width; x++)
            opaque &= image_at(image, x, y)[3] == 255;
    return opaque;
}

/* Into zeroed bytes; it returns how many. */
static int write_thumbhash(const struct image *image, u8 *bytes)
{
    enum { LUMINANCE, YELLOW_BLUE, RED_GREEN, ALPHA };
    int width = image->shape.width, height = image->shape.height;
    bool opaque = is_opaque(image);
    double limit = opaque ? MAX_TERMS : 5, longer = max_int(width, height);
    int across = max_int(1, (int)lround(limit * width / longer));
    int down = max_int(1, (int)lround(limit * height / longer));
    struct hash_channel channels[] = {
        [LUMINANCE] = {{1 / 3.0, 1 / 3.0, 1 / 3.0}, max_int(across, 3), max_int(down, 3)},
        [YELLOW_BLUE] = {{0.5, 0.5, -1}, 3, 3},
        [RED_GREEN] = {{1, -1}, 3, 3},
        [ALPHA] = {{0, 0, 0, 1}, 5, 5},
    };
    double under[3];
    mean_color(image, NULL, under);
    int count = COUNT_OF(channels) - opaque;
    for (int c = 0; c < count; c++)
        analyse_channel(&channels[c], image, under);

    struct bit_writer out = {bytes};
    put_share(&out, channels[LUMINANCE].mean, 6);
    put_share(&out, (1 + channels[YELLOW_BLUE].mean) / 2, 6);
    put_share(&out, (1 + channels[RED_GREEN].mean) / 2, 6);
    put_share(&out, channels[LUMINANCE].scale, 5);
    put_bits(&out, !opaque, 1);
    put_bits(&out, width > height ? down : across, 3);
    put_share(&out, channels[YELLOW_BLUE].scale, 6);
    put_share(&out, channels[RED_GREEN].scale, 6);
    put_bits(&out, width > height, 1);
    if (!opaque) {
        put_share(&out, channels[ALPHA].mean, 4);
        put_share(&out, channels[ALPHA].scale, 4);
    }
    for (const struct hash_channel *channel = channels; channel < channels + count; channel++)
        for (int i = 0; i < channel->term_count; i++)
            put_share(&out, channel->scale > 0 ? (1 + channel->terms[i] / channel->scale) / 2 : 0,
                      4);
    return divide_up(out.count, 8);
}

void placeholder_describe(const struct image *thumbnail, struct placeholder *placeholder)
{
    find_dominant(thumbnail, placeholder->color);
    write_blurhash(thumbnail, placeholder->blurhash);
    memset(placeholder->thumbhash, 0, sizeof placeholder->thumbhash);
    placeholder->thumbhash_size = write_thumbhash(thumbnail, placeholder->thumbhash);
}
