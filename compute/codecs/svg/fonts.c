/*
 * Pango and cairo open a font only when a text needs it, and neither takes fonts from memory. So
 * this file defines the three functions through which they reach one, and the dynamic linker
 * prefers these to the libraries' own. A mapped font costs nothing until it is read.
 */
#include "compute/codecs/svg/fonts.h"

#include <fcntl.h>
#include <fontconfig/fontconfig.h>
#include <freetype/freetype.h>
#include <glib.h>
#include <hb.h>
#include <unistd.h>

static GHashTable *mapped_fonts; /* From a path to its GMappedFile. Constant once it is filled. */

void svg_map_fonts(void)
{
    mapped_fonts = g_hash_table_new(g_str_hash, g_str_equal);
    /* It would otherwise look at its folders again, and find them gone. */
    FcConfigSetRescanInterval(NULL, 0);
    const FcFontSet *fonts = FcConfigGetFonts(NULL, FcSetSystem);
    for (int i = 0; fonts && i < fonts->nfont; i++) {
        FcChar8 *path;
        if (FcPatternGetString(fonts->fonts[i], FC_FILE, 0, &path) == FcResultMatch &&
            !g_hash_table_contains(mapped_fonts, path))
            g_hash_table_insert(mapped_fonts, path, g_mapped_file_new((char *)path, FALSE, NULL));
    }
}

static GMappedFile *find_font(const char *path)
{
    return mapped_fonts ? g_hash_table_lookup(mapped_fonts, path) : NULL;
}

int access(const char *name, int type)
{
    return type == R_OK && find_font(name) ? 0 : faccessat(AT_FDCWD, name, type, 0);
}

FT_Error FT_New_Face(FT_Library library, const char *filepathname, FT_Long face_index,
                     FT_Face *aface)
{
    GMappedFile *font = find_font(filepathname);
    FT_Open_Args source = {FT_OPEN_PATHNAME, .pathname = (char *)filepathname};
    if (font)
        source = (FT_Open_Args){FT_OPEN_MEMORY, (FT_Byte *)g_mapped_file_get_contents(font),
                                (FT_Long)g_mapped_file_get_length(font)};
    return FT_Open_Face(library, &source, face_index, aface);
}

hb_blob_t *hb_blob_create_from_file(const char *file_name)
{
    GMappedFile *font = find_font(file_name);
    hb_blob_t *blob = font ? hb_blob_create(g_mapped_file_get_contents(font),
                                            (unsigned)g_mapped_file_get_length(font),
                                            HB_MEMORY_MODE_READONLY, NULL, NULL)
                           : hb_blob_create_from_file_or_fail(file_name);
    return blob ? blob : hb_blob_get_empty();
}
