/* Every JPEG is first written as baseline, so a progressive one has exactly the same pixels. */
#include "compute/codecs/jpeg/common.h"
#include "compute/codecs/jpeg/preamble.h"
#include "compute/codecs/jpeg/write_baseline.h"
#include "compute/codecs/jpeg/write_progressive.h"

bool jpeg_file_encode(const struct codec_env *env, const struct image *image,
                      const struct encode_options *options, struct file *file, struct error *err)
{
    if (!jpeg_write_baseline(env, isa_detect(), image, options, file, err))
        return false;
    if (jpeg_is_baseline(options))
        return true;
    struct file baseline = *file, progressive = {0};
    bool ok = jpeg_write_progressive(env, baseline.bytes, options, &progressive, err);
    bool keeps_baseline =
        options->progressive == PROGRESSIVE_AUTO && baseline.bytes.size <= progressive.bytes.size;
    buffer_release(keeps_baseline ? progressive.buffer : baseline.buffer);
    *file = keeps_baseline ? baseline : progressive;
    return ok;
}

struct encode_cost jpeg_encode_cost(struct shape shape, const struct encode_options *options)
{
    struct encode_cost first = jpeg_baseline_cost(shape, options);
    if (jpeg_is_baseline(options))
        return first;
    struct encode_cost second = jpeg_progressive_cost(shape, options);
    return (struct encode_cost){first.seconds + second.seconds,
                                max_size(first.bytes, second.bytes)};
}
