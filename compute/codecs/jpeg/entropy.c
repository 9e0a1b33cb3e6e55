#include "compute/codecs/jpeg/entropy.h"

#include "kernels/geometry.h"

/* A component has one first scan of its DC, and only a sequential scan has several AC tables. */
#define MAX_TABLES (JPEG_MAX_SCANS + JPEG_MAX_COMPONENTS)
#define VALUE_BITS 15

/* How the memory begins. The strip's arrays follow, and then the scans' data. */
struct entropy_memory {
    _Alignas(64) struct entropy_scan scans[JPEG_MAX_SCANS];
    struct code_table tables[MAX_TABLES];
};

bool jpeg_fail_irregular(struct error *err)
{
    return fail(err, ERR_UNSUPPORTED_FORMAT, "the JPEG's scans are irregular");
}

bool jpeg_entropy_takes(const struct jpeg_markers *markers)
{
    return !markers->arithmetic && markers->color != COLOR_INK;
}

int jpeg_blocks_in_strip(const struct jpeg_markers *markers)
{
    int blocks = 0;
    for (int i = 0; i < min_int(markers->components, JPEG_MAX_COMPONENTS); i++)
        blocks += markers->sampling[i].across * markers->sampling[i].down;
    return (markers->components > 1 ? blocks : 1) * divide_up(markers->width, markers->mcu_width);
}

static size_t strip_bytes(int blocks)
{
    return (size_t)blocks * (65 * sizeof(int16_t) + sizeof(uint64_t) + sizeof(uint32_t));
}

size_t jpeg_entropy_bytes(const struct jpeg_markers *markers, size_t file_size)
{
    return sizeof(struct entropy_memory) + strip_bytes(jpeg_blocks_in_strip(markers)) + file_size +
           SCAN_DATA_SLACK;
}

double jpeg_entropy_seconds(const struct jpeg_markers *markers, size_t file_size)
{
    if (markers->single_scan)
        return 7e-9 * (double)file_size;
    double blocks =
        (double)jpeg_blocks_in_strip(markers) * divide_up(markers->height, markers->mcu_height);
    return 1e-9 * (14 * (double)file_size + 35 * blocks);
}

static void place_blocks(const struct jpeg_entropy *entropy, struct entropy_scan *scan)
{
    const struct jpeg_markers *markers = &entropy->script.markers;
    struct scan_reader *reader = &scan->reader;
    for (int part = 0; part < reader->scan.part_count; part++) {
        int index = reader->scan.parts[part].component, first = entropy->first_blocks[index];
        const struct jpeg_component *component = &entropy->script.components[index];
        int across = component->across, down = component->down;
        if (reader->scan.part_count == 1) {
            /* Such a scan has no blocks that only fill up an MCU. */
            scan->across = divide_up(markers->width * across, markers->mcu_width);
            scan->down = divide_up(markers->height * down, markers->mcu_height);
            scan->rows_per_strip = down;
            scan->row_step = entropy->mcus_across * across;
            across = down = 1;
        }
        for (int i = 0; i < across * down; i++)
            reader->places[reader->place_count++] = (struct scan_place){
                part, first + i / across * entropy->mcus_across * across + i % across, across};
    }
}

/* Takes its tables from `*tables` on. */
static void make_tables(const struct jpeg_script *script, struct scan_reader *reader,
                        struct code_table **tables)
{
    const struct jpeg_scan *scan = &reader->scan;
    for (int i = 0; i < scan->part_count; i++) {
        if (scan->kind == SCAN_SEQUENTIAL || scan->kind == SCAN_DC_FIRST) {
            reader->parts[i].dc = *tables;
            code_table_init((*tables)++, script->dc[scan->parts[i].dc], VALUE_BITS, 0);
        }
        if (scan->last) {
            reader->parts[i].ac = *tables;
            code_table_init((*tables)++, script->ac[scan->parts[i].ac],
                            scan->kind == SCAN_AC_REFINE ? 1 : VALUE_BITS - scan->low_bit,
                            1 << scan->low_bit);
        }
    }
}

static bool open_scans(struct jpeg_entropy *entropy, struct code_table *tables)
{
    struct jpeg_script *script = &entropy->script;
    do {
        if (script->scan_count > JPEG_MAX_SCANS)
            return false;
        struct entropy_scan *scan = &entropy->scans[script->scan_count - 1];
        *scan = (struct entropy_scan){
            .reader = {script->scan},
            .across = entropy->mcus_across,
            .down = entropy->strip_count,
            .rows_per_strip = 1,
            .interval = script->restart_interval ? script->restart_interval : INT32_MAX,
            .coded = script->scan.coded,
            .size = script->scan.coded.size,
        };
        if (scan > entropy->scans)
            scan[-1].size -= scan->size;
        place_blocks(entropy, scan);
        make_tables(script, &scan->reader, &tables);
    } while (jpeg_script_next(script));
    entropy->size = script->cursor.offset;
    return jpeg_script_is_whole(script);
}

