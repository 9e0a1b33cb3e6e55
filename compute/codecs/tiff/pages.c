/* libtiff would read every tag of every directory to count them. */
#include "compute/codecs/tiff/pages.h"

#include <tiff.h>

#define MAX_DIRECTORIES 10000 /* Later ones are not seen. */

/* The tag has the lowest number, so it comes first. */
static bool is_page(struct ifd ifd)
{
    struct ifd_entry first = ifd_entry_at(ifd, 0);
    double kind = first.tag == TAG_SUBFILE_TYPE ? ifd_item(first, 0) : 0;
    return kind > UINT32_MAX || !((uint32_t)kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static bool is_among(size_t offset, const size_t *offsets, int count)
{
    for (int i = 0; i < count; i++)
        if (offsets[i] == offset)
            return true;
    return false;
}

int tiff_find_page(struct bytes file, int page, struct ifd *directory)
{
    size_t seen[MAX_DIRECTORIES], highest = 0;
    int pages = 0;
    struct ifd ifd = *directory = ifd_first(file);
    for (int i = 0; i < MAX_DIRECTORIES && ifd.count; i++, ifd = ifd_next(ifd)) {
        if (ifd.offset <= highest && is_among(ifd.offset, seen, i))
            break; /* The links run in a circle. */
        seen[i] = ifd.offset;
        highest = max_size(highest, ifd.offset);
        if ((i == 0 || is_page(ifd)) && pages++ == page)
            *directory = ifd;
    }
    return pages > 0 ? pages : 1;
}
