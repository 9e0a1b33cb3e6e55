#include "compute/codecs/metadata/ifd.h"

#include <math.h>

#include "compute/codecs/support.h"

#define MAX_ENTRIES 4096 /* libtiff's limit too. */
#define WRITTEN_ENTRY_BYTES 12
#define RATIONAL_SCALE 10000

enum { IFD_SIGNED_RATIONAL = 10, IFD_OFFSET = 13, IFD_LONG8 = 16, IFD_OFFSET8 = 18 };

/* 0 for an unknown type. */
static size_t item_bytes(int type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

/* Of the numbers that an item is made of. */
static size_t number_bytes(int type)
{
    return type == IFD_RATIONAL || type == IFD_SIGNED_RATIONAL ? 4 : item_bytes(type);
}

/* 0 if it is not all there. */
static uint64_t load(struct bytes bytes, size_t offset, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size && bytes_hold(bytes, offset, size); i++)
        value = value << 8 | bytes.data[offset + (big_endian ? i : size - 1 - i)];
    return value;
}

static uint8_t *store(uint8_t *to, uint64_t value, size_t size, bool big_endian)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        to[big_endian ? size - 1 - i : i] = (uint8_t)value;
    return to + size;
}

static struct bytes part_of(struct bytes bytes, size_t offset, size_t size)
{
    return bytes_hold(bytes, offset, size) ? (struct bytes){bytes.data + offset, size}
                                           : (struct bytes){0};
}

/* An entry is a tag, a type, a count, and the value or its offset. */
static size_t entry_offset(struct ifd ifd, size_t index)
{
    return ifd.offset + (ifd.word == 8 ? 8 : 2) + index * (4 + 2 * ifd.word);
}

/* Another directory of the same file. */
static struct ifd ifd_at(struct ifd ifd, size_t offset)
{
    ifd.offset = offset < ifd.file.size ? offset : 0;
    size_t start = entry_offset(ifd, 0);
    size_t claimed = load(ifd.file, ifd.offset, start - ifd.offset, ifd.big_endian);
    size_t room = bytes_from(ifd.file, start).size / (4 + 2 * ifd.word);
    ifd.count = ifd.offset && claimed <= MAX_ENTRIES ? min_size(claimed, room) : 0;
    return ifd;
}

struct ifd ifd_first(struct bytes file)
{
    struct ifd ifd = {file, bytes_match(file, 0, LITERAL("MM")), .word = 4};
    if (!ifd.big_endian && !bytes_match(file, 0, LITERAL("II")))
        return ifd;
    ifd.word = load(file, 2, 2, ifd.big_endian) == '+' ? 8 : 4;
    return ifd_at(ifd, load(file, ifd.word, ifd.word, ifd.big_endian));
}

struct bytes ifd_link(struct ifd ifd)
{
    return part_of(ifd.file, entry_offset(ifd, ifd.count), ifd.count ? ifd.word : 0);
}

struct ifd ifd_next(struct ifd ifd)
{
    return ifd.count ? ifd_at(ifd, load(ifd_link(ifd), 0, ifd.word, ifd.big_endian))
                     : (struct ifd){.word = 4};
}

struct ifd ifd_child(struct ifd ifd, int tag)
{
    double offset = ifd_number(ifd, tag);
    return offset > 0 && offset < (double)ifd.file.size ? ifd_at(ifd, (size_t)offset)
                                                        : (struct ifd){.word = 4};
}

struct ifd_entry ifd_entry_at(struct ifd ifd, size_t index)
{
    size_t at = entry_offset(ifd, index), place = at + 4 + ifd.word;
    struct ifd_entry entry = {(int)load(ifd.file, at, 2, ifd.big_endian),
                              (int)load(ifd.file, at + 2, 2, ifd.big_endian),
                              .big_endian = ifd.big_endian};
    size_t count = load(ifd.file, at + 4, ifd.word, ifd.big_endian);
    size_t size = count <= ifd.file.size ? count * item_bytes(entry.type) : 0;
    if (size > ifd.word)
        place = load(ifd.file, place, ifd.word, ifd.big_endian);
    entry.value = part_of(ifd.file, place, size);
    return entry;
}

struct ifd_entry ifd_find(struct ifd ifd, int tag)
{
    for (size_t i = 0; i < ifd.count; i++)
        if ((int)load(ifd.file, entry_offset(ifd, i), 2, ifd.big_endian) == tag)
            return ifd_entry_at(ifd, i);
    return (struct ifd_entry){0};
}

static bool is_unsigned(int type)
{
    return type == IFD_SHORT || type == IFD_LONG || type == IFD_OFFSET || type == IFD_LONG8 ||
           type == IFD_OFFSET8;
}

