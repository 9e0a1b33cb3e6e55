#include "api/parse/brushes.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/base/log.h"

#define EXTENSION ".myb"

const struct value *brush_parse(struct span text, struct arena *arena, struct error *err)
{
    text = span_trim(text);
    if (text.length > MAX_BRUSH_BYTES)
        set_error(err, ERR_TOO_LARGE, "a brush is at most %zu KiB", MAX_BRUSH_BYTES / KIB);
    else if (span_is_utf16(text))
        set_error(err, ERR_BAD_PARAMETER, "the brush is UTF-16 text; save it as UTF-8");
    else if (span_first(text) != '{')
        set_error(err, ERR_BAD_PARAMETER, "a brush is a JSON object: a MyPaint .myb of version 3");
    else if (json_check(text, err))
        return json_to_tree(text, arena, err);
    else
        err->code = ERR_BAD_PARAMETER;
    return NULL;
}

static const struct value *read_brush(const char *path, struct arena *arena, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        set_error(err, ERR_BAD_PARAMETER, "%s", strerror(errno));
        return NULL;
    }
    const struct value *tree = NULL;
    char *text = malloc(MAX_BRUSH_BYTES + 1);
    if (text)
        tree =
            brush_parse((struct span){text, fread(text, 1, MAX_BRUSH_BYTES + 1, file)}, arena, err);
    else
        (void)fail_no_memory(err);
    free(text);
    fclose(file);
    return tree;
}

static bool add_brush(struct brushes *brushes, const char *path, struct span name)
{
    struct error why;
    const struct value *tree = read_brush(path, &brushes->arena, &why);
    if (!tree) {
        log_warning("leaving out the brush %s: %s", path, why.detail);
        return true;
    }
    struct brush *items = reallocarray(brushes->items, (size_t)brushes->count + 1, sizeof *items);
    if (!items)
        return false;
    brushes->items = items;
    items[brushes->count] =
        (struct brush){arena_text(&brushes->arena, name.text, name.length), tree};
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

const struct value *brushes_find(const struct brushes *brushes, struct span name, struct error *err)
{
    int count = brushes ? brushes->count : 0;
    for (int i = 0; i < count; i++)
        if (span_is(name, brushes->items[i].name))
            return brushes->items[i].tree;

    struct nearest nearest = {name};
    for (int i = 0; i < count; i++) {
        const char *known = brushes->items[i].name, *slash = strrchr(known, '/');
        if (slash && span_is(name, slash + 1)) {
            nearest.name = known;
            break;
        }
        nearest_offer(&nearest, known);
    }
    if (nearest.name)
        set_error(err, ERR_BAD_PARAMETER,
                  "unknown brush \"%.*s\"; the nearest in /v1/brushes is \"%s\"", SHOWN(name),
                  nearest.name);
    else
        set_error(err, ERR_BAD_PARAMETER, "unknown brush \"%.*s\"; none is installed (brush-dir)",
                  SHOWN(name));
    return NULL;
}
