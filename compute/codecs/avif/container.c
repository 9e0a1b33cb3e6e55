#include "compute/codecs/avif/container.h"

#include <limits.h>

#include "compute/codecs/boxes.h"

#define EDITS_REPEAT 1 /* A flag of an edit list. */

size_t avif_count_items(struct bytes file)
{
    struct bytes boxes = box_skip(box_find(file, FOURCC("meta")), 4);
    struct box_reader list = {box_find(boxes, FOURCC("iinf"))};
    return box_take(&list, box_take_version(&list) ? 4 : 2);
}

static uint64_t track_duration(struct bytes track)
{
    struct box_reader header = {box_find(track, FOURCC("tkhd"))};
    int time_bytes = box_take_version(&header) ? 8 : 4;
    (void)box_take_bytes(&header, 2 * (uint64_t)time_bytes + 8); /* Two dates, an id and a gap. */
    return box_take_wide(&header, time_bytes);
}

/* An edit list that repeats does so until the track's duration is filled. */
int avif_count_plays(struct bytes file)
{
    struct bytes track = box_find(box_find(file, FOURCC("moov")), FOURCC("trak"));
    struct box_reader edits = {box_find(box_find(track, FOURCC("edts")), FOURCC("elst"))};
    if (!edits.rest.size)
        return 0;
    uint32_t head = box_take(&edits, 4);
    if (!(head & EDITS_REPEAT))
        return 1;
    (void)box_take(&edits, 4); /* The number of edits. */
    uint64_t once = box_take_wide(&edits, head >> 24 ? 8 : 4), all = track_duration(track);
    if (!once || all == UINT32_MAX || all / once >= INT_MAX)
        return 0;
    return (int)(all / once) + (all % once != 0);
}
