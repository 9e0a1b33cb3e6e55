#include "api/parse/nearest.h"

#include <ctype.h>
#include <limits.h>

#include "kernels/geometry.h"

#define MAX_LETTERS 64
#define FAR INT_MAX
/* A shorter name starts too many other words. */
#define SHORTEST_STEM 5

/* What other image software calls the same thing, then rasterd's name for it. */
static const char *const synonyms[][2] = {
    /* Operations. */
    {"thumbnail", "resize"},
    {"thumb", "resize"},
    {"scale", "resize"},
    {"resample", "resize"},
    {"shrink", "resize"},
    {"zoom", "resize"},
    {"extract", "crop"},
    {"cut", "crop"},
    {"border", "pad"},
    {"extend", "pad"},
    {"mirror", "flip"},
    {"flop", "flip"},
    {"turn", "rotate"},
    {"warp", "affine"},
    {"transform", "affine"},
    {"homography", "perspective"},
    {"negate", "invert"},
    {"negative", "invert"},
    {"gray", "grayscale"},
    {"grey", "grayscale"},
    {"monochrome", "grayscale"},
    {"binarize", "threshold"},
    {"otsu", "threshold"},
    {"despeckle", "median"},
    {"erode", "morphology"},
    {"dilate", "morphology"},
    {"autocontrast", "levels"},
    {"stretch", "levels"},
    {"histogram", "stats"},
    {"brightness", "adjust"},
    {"contrast", "adjust"},
    {"saturation", "adjust"},
    {"gamma", "adjust"},
    {"unsharp", "sharpen"},
    {"smooth", "blur"},
    {"box_blur", "blur"},
    {"maxpool", "pool"},
    {"corners", "harris"},
    {"composite", "blend"},
    {"overlay", "blend"},
    {"watermark", "blend"},
    {"identify", "info"},
    {"metadata", "info"},
    /* Their parameters. */
    {"size", "radius"},
    {"sigma", "radius"},
    {"radius", "sigma"},
    {"degrees", "angle"},
    {"alpha", "opacity"},
    {"strength", "amount"},
    {"left", "x"},
    {"top", "y"},
    {"background", "color"},
    {"image", "source"},
    {"position", "gravity"},
    {"interpolation", "filter"},
    {"direction", "axis"},
    {"blend", "mode"},
    /* Options. */
    {"fmt", "format"},
    {"output", "format"},
    {"device", "executor"},
    {"backend", "executor"},
    {"bg", "background"},
    {"chain", "ops"},
    {"operations", "ops"},
    /* Settings. */
    {"port", "listen"},
    {"host", "listen"},
    {"bind", "listen"},
    {"address", "listen"},
    {"workers", "threads"},
    {"cores", "threads"},
    {"verbose", "log-level"},
    {"api-key", "token"},
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters are added, dropped, changed or swapped with a neighbour (Damerau). */
static int edit_distance(struct span a, struct span b)
{
    int table[MAX_LETTERS + 1][MAX_LETTERS + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                table[i][j] = (int)(i + j);
                continue;
            }
            int changed = table[i - 1][j - 1] + !same_letter(a.text[i - 1], b.text[j - 1]);
            table[i][j] = min_int(changed, min_int(table[i - 1][j], table[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a.text[i - 1], b.text[j - 2]) &&
                same_letter(a.text[i - 2], b.text[j - 1]))
                table[i][j] = min_int(table[i][j], table[i - 2][j - 2] + 1);
        }
    }
    return table[a.length][b.length];
}

static bool is_synonym(struct span wanted, struct span name)
{
    for (int i = 0; i < COUNT_OF(synonyms); i++)
        if (span_is(wanted, synonyms[i][0]) && span_is(name, synonyms[i][1]))
            return true;
    return false;
}

/* Whether one starts the other, as "w" does "width", and "gaussian" does "gaussian_blur". */
static bool share_stem(struct span wanted, struct span name)
{
    size_t length = min_size(wanted.length, name.length);
    return (length == wanted.length || length >= SHORTEST_STEM) &&
           span_equal((struct span){wanted.text, length}, (struct span){name.text, length});
}

static int distance_between(struct span wanted, struct span name)
{
    if (!wanted.length || wanted.length > MAX_LETTERS || name.length > MAX_LETTERS)
        return FAR;
    if (is_synonym(wanted, name))
        return 0;
    /* With more than about one slip in four letters, it is another word. */
    int edits = edit_distance(wanted, name), allowed = ((int)wanted.length + 1) / 4;
    return edits <= allowed ? edits : share_stem(wanted, name) ? allowed + 1 : FAR;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    const char *slash = strrchr(name, '/');
    int distance = distance_between(nearest->wanted, span_of(name));
    if (slash)
        distance = min_int(distance, distance_between(nearest->wanted, span_of(slash + 1)));
    if (distance < (nearest->name ? nearest->distance : FAR)) {
        nearest->name = name;
        nearest->distance = distance;
    }
    nearest->offered++;
}
