#include "compute/base/log.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "compute/base/utf8.h"
#include "compute/base/util.h"

/* Longer texts are cut. A message may be a compiler's log; a field may be a client's. */
#define MESSAGE_BYTES (8 * KIB)
#define FIELD_BYTES 768
/* How long the reader may keep a line waiting, before lines are dropped until it reads again. */
#define PATIENCE_MILLISECONDS 100

/* A process has one standard error, so it has one log. */
static struct {
    enum log_format format;
    enum log_level least;
    bool is_file; /* Then there is no reader to wait for. */
} config = {LOG_FORMAT_TEXT, LOG_LEVEL_INFO};

static struct {
    pthread_mutex_t lock;
    size_t dropped; /* Lines since the last that was written. */
    bool is_mid_line;
} output = {PTHREAD_MUTEX_INITIALIZER};

struct line {
    char text[2 * MESSAGE_BYTES];
    size_t length;
};

void log_configure(enum log_format format, enum log_level least)
{
    config.format = format;
    config.least = least;
    struct stat status;
    config.is_file = fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode);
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

static void put_end(struct line *line)
{
    put(line, config.format == LOG_FORMAT_JSON ? "}" : "");
    line->text[line->length++] = '\n';
}

static bool has_room(int milliseconds)
{
    struct pollfd events = {STDERR_FILENO, POLLOUT};
    return config.is_file || (poll(&events, 1, milliseconds) > 0 && events.revents == POLLOUT);
}

/* A pipe that has any room takes PIPE_BUF bytes without blocking. */
static bool write_line(const struct line *line)
{
    for (size_t at = 0; at < line->length;) {
        if (!has_room(PATIENCE_MILLISECONDS))
            return false;
        size_t size = min_size(line->length - at, config.is_file ? SIZE_MAX : PIPE_BUF);
        ssize_t written = write(STDERR_FILENO, line->text + at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        at += (size_t)written;
        output.is_mid_line = at < line->length;
    }
    return true;
}

static bool report_dropped(void)
{
    char message[80];
    snprintf(message, sizeof message, "dropped %zu lines that standard error did not take",
             output.dropped);
    struct line line;
    line.length = 0;
    put(&line, output.is_mid_line ? "\n" : "");
    put_start(&line, LOG_LEVEL_WARNING, message);
    put_end(&line);
    return write_line(&line);
}

static void emit(const struct line *line)
{
    pthread_mutex_lock(&output.lock);
    if (output.dropped && has_room(0) && report_dropped())
        output.dropped = 0;
    if (output.dropped || !write_line(line))
        output.dropped++;
    pthread_mutex_unlock(&output.lock);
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
    put_end(&line);
    emit(&line);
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
