#include "compute/codecs/jpeg/entropy.h"

#include "kernels/geometry.h"

#define MAX_SCANS 100 /* As many as cjpeg writes. */
/* A component has one first scan of its DC, and only a sequential scan has several AC tables. */
#define MAX_TABLES (MAX_SCANS + JPEG_MAX_COMPONENTS)
#define VALUE_BITS 15

struct entropy_scan {
    struct scan_reader reader;
    int across, down;    /* Its MCUs, which are blocks if it has one component. */
    int rows_per_strip;  /* Of those. */
    int row_step;        /* From one such row to the next, in a strip's blocks. */
    int interval, until; /* MCUs between two restart markers, and before the next. */
    int marker, restarts;
    struct bytes coded; /* After `marker`. */
    uint8_t *unstuffed; /* Room for any one interval. */
};

/* How the memory begins. The strip's blocks and masks follow, and then the scans' data. */
struct entropy_memory {
    _Alignas(64) struct entropy_scan scans[MAX_SCANS];
    struct code_table tables[MAX_TABLES];
};

static bool fail_irregular(struct error *err)
{
    return fail(err, ERR_UNSUPPORTED_FORMAT, "the JPEG's scans are irregular");
}

bool jpeg_entropy_takes(const struct jpeg_markers *markers)
{
    return !markers->single_scan && !markers->arithmetic && markers->color != COLOR_INK;
}

static int blocks_in_strip(const struct jpeg_markers *markers)
{
    int blocks = 0;
    for (int i = 0; i < min_int(markers->components, JPEG_MAX_COMPONENTS); i++)
        blocks += markers->sampling[i].across * markers->sampling[i].down;
    return (markers->components > 1 ? blocks : 1) * divide_up(markers->width, markers->mcu_width);
}

static size_t strip_bytes(int blocks)
{
    return (size_t)blocks * (64 * sizeof(int16_t) + sizeof(uint64_t));
}

size_t jpeg_entropy_bytes(const struct jpeg_markers *markers, size_t file_size)
{
    return sizeof(struct entropy_memory) + strip_bytes(blocks_in_strip(markers)) + file_size +
           SCAN_DATA_SLACK;
}

double jpeg_entropy_seconds(const struct jpeg_markers *markers, size_t file_size)
{
    double blocks =
        (double)blocks_in_strip(markers) * divide_up(markers->height, markers->mcu_height);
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

static bool open_scans(struct jpeg_entropy *entropy, struct bytes file, struct code_table *tables,
                       uint8_t *unstuffed)
{
    struct jpeg_script *script = &entropy->script;
    do {
        if (script->scan_count > MAX_SCANS)
            return false;
        struct entropy_scan *scan = &entropy->scans[script->scan_count - 1];
        *scan = (struct entropy_scan){
            .reader = {script->scan},
            .across = entropy->mcus_across,
            .down = entropy->strip_count,
            .rows_per_strip = 1,
            .interval = script->restart_interval ? script->restart_interval : INT32_MAX,
            .coded = script->scan.coded,
            .unstuffed = unstuffed + (script->scan.coded.data - file.data),
        };
        place_blocks(entropy, scan);
        make_tables(script, &scan->reader, &tables);
    } while (jpeg_script_next(script));
    return jpeg_script_is_whole(script);
}

bool jpeg_entropy_open(struct jpeg_entropy *entropy, struct bytes file, struct buffer_pool *pool,
                       const struct deadline *deadline, struct error *err)
{
    *entropy = (struct jpeg_entropy){.use_bmi2 = jpeg_bmi2_is_fast(), .deadline = deadline};
    const struct jpeg_markers *markers = &entropy->script.markers;
    if (!jpeg_script_open(file, &entropy->script) || !jpeg_entropy_takes(markers))
        return fail_irregular(err);
    entropy->memory = buffer_new(pool, jpeg_entropy_bytes(markers, file.size), err);
    if (!entropy->memory)
        return false;
    entropy->mcus_across = divide_up(markers->width, markers->mcu_width);
    entropy->strip_count = divide_up(markers->height, markers->mcu_height);
    struct jpeg_strip *strip = &entropy->strip;
    for (int i = 0; i < markers->components; i++) {
        const struct jpeg_component *component = &entropy->script.components[i];
        entropy->first_blocks[i] = strip->block_count;
        strip->block_count += entropy->mcus_across * component->across * component->down;
    }
    struct entropy_memory *memory = (struct entropy_memory *)entropy->memory->data;
    entropy->scans = memory->scans;
    strip->blocks = (int16_t(*)[64])(memory + 1);
    strip->nonzero = (uint64_t *)(strip->blocks + strip->block_count);
    uint8_t *unstuffed = (uint8_t *)(strip->nonzero + strip->block_count);
    return open_scans(entropy, file, memory->tables, unstuffed) || fail_irregular(err);
}

static bool start_interval(struct entropy_scan *scan)
{
    struct scan_reader *reader = &scan->reader;
    if (reader->bits.data && scan->marker != MARKER_RST0 + scan->restarts++ % 8)
        return false;
    uint8_t *end = scan->unstuffed;
    scan->marker = jpeg_unstuff(&scan->coded, &end);
    scan->until = scan->interval;
    reader->bits = (struct bit_reader){scan->unstuffed};
    bits_refill(&reader->bits);
    reader->end = 8 * (size_t)(end - scan->unstuffed);
    reader->empty_blocks = 0;
    for (int i = 0; i < JPEG_MAX_COMPONENTS; i++)
        reader->parts[i].prediction = 0;
    return true;
}

/* `row` counts within the strip. */
static bool read_row(const struct jpeg_entropy *entropy, struct entropy_scan *scan, int row)
{
    for (int x = 0, count; x < scan->across; x += count) {
        if (!scan->until && !start_interval(scan))
            return false;
        count = min_int(scan->across - x, scan->until);
        scan->until -= count;
        if (!jpeg_read_blocks(&scan->reader, entropy->strip, row * scan->row_step + x, count,
                              entropy->use_bmi2))
            return false;
    }
    return true;
}

bool jpeg_entropy_read_strip(struct jpeg_entropy *entropy, struct error *err)
{
    memset(entropy->strip.blocks, 0, strip_bytes(entropy->strip.block_count));
    for (int i = 0; i < entropy->script.scan_count; i++) {
        struct entropy_scan *scan = &entropy->scans[i];
        int rows =
            min_int(scan->rows_per_strip, scan->down - entropy->strips_read * scan->rows_per_strip);
        for (int row = 0; row < rows; row++) {
            if (!deadline_check(entropy->deadline, err))
                return false;
            if (!read_row(entropy, scan, row))
                return fail_irregular(err);
        }
    }
    entropy->strips_read++;
    return true;
}

void jpeg_entropy_close(struct jpeg_entropy *entropy)
{
    buffer_release(entropy->memory);
}
