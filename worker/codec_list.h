/* The codecs that only the worker has. compute/codecs/worker_formats.c describes their formats. */
#pragma once

#include "compute/codecs/codec.h"

/* Of these only read_header, decode, open_frames and encode are used. */
extern const struct codec worker_codec_heif, worker_codec_avif, worker_codec_jxl, worker_codec_svg;
extern const struct codec worker_codec_ora;

/* What codes that entry of codecs[] here; NULL if it was left out of the build. */
const struct codec *worker_codec(const struct codec *format);

/* Has the libraries load from files what they will need, before the worker is confined. */
void worker_codecs_load(void);
