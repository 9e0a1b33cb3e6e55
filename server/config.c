#include "server/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "compute/base/log.h"
#include "server/cgroup.h"

#define PREFIX "RASTERD_"
#define MAX_FILE_BYTES (256 * KIB)
#define MAX_LINE_BYTES 8189
#define MEMORY_PER_CONNECTION (512 * KIB)

static bool blame(const char *place, struct error *err)
{
    error_add_context(err, place);
    return false;
}

static bool read_file(const char *path, struct arena *arena, struct span *text, struct error *err)
{
    char *data = arena_alloc(arena, MAX_FILE_BYTES);
    if (!data)
        return fail_no_memory(err);
    FILE *file = fopen(path, "rbe");
    *text = (struct span){data, file ? fread(data, 1, MAX_FILE_BYTES, file) : 0};
    int why = !file || ferror(file) ? errno : text->length == MAX_FILE_BYTES ? EFBIG : 0;
    if (file)
        fclose(file);
    return !why || fail(err, ERR_BAD_PARAMETER, "cannot read %s: %s", path, strerror(why));
}

struct ini {
    struct settings *settings;
    struct span rest, text; /* The lines to come, and the present one. */
    char line_end;
    int line, failed_line;
    uint64_t given;
    struct error *err;
};

/* A semicolon parts presets, so there it begins no comment. */
static struct span without_comment(struct span line)
{
    const char *marks = span_starts_with(line, "presets") ? "#" : ";#";
    for (size_t i = 1; i < line.length; i++)
        if (strchr(marks, line.text[i]) && isspace((unsigned char)line.text[i - 1]))
            return span_trim((struct span){line.text, i});
    return line;
}

/*
 * Trimmed, since inih takes an indented line to continue the one before. It has room for only 200
 * bytes, and its own idea of a comment, so on_ini_pair() takes the value from the whole line.
 */
static char *next_ini_line(char *line, int size, void *context)
{
    struct ini *ini = context;
    if (!ini->rest.text || ini->failed_line)
        return NULL;
    ini->line++;
    struct span text = span_split(&ini->rest, ini->line_end);
    if (text.length > MAX_LINE_BYTES) {
        set_error(ini->err, ERR_BAD_PARAMETER, "the line is longer than %d bytes", MAX_LINE_BYTES);
        ini->failed_line = ini->line;
        return NULL;
    }
    ini->text = without_comment(text);
    snprintf(line, (size_t)size, "%.*s\n", min_int((int)ini->text.length, size - 3),
             ini->text.text);
    return line;
}

static bool read_ini_pair(struct ini *ini, struct span name, struct span value, struct error *err)
{
    const struct setting *setting = setting_find(span_unquote(name), err);
    if (!setting)
        return false;
    uint64_t bit = (uint64_t)1 << (setting - all_settings);
    if (ini->given & bit)
        return fail(err, ERR_BAD_PARAMETER, "%s is set more than once", setting->name);
    ini->given |= bit;
    return setting_read(ini->settings, setting, value, err);
}

static struct span value_in(struct span line)
{
    size_t before = 0;
    while (before < line.length && !strchr("=:", line.text[before++]))
        continue;
    return span_trim(span_after(line, before));
}

static int on_ini_pair(void *context, const char *section, const char *name, const char *value)
{
    (void)section;
    struct ini *ini = context;
    if (!read_ini_pair(ini, span_of(name), value_in(ini->text), ini->err))
        ini->failed_line = ini->line;
    return !ini->failed_line;
}

