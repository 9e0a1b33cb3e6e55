#include "compute/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "compute/base/utf8.h"
#include "compute/base/util.h"

/* Longer texts are cut. A message may be a compiler's log; a field may be a client's. */
#define MESSAGE_BYTES (8 * KIB)
#define FIELD_BYTES 768

/* A process has one standard error, so it has one log. */
static struct {
    enum log_format format;
    enum log_level least;
} config = {LOG_FORMAT_TEXT, LOG_LEVEL_INFO};

struct line {
    char text[2 * MESSAGE_BYTES];
    size_t length;
};

void log_configure(enum log_format format, enum log_level least)
{
    config.format = format;
    config.least = least;
}

bool log_is_on(enum log_level level)
{
    return level >= config.least;
}

static void put_bytes(struct line *line, const char *bytes, size_t size)
{
    size = min_size(size, sizeof line->text - 1 - line->length); /* The newline always fits. */
    memcpy(line->text + line->length, bytes, size);
    line->length += size;
}

static void put(struct line *line, const char *text)
{
    put_bytes(line, text, strlen(text));
}

static void put_escape(struct line *line, unsigned char byte)
{
    char escape[8];
    if (byte == '"' || byte == '\\' || byte == '\n')
        snprintf(escape, sizeof escape, "\\%c", byte == '\n' ? 'n' : byte);
    else if (config.format == LOG_FORMAT_JSON)
        snprintf(escape, sizeof escape, "\\u%04x", byte);
    else
        snprintf(escape, sizeof escape, "\\x%02x", byte);
    put(line, escape);
}

/* C0, DEL, C1, and the two Unicode separators that some readers take for line ends. */
static bool is_control(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (length == 3)
        return bytes[0] == 0xe2 && bytes[1] == 0x80 && (bytes[2] & 0xfe) == 0xa8;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

static void put_escaped(struct line *line, const char *text, size_t limit, bool quoted)
{
    if (quoted)
        put(line, "\"");
    size_t end = line->length + limit;
    for (size_t left = strlen(text), step; left && line->length < end; text += step, left -= step) {
        step = utf8_sequence_length(text, left);
        if (!step || is_control(text, step) || (quoted && (*text == '"' || *text == '\\'))) {
            put_escape(line, (unsigned char)*text);
            step = 1;
        } else {
            put_bytes(line, text, step);
        }
    }
    if (*text)
        put(line, "...");
    if (quoted)
        put(line, "\"");
}

static void put_field(struct line *line, struct log_field field, size_t limit)
{
    bool json = config.format == LOG_FORMAT_JSON;
    put(line, json ? ",\"" : " ");
    put(line, field.name);
    put(line, json ? "\":" : "=");
    put_escaped(line, field.value, limit,
                json ? !field.is_number : !*field.value || strpbrk(field.value, " \"=\\"));
}

static void put_time(struct line *line)
{
    struct timespec now;
    struct tm utc;
    char text[40];
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strftime(text, sizeof text, "%FT%T", gmtime_r(&now.tv_sec, &utc));
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(now.tv_nsec / 1000000));
    put(line, text);
}

static void put_start(struct line *line, enum log_level level, const char *message)
{
    static const char *const levels[] = {"debug", "info", "warning", "error", "info"};
    bool json = config.format == LOG_FORMAT_JSON;
    put(line, json ? "{\"time\":\"" : "");
    put_time(line);
    put(line, json ? "\",\"level\":\"" : " ");
    put(line, levels[level]);
    put(line, json ? "\",\"message\":" : " ");
    put_escaped(line, message, MESSAGE_BYTES, json);
}

void log_fields(enum log_level level, const char *message, const struct log_field *fields,
                int count)
{
    if (!log_is_on(level))
        return;
    struct line line;
    line.length = 0;
    put_start(&line, level, message);
    for (int i = 0; i < count; i++)
        if (fields[i].value)
            put_field(&line, fields[i], FIELD_BYTES);
    put(&line, config.format == LOG_FORMAT_JSON ? "}" : "");
    line.text[line.length++] = '\n';
    fwrite(line.text, 1, line.length, stderr);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (!log_is_on(level))
        return;
    char message[MESSAGE_BYTES + 2];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    log_fields(level, message, NULL, 0);
}
