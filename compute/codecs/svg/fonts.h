/* The machine's fonts, for a process that will soon be unable to open a file. */
#pragma once

/* Maps every font that fontconfig lists, for the life of the process. Call it before any thread. */
void svg_map_fonts(void);
