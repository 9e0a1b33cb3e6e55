/*
 * The daemon's log, on standard error. Any thread may call, and lines never mix. While nobody reads
 * them, they are dropped and counted, so that the log cannot hold up the daemon.
 */
#pragma once

#include <stdbool.h>

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_NOTICE, /* Shown as info, whatever the level: what a launcher must be able to read. */
};

enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

struct log_field {
    const char *name;
    const char *value; /* NULL leaves the field out. */
    bool is_number;    /* JSON gets it without quotes. */
};

/* Before any other thread starts. Until then the log is text, from LOG_LEVEL_INFO up. */
void log_configure(enum log_format format, enum log_level least);

bool log_is_on(enum log_level level);

/* A message with `name=value` pairs after it; in JSON they are members. */
void log_fields(enum log_level level, const char *message, const struct log_field *fields,
                int count);

/* Control characters and invalid UTF-8 are escaped, so a client's text stays text. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_debug(...) log_line(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_line(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_line(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_line(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_notice(...) log_line(LOG_LEVEL_NOTICE, __VA_ARGS__)