bool config_read_ini(struct settings *settings, const char *path, struct span text,
                     struct error *err)
{
    if (span_is_utf16(text) || memchr(text.text, '\0', text.length))
        return fail(err, ERR_BAD_PARAMETER, "%s is UTF-16, or no text at all; save it as UTF-8",
                    path);
    struct ini ini = {settings, text,
                      .line_end = memchr(text.text, '\n', text.length) ? '\n' : '\r', .err = err};
    int line = ini_parse_stream(next_ini_line, &ini, on_ini_pair, &ini);
    if (line && line != ini.failed_line)
        set_error(err, ERR_BAD_PARAMETER, "expected \"name = value\", or a comment after #");
    else if (!ini.failed_line)
        return true;
    char place[256];
    snprintf(place, sizeof place, "%.200s, line %d", path, line ? line : ini.failed_line);
    return blame(place, err);
}

/* With `report`, only warns of unknown variables: that must wait until the log is set up. */
static bool read_environment(struct settings *settings, bool report, struct error *err)
{
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, PREFIX, strlen(PREFIX)) != 0)
            continue;
        struct span value = span_of(*entry), name = span_split(&value, '=');
        if (!value.length || span_is(name, PREFIX "CONFIG"))
            continue;
        char place[80];
        snprintf(place, sizeof place, "%.*s", SHOWN(name));
        const struct setting *setting = setting_find(span_after(name, strlen(PREFIX)), err);
        if (report && !setting)
            log_warning("ignoring the variable %s: %s", place, err->detail);
        if (!report && setting && !setting_read(settings, setting, value, err))
            return blame(place, err);
    }
    return true;
}

/* The command line, before any of it is applied. */
struct flags {
    const char *config;
    const char *values[64]; /* By setting. */
};

static int operands_of(enum command command)
{
    return command == COMMAND_BATCH ? 2 : command == COMMAND_SIGN;
}

static bool is_store_command(const struct invocation *invocation)
{
    int count = invocation->operand_count;
    const char *verb = count ? invocation->operands[0] : "";
    return strcmp(verb, "list") == 0 ? count <= 2
                                     : strcmp(verb, "delete") == 0 && (count == 2 || count == 3);
}

static bool read_word(const char *word, struct invocation *invocation)
{
    /* A group's name may begin with a hyphen. */
    if (invocation->command == COMMAND_STORE
            ? strncmp(word, "--", 2) != 0 && strcmp(word, "-h") != 0
            : *word != '-' && operands_of(invocation->command)) {
        if (invocation->operand_count < COUNT_OF(invocation->operands))
            invocation->operands[invocation->operand_count] = word;
        invocation->operand_count++;
        return true;
    }
    static const struct {
        const char *word;
        enum command command;
    } commands[] = {
        {"devices", COMMAND_DEVICES}, {"health", COMMAND_HEALTH}, {"--check-config", COMMAND_CHECK},
        {"--help", COMMAND_HELP},     {"-h", COMMAND_HELP},       {"--version", COMMAND_VERSION},
        {"sign", COMMAND_SIGN},       {"batch", COMMAND_BATCH},   {"store", COMMAND_STORE},
    };
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(word, commands[i].word) == 0) {
            if (commands[i].command > invocation->command)
                invocation->command = commands[i].command;
            return true;
        }
    }
    invocation->json |= strcmp(word, "--json") == 0;
    return strcmp(word, "--json") == 0;
}

/* Reads --name=value or --name value, and moves `*word` to the last word taken. */
static bool read_flag(char ***word, struct flags *flags, struct invocation *invocation,
                      struct error *err)
{
    const char *flag = **word, *next = (*word)[1];
    if (strncmp(flag, "--", 2) != 0)
        return fail(err, ERR_BAD_PARAMETER, "unknown command \"%s\"; see rasterd --help", flag);
    struct span value = span_of(flag + 2), name = span_split(&value, '=');
    const struct setting *setting = NULL;
    bool is_switch = false, ignored;
    bool is_for_batch = invocation->command == COMMAND_BATCH && batch_flag_exists(name, &is_switch);
    if (!is_for_batch && !span_is(name, "config")) {
        setting = setting_find(name, err);
        if (!setting)
            return invocation->command == COMMAND_BATCH ? batch_flag_refuse(name, err)
                                                        : blame("the command line", err);
        is_switch = setting->kind == SETTING_BOOL;
    }
    if (!value.text && is_switch && !span_to_bool(span_of(next), &ignored))
        value.text = "true";
    if (!value.text && (!next || strncmp(next, "--", 2) == 0))
        return fail(err, ERR_BAD_PARAMETER, "%s needs a value", flag);
    if (!value.text)
        value.text = *++*word;
    if (is_for_batch)
        return batch_flag_read(&invocation->batch, name, value.text, err);
    *(setting ? &flags->values[setting - all_settings] : &flags->config) = value.text;
    return true;
}

