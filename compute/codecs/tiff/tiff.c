/* The format's entry in the list of codecs. */
#include "compute/codecs/tiff/common.h"

static bool tiff_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("II*\0")) || bytes_match(start, 0, LITERAL("MM\0*")) ||
           bytes_match(start, 0, LITERAL("II+\0")) || bytes_match(start, 0, LITERAL("MM\0+"));
}

const struct codec codec_tiff = {
    .name = "tiff",
    .media_type = "image/tiff",
    .sniff = tiff_sniff,
    .read_header = tiff_file_header,
    .decode = tiff_file_decode,
    .may_be_bare = true,
    .encode = tiff_file_encode,
    .types = TYPES_ALL,
    .channels = CHANNELS_ALL,
    .holds_bands = true,
    .holds_profile = true,
    .holds_iptc = true,
    .holds_resolution = true,
    .max_side = MAX_SIDE,
    .encode_cost = tiff_encode_cost,
};
