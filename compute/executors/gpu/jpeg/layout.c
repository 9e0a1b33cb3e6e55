#include "compute/executors/gpu/jpeg/layout.h"

/* libjpeg does not interpolate the 4:2:0 chroma of the narrowest pictures, and we do. */
#define SMALLEST_SIDE 8
#define BASELINE_DC_CODES 12
#define BASELINE_AC_CODES 162

bool jpeg_grid_read(const struct jpeg_script *script, struct jpeg_grid *grid)
{
    const struct jpeg_markers *markers = &script->markers;
    const struct jpeg_component *components = script->components;
    *grid = jpeg_grid_of(markers->width, markers->height, components[0].across, components[0].down,
                         markers->components);
    for (int i = 1; i < markers->components; i++)
        if (components[i].across != 1 || components[i].down != 1)
            return false;
    return markers->color != COLOR_RGB && grid->mcu_blocks <= JPEG_MCU_BLOCKS &&
           min_int(markers->width, markers->height) >= SMALLEST_SIDE;
}

bool jpeg_layout_read(struct bytes file, struct jpeg_layout *layout)
{
    struct jpeg_script script;
    *layout = (struct jpeg_layout){0};
    if (!jpeg_script_open(file, &script) || !script.markers.single_scan ||
        !jpeg_grid_read(&script, &layout->grid))
        return false;
    for (int i = 0; i < JPEG_TABLES; i++) {
        layout->dc[i] = script.dc[i];
        layout->ac[i] = script.ac[i];
        if (script.dc[i].symbol_count > BASELINE_DC_CODES ||
            script.ac[i].symbol_count > BASELINE_AC_CODES)
            return false;
    }
    for (int i = 0, block = 0; i < script.markers.components; i++) {
        const struct jpeg_component *component = &script.components[i];
        int dc = script.scan.parts[i].dc, ac = script.scan.parts[i].ac;
        if (dc >= JPEG_TABLES || ac >= JPEG_TABLES || component->quantizer.size != 64)
            return false;
        layout->quantizers[i] = component->quantizer.data;
        for (int n = component->across * component->down; n > 0; n--) {
            layout->blocks[block].dc = (uint8_t)dc;
            layout->blocks[block++].ac = (uint8_t)ac;
        }
    }
    layout->restart_interval = script.restart_interval;
    layout->scan = script.scan.coded;
    return true;
}