double ifd_item(struct ifd_entry entry, size_t index)
{
    size_t at = index * item_bytes(entry.type), size = number_bytes(entry.type);
    double number = (double)load(entry.value, at, size, entry.big_endian);
    if (entry.type != IFD_RATIONAL)
        return is_unsigned(entry.type) ? number : 0;
    double denominator = (double)load(entry.value, at + size, size, entry.big_endian);
    return denominator > 0 ? number / denominator : 0;
}

void ifd_overwrite(struct ifd_entry entry, double number)
{
    uint8_t *to = (uint8_t *)entry.value.data;
    if (entry.value.size && is_unsigned(entry.type)) {
        store(to, (uint64_t)number, item_bytes(entry.type), entry.big_endian);
    } else if (entry.value.size && entry.type == IFD_RATIONAL) {
        bool is_whole = number == round(number) || number * RATIONAL_SCALE > UINT32_MAX;
        uint32_t scale = is_whole ? 1 : RATIONAL_SCALE;
        to = store(to, (uint64_t)fmin(round(number * scale), UINT32_MAX), 4, entry.big_endian);
        store(to, scale, 4, entry.big_endian);
    }
}

void ifd_list_add(struct ifd_list *list, struct ifd_entry entry)
{
    int at = list->count;
    while (at > 0 && list->entries[at - 1].tag > entry.tag)
        at--;
    if (!entry.value.size || entry.type > IFD_OFFSET || list->count == COUNT_OF(list->entries) ||
        (at > 0 && list->entries[at - 1].tag == entry.tag))
        return;
    memmove(&list->entries[at + 1], &list->entries[at],
            (size_t)(list->count++ - at) * sizeof entry);
    list->entries[at] = entry;
}

static void write_value(struct ifd_entry entry, uint8_t *to)
{
    size_t size = number_bytes(entry.type);
    for (size_t at = 0; at < entry.value.size; at += size)
        to = store(to, load(entry.value, at, size, entry.big_endian), size, false);
}

/* What a value takes beyond its entry. Each starts at an even offset. */
static size_t outside_bytes(struct ifd_entry entry)
{
    return entry.value.size > 4 ? round_up(entry.value.size, 2) : 0;
}

bool ifd_list_write(const struct ifd_list *list, struct buffer **file, uint32_t *offset,
                    struct error *err)
{
    *offset = 0;
    if (!list->count)
        return true;
    size_t start = round_up((*file)->size, 2);
    size_t place = start + 2 + (size_t)list->count * WRITTEN_ENTRY_BYTES + 4, end = place;
    for (int i = 0; i < list->count; i++)
        end += outside_bytes(list->entries[i]);
    if (!buffer_reserve(file, end, err))
        return false;
    uint8_t *data = (*file)->data;
    memset(data + (*file)->size, 0, end - (*file)->size);
    (*file)->size = end;

    uint8_t *to = store(data + start, (uint64_t)list->count, 2, false);
    for (int i = 0; i < list->count; i++, to += 4) {
        struct ifd_entry entry = list->entries[i];
        to = store(store(to, (uint64_t)entry.tag, 2, false), (uint64_t)entry.type, 2, false);
        to = store_le32(to, (uint32_t)(entry.value.size / max_size(item_bytes(entry.type), 1)));
        if (outside_bytes(entry))
            store_le32(to, (uint32_t)place);
        write_value(entry, outside_bytes(entry) ? data + place : to);
        place += outside_bytes(entry);
    }
    *offset = (uint32_t)start;
    return true;
}

/* Many entries may name the same bytes, so the copies are held to the file's size. */
static void list_entries(struct ifd ifd, struct ifd_list *list)
{
    size_t room = min_size(ifd.file.size, METADATA_MAX_BYTES);
    for (size_t i = 0; i < ifd.count; i++) {
        struct ifd_entry entry = ifd_entry_at(ifd, i);
        if (entry.tag == TAG_INTEROP_IFD || entry.type == IFD_OFFSET || entry.value.size > room)
            continue;
        room -= entry.value.size;
        ifd_list_add(list, entry);
    }
}

bool ifd_copy_child(struct ifd parent, int tag, struct buffer **file, uint32_t *offset,
                    struct error *err)
{
    struct ifd ifd = ifd_child(parent, tag);
    struct ifd_list list = {0};
    uint32_t interop;
    list_entries(ifd_child(ifd, TAG_INTEROP_IFD), &list);
    if (!ifd_list_write(&list, file, &interop, err))
        return false;
    list.count = 0;
    if (interop)
        ifd_list_add(&list, ifd_entry_of_offset(TAG_INTEROP_IFD, &interop));
    list_entries(ifd, &list);
    return ifd_list_write(&list, file, offset, err);
}
