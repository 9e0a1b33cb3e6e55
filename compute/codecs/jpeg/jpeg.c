/* The format's entry in the list of codecs. */
#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/metadata.h"

static bool jpeg_sniff(struct bytes start)
{
    return bytes_match(start, 0, LITERAL("\xff\xd8"));
}

const struct codec codec_jpeg = {
    .name = "jpeg",
    .media_type = "image/jpeg",
    .sniff = jpeg_sniff,
    .read_header = jpeg_file_header,
    .decode = jpeg_file_decode,
    .encode = jpeg_file_encode,
    .loss = LOSS_ALWAYS,
    .types = TYPES_U8,
    .channels = 1u << 1 | 1u << 3,
    .holds_profile = true,
    .holds_iptc = true,
    .holds_resolution = true,
    .max_metadata_bytes = JPEG_MAX_METADATA_BYTES,
    .max_side = JPEG_MAX_DIMENSION,
    .encode_cost = jpeg_encode_cost,
};
