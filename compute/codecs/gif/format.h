/* The parts of the GIF format that reading and writing share. */
#pragma once

#define GIF_TICKS_PER_SECOND 100

/* The application extension that counts the repeats, which are the plays less one, or 0 for ever.
 */
#define GIF_LOOP_APPLICATION "NETSCAPE2.0"
#define GIF_LOOP_BLOCK_ID 1
