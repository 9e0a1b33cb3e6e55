/* The parts of the PNG format that reading and writing share. */
#pragma once

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define PNG_CHUNK_HEAD 8   /* The length and type before a chunk's data. */
#define PNG_CHUNK_FRAME 12 /* Those, and the CRC after it. */

/* The byte before each row, which says how its bytes are predicted. */
enum png_filter { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH };
