#include "compute/codecs/unknown.h"

#include <ctype.h>
#include <strings.h>

#include "compute/codecs/sniff.h"
#include "compute/codecs/support.h"

#define READ_FORMATS                                                                             \
    "rasterd reads JPEG, PNG, WebP, HEIC, AVIF, JPEG XL, SVG, TIFF, OpenRaster, GIF, BMP, TGA, " \
    "PNM and NPY"
#define SEND_THE_FILE "send the file's own bytes, as curl --data-binary @FILE does"
#define TEXT_SAMPLE 1024
#define LONGEST_FILE_NAME 255

static const char *name_by_signature(struct bytes bytes)
{
    const struct {
        struct bytes signature;
        const char *name;
    } formats[] = {
        {LITERAL("\0\0\0\x0cjP  "), "JPEG 2000"},
        {LITERAL("\xff\x4f\xff\x51"), "JPEG 2000"},
        {LITERAL("II\xbc"), "JPEG XR"},
        {LITERAL("%PDF-"), "PDF"},
        {LITERAL("%!PS"), "PostScript"},
        {LITERAL("8BPS"), "a Photoshop document (PSD)"},
        {LITERAL("gimp xcf"), "a GIMP document (XCF)"},
        {LITERAL("\x76\x2f\x31\x01"), "OpenEXR"},
        {LITERAL("#?RADIANCE"), "Radiance HDR"},
        {LITERAL("PF\n"), "a floating-point PFM"},
        {LITERAL("Pf\n"), "a floating-point PFM"},
        {LITERAL("qoif"), "QOI"},
        {LITERAL("DDS |"), "DDS"},
        {LITERAL("FUJIFILMCCD-RAW"), "a camera's raw file (RAF)"},
        {LITERAL("\0\0\1\0"), "a Windows icon (ICO)"},
        {LITERAL("\x1a\x45\xdf\xa3"), "a video (WebM or Matroska)"},
        {LITERAL("PK\3\4"), "a ZIP archive (or NPZ)"},
        {LITERAL("\x1f\x8b\x08"), "compressed with gzip (SVGZ is too)"},
    };
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (bytes_match(bytes, 0, formats[i].signature))
            return formats[i].name;
    if (bytes_match(bytes, 4, LITERAL("ftyp")))
        return has_brand(bytes, "crx ") ? "a camera's raw file (CR3)"
                                        : "a video (MP4 or QuickTime)";
    return bytes_match(bytes, 128, LITERAL("DICM")) ? "DICOM" : NULL;
}

/* Copies the start of a text, without a byte-order mark or leading space. False if it is none. */
static bool sample_text(struct bytes bytes, char text[static TEXT_SAMPLE + 1])
{
    if (bytes_match(bytes, 0, LITERAL("\xef\xbb\xbf")))
        bytes = bytes_from(bytes, 3);
    while (bytes.size && isspace(bytes.data[0]))
        bytes = bytes_from(bytes, 1);
    size_t size = min_size(bytes.size, TEXT_SAMPLE);
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes.data[i];
        if ((byte < ' ' && !isspace(byte)) || byte > 0xf4) /* The latter is never in UTF-8. */
            return false;
        text[i] = (char)byte;
    }
    while (size && isspace((uint8_t)text[size - 1]))
        size--;
    text[size] = '\0';
    return true;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static bool is_base64(const char *text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=\r\n";
    return strlen(text) >= 32 && text[strspn(text, alphabet)] == '\0';
}

static bool is_file_name(const char *text)
{
    const char *dot = strrchr(text, '.');
    bool has_extension = dot && strlen(dot) >= 3 && strlen(dot) <= 5;
    return strlen(text) <= LONGEST_FILE_NAME && !strchr(text, '\n') &&
           (has_extension || text[0] == '@' || text[0] == '/');
}

/* What an HTTP library makes of a file that it is given as a plain field: name=%FF%D8... */
static bool is_encoded_form(const char *text)
{
    const char *value = strchr(text, '=');
    return value && strchr(value, '%') && !strpbrk(text, " \n");
}

static const char *describe_markup(const char *text)
{
    bool html = strcasestr(text, "<html") || strcasestr(text, "<!doctype html");
    if (!html && (strcasestr(text, "<svg") || strcasestr(text, "<!doctype svg")))
        return "markup with SVG in it, but an SVG file must have <svg> as its root element";
    if (!html && starts_with(text, "<?xml"))
        return "XML, not an image; perhaps a download gave an error message";
    return "HTML, not an image; perhaps a download gave an error page";
}

static const char *describe_text(const char *text)
{
    if (text[0] == '<')
        return describe_markup(text);
    if (starts_with(text, "data:") || starts_with(text, "\"data:"))
        return "a data URL (base64 text); decode it and " SEND_THE_FILE;
    if (starts_with(text, "http://") || starts_with(text, "https://"))
        return "a URL, and rasterd fetches none; " SEND_THE_FILE;
    if (text[0] == '{' || text[0] == '[')
        return "JSON, not an image; " SEND_THE_FILE;
    if (starts_with(text, "version https://git-lfs"))
        return "a Git LFS pointer, not the image that it stands for";
    if (is_encoded_form(text))
        return "a URL-encoded form; use a multipart one, or " SEND_THE_FILE;
    if (is_base64(text))
        return "base64 text; decode it and " SEND_THE_FILE;
    if (is_file_name(text))
        return "a file name, not the file; " SEND_THE_FILE " (mind the @)";
    return "text, not an image; " SEND_THE_FILE;
}

/* Every binary format has one of these three bytes near its start, and `curl -d` drops them. */
bool explain_if_stripped(struct bytes bytes, struct error *err)
{
    const size_t longest_bare_signature = 4;
    if (bytes.size <= longest_bare_signature || memchr(bytes.data, '\0', bytes.size) ||
        memchr(bytes.data, '\n', bytes.size) || memchr(bytes.data, '\r', bytes.size))
        return false;
    set_error(err, ERR_UNSUPPORTED_FORMAT,
              "the body is no readable image and has no line end or NUL byte, which is how "
              "curl -d leaves a file; use --data-binary @FILE");
    return true;
}

void explain_unknown(struct bytes bytes, struct error *err)
{
    const enum error_code code = ERR_UNSUPPORTED_FORMAT;
    const char *name = name_by_signature(bytes);
    char text[TEXT_SAMPLE + 1];
    if (name)
        set_error(err, code, "the body is %s; " READ_FORMATS, name);
    else if (bytes_match(bytes, 0, LITERAL("--")) &&
             memmem(bytes.data, min_size(bytes.size, TEXT_SAMPLE), "form-data", 9))
        set_error(err, code, "the body is a form, but Content-Type is not multipart/form-data");
    else if (bytes_match(bytes, 0, LITERAL("\xef\xbf\xbd")) ||
             bytes_match(bytes, 0, LITERAL("\xc3\xbf\xc3\x98")) ||
             bytes_match(bytes, 0, LITERAL("\xc2\x89PNG")))
        set_error(err, code, "the body is a binary file that was read as text; " SEND_THE_FILE);
    else if (sample_text(bytes, text))
        set_error(err, code, "the body is %s", describe_text(text));
    else if (!explain_if_stripped(bytes, err))
        set_error(err, code,
                  "the body is in no known image format; " READ_FORMATS
                  ", and bare samples with input_shape");
}