static bool apply_flags(struct settings *settings, const struct flags *flags, struct error *err)
{
    for (int i = 0; all_settings[i].name; i++) {
        char place[40];
        snprintf(place, sizeof place, "--%s", all_settings[i].name);
        if (flags->values[i] &&
            !setting_read(settings, &all_settings[i], span_of(flags->values[i]), err))
            return blame(place, err);
    }
    return true;
}

/* Reads the secret `name` from the file that the setting NAME-file gives, if it gives one. */
static bool read_secret_file(struct settings *settings, const char *name, const char *value,
                             const char *path, struct error *err)
{
    if (!path)
        return true;
    if (value)
        return fail(err, ERR_BAD_PARAMETER, "set %s or %s-file, not both", name, name);
    char place[40];
    snprintf(place, sizeof place, "%s-file", name);
    struct span text;
    return (read_file(path, &settings->arena, &text, err) &&
            setting_read(settings, setting_find(span_of(name), err), text, err)) ||
           blame(place, err);
}

/* A bundle's own brushes, else the system's. */
static const char *find_brushes(struct arena *arena)
{
    char program[PATH_MAX] = "", bundled[PATH_MAX + 32];
    (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    const char *slash = strrchr(program, '/');
    snprintf(bundled, sizeof bundled, "%.*s/../share/brushes", slash ? (int)(slash - program) : 0,
             program);
    const char *const folders[] = {bundled, "/usr/share/mypaint-data/2.0/brushes",
                                   "/usr/share/mypaint-data/1.0/brushes"};
    for (int i = 0; i < COUNT_OF(folders); i++)
        if (access(folders[i], R_OK | X_OK) == 0)
            return arena_text(arena, folders[i], strlen(folders[i]));
    return NULL;
}

static int count_cores(void)
{
    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return cgroup_cores("", known ? CPU_COUNT(&allowed) : CPU_SETSIZE);
}

/* As in struct codec_env. A name may also be "all" or "none". */
static unsigned set_of_formats(const char *const *names)
{
    unsigned set = 0;
    for (; *names; names++) {
        const struct codec *codec = codec_find(*names);
        set |= codec ? 1U << codec_index(codec) : strcmp(*names, "all") == 0 ? ~0U : 0;
    }
    return set;
}

static void fill_defaults(struct settings *settings)
{
    struct engine_settings *engine = &settings->engine;
    size_t memory =
        cgroup_memory("", (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE));
    if (!engine->threads)
        engine->threads = count_cores();
    if (!engine->memory)
        engine->memory = round_up(memory / 2, MIB);
    if (engine->store_memory == UNSET_SIZE)
        engine->store_memory = round_up(memory / 4, MIB);
    if (!settings->api.max_connections)
        settings->api.max_connections =
            (int)max_size(64, min_size(engine->memory / MEMORY_PER_CONNECTION, 4096));
    if (!settings->api.brush_dir)
        settings->api.brush_dir = find_brushes(&settings->arena);
    engine->isa = min_int(settings->isa, isa_detect());
    engine->formats = settings->formats ? set_of_formats(settings->formats) : ~0U;
    static const char *const untrusted[] = {"heif", "avif", "jxl", "svg", "tiff", "ora", NULL};
    engine->sandbox.is_default = !settings->sandbox;
    engine->sandbox.formats = set_of_formats(settings->sandbox ? settings->sandbox : untrusted);
}

/* Whether two executors or device ids have a device in common. */
static bool overlap(const char *a, const char *b)
{
    size_t length = min_size(strlen(a), strlen(b));
    return strcmp(a, b) == 0 ||
           (strncmp(a, b, length) == 0 && (a[length] == ':' || b[length] == ':'));
}

static bool check_required(const struct engine_settings *engine, struct error *err)
{
    for (int i = 0; engine->executors && engine->require && engine->require[i]; i++) {
        bool opened = false;
        for (int j = 0; engine->executors[j]; j++)
            opened |= overlap(engine->require[i], engine->executors[j]);
        if (!opened)
            return fail(err, ERR_BAD_PARAMETER, "require names %s, which executors leaves out",
                        engine->require[i]);
    }
    return true;
}

/* Whoever sets store-keep alone would lose the images sooner than they think. */
static bool check_store(const struct engine_settings *engine, struct error *err)
{
    return engine->store_dir || engine->store_keep <= 0 ||
           fail(err, ERR_BAD_PARAMETER,
                "store-keep needs store-dir; without that, store-ttl says how long images last");
}

static bool read_sources(struct settings *settings, const struct flags *flags, struct error *err)
{
    struct span text;
    if (flags->config && *flags->config &&
        !(read_file(flags->config, &settings->arena, &text, err) &&
          config_read_ini(settings, flags->config, text, err)))
        return false;
    return read_environment(settings, false, err) && apply_flags(settings, flags, err);
}

bool config_load(char **argv, struct settings *settings, struct invocation *invocation,
                 struct error *err)
{
    struct flags flags = {getenv(PREFIX "CONFIG")};
    *invocation = (struct invocation){COMMAND_SERVE};
    if (!settings_preset(settings, err))
        return false;
    for (char **word = argv + 1; *word; word++)
        if (!read_word(*word, invocation) && !read_flag(&word, &flags, invocation, err))
            return false;
    if (invocation->command >= COMMAND_HELP)
        return true;
    if (operands_of(invocation->command) &&
        invocation->operand_count != operands_of(invocation->command))
        return fail(err, ERR_BAD_PARAMETER, "expected \"rasterd %s\"; see rasterd --help",
                    invocation->command == COMMAND_SIGN ? "sign URL" : "batch IN OUT --ops CHAIN");
    if (invocation->command == COMMAND_STORE && !is_store_command(invocation))
        return fail(
            err, ERR_BAD_PARAMETER,
            "expected \"rasterd store list [GROUP]\" or \"rasterd store delete GROUP [NAME]\"");
    if (invocation->json && invocation->command != COMMAND_DEVICES)
        return fail(err, ERR_BAD_PARAMETER,
                    "--json is for \"rasterd devices\"; the log has --log-format json");
    if (!read_sources(settings, &flags, err))
        return false;
    log_configure(settings->log_format, settings->log_level);
    /* A probe runs every few seconds, and perhaps as a user who cannot read the token. */
    if (invocation->command == COMMAND_HEALTH)
        return true;
    if (invocation->command == COMMAND_STORE)
        return settings->engine.store_dir ||
               fail(err, ERR_BAD_PARAMETER, "rasterd store needs the setting store-dir");
    read_environment(settings, true, err);
    fill_defaults(settings);
    return check_required(&settings->engine, err) && check_store(&settings->engine, err) &&
           read_secret_file(settings, "token", settings->api.token, settings->token_file, err) &&
           read_secret_file(settings, "url-key", settings->api.origin.keys_text,
                            settings->url_key_file, err) &&
           origin_settings_parse(&settings->api.origin, &settings->arena, err) &&
           imgproxy_settings_check(&settings->api.imgproxy,
                                   settings->api.token || settings->api.origin.keys, err);
}
