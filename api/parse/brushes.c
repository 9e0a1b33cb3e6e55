#include "api/parse/brushes.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/parse/myb.h"
#include "api/parse/nearest.h"
#include "compute/base/log.h"

#define EXTENSION ".myb"

static bool read_file(const char *path, struct arena *arena, struct span *json, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(err, ERR_BAD_PARAMETER, "%s", strerror(errno));
    char *text = malloc(MAX_BRUSH_BYTES + 1);
    *json = (struct span){text, text ? fread(text, 1, MAX_BRUSH_BYTES + 1, file) : 0};
    bool is_valid = text ? myb_check(json, err) : fail_no_memory(err);
    json->text = is_valid ? arena_text(arena, json->text, json->length) : NULL;
    free(text);
    fclose(file);
    return is_valid && (json->text || fail_no_memory(err));
}

static bool add_brush(struct brushes *brushes, const char *path, struct span name)
{
    struct error why;
    struct span json;
    if (!read_file(path, &brushes->arena, &json, &why)) {
        log_warning("leaving out the brush %s: %s", path, why.detail);
        return true;
    }
    struct brush *items = reallocarray(brushes->items, (size_t)brushes->count + 1, sizeof *items);
    if (!items)
        return false;
    brushes->items = items;
    items[brushes->count] =
        (struct brush){arena_text(&brushes->arena, name.text, name.length), json};
    return items[brushes->count++].name != NULL;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct brush *)a)->name, ((const struct brush *)b)->name);
}

bool brushes_load(struct brushes *brushes, const char *folder, struct error *err)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL, NULL);
    if (!walk)
        return fail(err, ERR_BAD_PARAMETER, "cannot read %s: %s", folder, strerror(errno));
    bool added = true;
    for (FTSENT *entry; added && (entry = fts_read(walk));) {
        const char *extension = strrchr(entry->fts_name, '.');
        if (entry->fts_info != FTS_F || !entry->fts_level ||
            !span_is(span_of(extension), EXTENSION))
            continue;
        struct span name = span_of(entry->fts_path + strlen(folder));
        name = span_after(name, strspn(name.text, "/"));
        name.length -= strlen(EXTENSION);
        added = add_brush(brushes, entry->fts_path, name);
    }
    fts_close(walk);
    if (added && brushes->count)
        qsort(brushes->items, (size_t)brushes->count, sizeof *brushes->items, compare_names);
    return added || fail_no_memory(err);
}

void brushes_free(struct brushes *brushes)
{
    free(brushes->items);
    arena_free(&brushes->arena);
    *brushes = (struct brushes){0};
}

const struct brush *brushes_find(const struct brushes *brushes, struct span name)
{
    const struct brush *found = NULL;
    for (int i = 0; brushes && i < brushes->count; i++) {
        const struct brush *brush = &brushes->items[i];
        if (found ? span_is_exactly(name, brush->name) : span_is(name, brush->name))
            found = brush;
    }
    return found;
}

bool fail_unknown_brush(const struct brushes *brushes, struct span name, struct error *err)
{
    if (!brushes || !brushes->count)
        return fail(err, ERR_BAD_PARAMETER, "unknown brush \"%.*s\"; none is installed (brush-dir)",
                    SHOWN(name));
    struct nearest nearest = {name};
    for (int i = 0; i < brushes->count; i++)
        nearest_offer(&nearest, brushes->items[i].name);
    if (!nearest.name)
        return fail(err, ERR_BAD_PARAMETER, "unknown brush \"%.*s\"; /v1/brushes lists them",
                    SHOWN(name));
    return fail(err, ERR_BAD_PARAMETER,
                "unknown brush \"%.*s\"; the nearest in /v1/brushes is \"%s\"", SHOWN(name),
                nearest.name);
}
