/*
 * ICC profiles for the colour spaces that files name in other ways. Each function returns bytes
 * inside `storage`: a grey profile for fewer than 3 channels, and no bytes for sRGB or nonsense.
 */
#pragma once

#include <stdbool.h>

#include "compute/base/util.h"

struct profile_storage {
    uint8_t data[1536];
};

/* The code points of ITU-T H.273, as in HEIF's nclx box and PNG's cICP chunk. */
struct cicp {
    int primaries, transfer;
};

enum {
    CICP_PRIMARIES_SRGB = 1,
    CICP_PRIMARIES_BT2020 = 9,
    CICP_PRIMARIES_DCI_P3 = 11,
    CICP_PRIMARIES_DISPLAY_P3 = 12
};
enum { CICP_TRANSFER_SRGB = 13, CICP_TRANSFER_PQ = 16, CICP_TRANSFER_HLG = 18 };

static inline bool cicp_is_hdr(struct cicp cicp)
{
    return cicp.transfer == CICP_TRANSFER_PQ || cicp.transfer == CICP_TRANSFER_HLG;
}

/* CIE x and y of each, in the order of PNG's cHRM chunk. */
struct chromaticities {
    double white[2], red[2], green[2], blue[2];
};

/*
 * An unknown code counts as sRGB's, and so does the curve of video cameras, as in browsers. The
 * curves of a PQ or HLG profile tone-map, and its cicp tag says what the samples really mean.
 */
struct bytes profile_of_cicp(struct cicp cicp, int channels, struct profile_storage *storage);

/*
 * Light is sample ^ gamma, so this is the inverse of what PNG's gAMA holds. A gamma of 0 and NULL
 * stand for sRGB's curve and colours. A gamma of 2.2 with sRGB's colours is sRGB.
 */
struct bytes profile_of_gamma(double gamma, const struct chromaticities *colors, int channels,
                              struct profile_storage *storage);

struct bytes profile_of_adobe_rgb(int channels, struct profile_storage *storage);

/* Whether a profile's cicp tag names PQ or HLG. If so, it fills in `cicp`, which may be NULL. */
bool profile_is_hdr(struct bytes profile, struct cicp *cicp);
