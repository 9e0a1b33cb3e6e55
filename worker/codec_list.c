#include "worker/codec_list.h"

#include "compute/codecs/svg/svg.h"

const struct codec *worker_codec(const struct codec *format)
{
#ifdef HAVE_HEIF
    if (format == &codec_heif)
        return &worker_codec_heif;
#endif
#ifdef HAVE_AVIF
    if (format == &codec_avif)
        return &worker_codec_avif;
#endif
#ifdef HAVE_JXL
    if (format == &codec_jxl)
        return &worker_codec_jxl;
#endif
#ifdef HAVE_SVG
    if (format == &codec_svg)
        return &worker_codec_svg;
#endif
#ifdef HAVE_ORA
    if (format == &codec_ora)
        return &worker_codec_ora;
#endif
    return format->needs_worker ? NULL : format;
}

void worker_codecs_load(void)
{
#ifdef HAVE_SVG
    svg_load();
#endif
}