bool jpeg_entropy_open(struct jpeg_entropy *entropy, struct bytes file, struct buffer_pool *pool,
                       const struct deadline *deadline, struct error *err)
{
    *entropy = (struct jpeg_entropy){.use_bmi2 = jpeg_bmi2_is_fast(), .deadline = deadline};
    const struct jpeg_markers *markers = &entropy->script.markers;
    if (!jpeg_script_open(file, &entropy->script) || !jpeg_entropy_takes(markers))
        return jpeg_fail_irregular(err);
    entropy->memory = buffer_new(pool, jpeg_entropy_bytes(markers, file.size), err);
    if (!entropy->memory)
        return false;
    entropy->mcus_across = divide_up(markers->width, markers->mcu_width);
    entropy->strip_count = divide_up(markers->height, markers->mcu_height);
    struct jpeg_strip *strip = &entropy->strip;
    for (int i = 0; i < markers->components; i++) {
        const struct jpeg_component *component = &entropy->script.components[i];
        strip->block_count += entropy->mcus_across * component->across * component->down;
        entropy->first_blocks[i + 1] = strip->block_count;
    }
    struct entropy_memory *memory = (struct entropy_memory *)entropy->memory->data;
    entropy->scans = memory->scans;
    strip->blocks = (int16_t(*)[64])(memory + 1);
    strip->nonzero = (uint64_t *)(strip->blocks + strip->block_count);
    strip->ac_starts = (uint32_t *)(strip->nonzero + strip->block_count);
    strip->dcs = (int16_t *)(strip->ac_starts + strip->block_count);
    entropy->data = (uint8_t *)(strip->dcs + strip->block_count);
    return open_scans(entropy, memory->tables) || jpeg_fail_irregular(err);
}

static bool start_interval(const struct jpeg_entropy *entropy, struct entropy_scan *scan)
{
    struct scan_reader *reader = &scan->reader;
    if (reader->bits.data && scan->marker != MARKER_RST0 + scan->restarts++ % 8)
        return false;
    size_t offset = (size_t)(scan->coded.data - entropy->script.cursor.file.data);
    uint8_t *end = entropy->data + offset;
    scan->marker = jpeg_unstuff(&scan->coded, &end);
    scan->until = scan->interval;
    reader->bits = (struct bit_reader){entropy->data, 8 * offset};
    bits_refill(&reader->bits);
    reader->end = 8 * (size_t)(end - entropy->data);
    reader->empty_blocks = 0;
    for (int i = 0; i < JPEG_MAX_COMPONENTS; i++)
        reader->parts[i].prediction = 0;
    return true;
}

int jpeg_entropy_take_run(const struct jpeg_entropy *entropy, struct entropy_scan *scan, int wanted)
{
    if (!scan->until && !start_interval(entropy, scan))
        return 0;
    int count = min_int(wanted, scan->until);
    scan->until -= count;
    return count;
}

bool jpeg_entropy_read_scan(const struct jpeg_entropy *entropy, struct entropy_scan *scan,
                            int strip, struct error *err)
{
    int rows = min_int(scan->rows_per_strip, scan->down - strip * scan->rows_per_strip);
    for (int row = 0; row < rows; row++) {
        if (!deadline_check(entropy->deadline, err))
            return false;
        for (int x = 0, count; x < scan->across; x += count) {
            count = jpeg_entropy_take_run(entropy, scan, scan->across - x);
            if (!count || !jpeg_read_blocks(&scan->reader, entropy->strip, row * scan->row_step + x,
                                            count, entropy->use_bmi2))
                return jpeg_fail_irregular(err);
        }
    }
    return true;
}

bool jpeg_entropy_read_strip(struct jpeg_entropy *entropy, struct error *err)
{
    memset(entropy->strip.blocks, 0, strip_bytes(entropy->strip.block_count));
    for (int i = 0; i < entropy->script.scan_count; i++)
        if (!jpeg_entropy_read_scan(entropy, &entropy->scans[i], entropy->strips_read, err))
            return false;
    entropy->strips_read++;
    return true;
}

void jpeg_entropy_close(struct jpeg_entropy *entropy)
{
    buffer_release(entropy->memory);
}
