/* What an answer had to leave out. A set of warnings is an unsigned with a bit for each. */
#pragma once

enum warning {
    WARNING_FRAMES_DROPPED,
    WARNING_PAGES_DROPPED,
    WARNING_BANDS_DROPPED,
    WARNING_CLIPPED,
    WARNING_INCOMPLETE,
    WARNING_OPTION_IGNORED,
    WARNING_COUNT
};
