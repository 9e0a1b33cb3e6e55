/* The daemon's settings: what they are, and what each may hold. */
#pragma once

#include <stdio.h>

#include "api/api.h"

#define UNSET_SIZE SIZE_MAX /* For a size that may be 0. */

struct settings {
    struct engine_settings engine;
    struct api_settings api;
    const char *listen, *token_file, *url_key_file;
    const char *const *formats, *const *sandbox;
    double client_timeout, drain_delay;
    bool exit_when_unfit;
    int isa, log_format, log_level;
    struct arena arena; /* Holds the strings. */
};

enum setting_kind {
    SETTING_COUNT,     /* int */
    SETTING_BIG_COUNT, /* int64_t */
    SETTING_SIZE,      /* size_t */
    SETTING_DURATION,  /* double, in seconds */
    SETTING_BOOL,      /* bool */
    SETTING_CHOICE,    /* int, an index into `choices` */
    SETTING_TEXT,      /* const char *; NULL if it is empty */
    SETTING_LIST, /* const char *const *, in lower case and ended by NULL; NULL if it is empty */
};

struct setting {
    const char *name;
    enum setting_kind kind;
    size_t offset;
    const char *preset; /* NULL: none, or config.c works one out. */
    double min, max;
    const char *const *choices;
    bool (*is_valid)(const char *text); /* Of a text, or of each item of a list. */
    const char *wanted;                 /* What `is_valid` takes. */
    bool is_secret;
    const char *help;
};

/* A NULL name ends the table. */
extern const struct setting all_settings[];

/* In any letter case, and with '_' for '-'. The error suggests a name that is near. */
const struct setting *setting_find(struct span name, struct error *err);

/* The error says what would be right. */
bool setting_read(struct settings *settings, const struct setting *setting, struct span text,
                  struct error *err);

/* Zeroes the settings, and gives them their presets. */
bool settings_preset(struct settings *settings, struct error *err);

/* As an INI file, without the token. */
void settings_print(const struct settings *settings, FILE *out);

void settings_free(struct settings *settings);
