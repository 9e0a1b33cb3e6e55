#include "server/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/parse/nearest.h"
#include "api/parse/options.h"
#include "server/address.h"

#define FIELD(member) .offset = offsetof(struct settings, member)
#define READ_FORMAT_NAMES \
    "jpeg, png, webp, heif, avif, jxl, svg, tiff, ora, gif, bmp, tga, pnm, npy and raw"
#define TIB 1099511627776.0
#define YEAR (365 * 86400.0)

static bool is_executor(const char *text)
{
    return is_executor_or_device(span_of(text));
}

static bool is_executor_or_all(const char *text)
{
    return is_executor(text) || strcmp(text, "all") == 0;
}

static bool is_executor_or_none(const char *text)
{
    return is_executor(text) || strcmp(text, "none") == 0;
}

static bool is_read_format(const char *text)
{
    const struct codec *codec = codec_find(text);
    return (codec && codec->decode) || strcmp(text, "all") == 0;
}

static bool is_read_format_or_none(const char *text)
{
    return is_read_format(text) || strcmp(text, "none") == 0;
}

static bool is_picture_format_or_none(const char *text)
{
    const struct codec *codec = codec_find(text);
    return (codec && codec->encode && span_starts_with(span_of(codec->media_type), "image/")) ||
           strcmp(text, "none") == 0;
}

static bool is_origin(const char *text)
{
    const char *host = strstr(text, "://");
    return strcmp(text, "*") == 0 || strcmp(text, "null") == 0 ||
           (host && span_is_made_of(span_between(text, host), "+-.") &&
            span_is_made_of(span_of(host + 3), "-._:[]"));
}

static bool is_token(const char *text)
{
    for (; *text; text++)
        if (!isgraph((unsigned char)*text))
            return false;
    return true;
}

static bool is_preset_name(const char *text)
{
    return span_is_made_of(span_of(text), "_-");
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && access(path, R_OK | X_OK) == 0;
}

static bool is_path_prefix(const char *text)
{
    return text[0] == '/' && span_is_made_of(span_of(text), "/-._~");
}

static bool is_asset_name(const char *text)
{
    return span_is_made_of(span_of(text), "-_.");
}

/* Each in the order of its enum. */
static const char *const isas[] = {"base", "avx2", "avx512", NULL};
static const char *const log_formats[] = {"text", "json", NULL};
static const char *const log_levels[] = {"debug", "info", "warning", "error", NULL};

const struct setting all_settings[] = {
    {"listen", SETTING_TEXT, FIELD(listen), .preset = "127.0.0.1:8080",
     .is_valid = address_is_valid, .wanted = "HOST:PORT, [IPV6]:PORT or unix:PATH",
     .help = "HOST:PORT, [IPV6]:PORT or unix:PATH; a socket from systemd wins"},
    {"executors", SETTING_LIST, FIELD(engine.executors), .preset = "all",
     .is_valid = is_executor_or_all,
     .wanted = "all, or a list of cuda, opencl, openmp and device ids such as cuda:1",
     .help = "which of cuda, opencl, openmp or their device ids to open"},
    {"require", SETTING_LIST, FIELD(engine.require), .preset = "none",
     .is_valid = is_executor_or_none,
     .wanted = "none, or a list of cuda, opencl, openmp and device ids such as cuda:1",
     .help = "the executors or device ids that /ready needs"},
    {"exit-when-unfit", SETTING_BOOL, FIELD(exit_when_unfit), .preset = "false",
     .help = "exit with 1 if a required executor fails at start or is lost"},
    {"isa", SETTING_CHOICE, FIELD(isa), .preset = "avx512", .choices = isas,
     .help = "the highest instruction set to use, if the CPU has it"},
    {"nvdec", SETTING_BOOL, FIELD(engine.nvdec), .preset = "true",
     .help = "whether the video engines of NVIDIA cards decode HEIC"},
    {"threads", SETTING_COUNT, FIELD(engine.threads), .min = 1, .max = 1024,
     .help = "cores for all jobs together (the cgroup's)"},
    {"memory", SETTING_SIZE, FIELD(engine.memory), .min = MIB, .max = 1024 * TIB,
     .help = "for all bodies, jobs and answers together (half the cgroup's)"},
    {"queue", SETTING_COUNT, FIELD(engine.queue), .preset = "256", .min = 1, .max = 1e6,
     .help = "jobs that may wait"},
    {"timeout", SETTING_DURATION, FIELD(engine.timeout), .preset = "30s", .min = 0.001, .max = YEAR,
     .help = "a job's deadline"},
    {"client-timeout", SETTING_DURATION, FIELD(client_timeout), .preset = "10s", .min = 0.1,
     .max = 86400, .help = "how long a client may stall, sending or reading"},
    {"max-connections", SETTING_COUNT, FIELD(api.max_connections), .min = 1, .max = 1e6,
     .help = "open at once (one for each 512K of memory, 64 to 4096)"},
    {"max-body", SETTING_SIZE, FIELD(api.max_body), .preset = "256M", .min = 1, .max = TIB,
     .help = "the largest request body, or file from a source"},
    {"max-pixels", SETTING_BIG_COUNT, FIELD(engine.max_pixels), .preset = "256000000", .min = 1,
     .max = 1e12, .help = "in any input, intermediate or output, over all its frames"},
    {"max-frames", SETTING_COUNT, FIELD(engine.max_frames), .preset = "1000", .min = 1, .max = 1e5,
     .help = "in an animation that is processed whole"},
    {"max-ops", SETTING_COUNT, FIELD(api.max_ops), .preset = "64", .min = 1, .max = 4096,
     .help = "in a chain, layer groups included"},
    {"max-dabs", SETTING_COUNT, FIELD(engine.max_dabs), .preset = "1000000", .min = 1, .max = 1e9,
     .help = "in a request"},
    {"store-memory", SETTING_SIZE, FIELD(engine.store_memory), .max = 1024 * TIB,
     .help = "for stored images (a quarter of the cgroup's)"},
    {"store-ttl", SETTING_DURATION, FIELD(engine.store_ttl), .preset = "1h", .min = 0.001,
     .max = 100 * YEAR, .help = "how long an unused group of stored images stays in memory"},
    {"store-dir", SETTING_TEXT, FIELD(engine.store_dir),
     .help = "a folder in which stored images outlast the daemon"},
    {"store-disk", SETTING_SIZE, FIELD(engine.store_disk), .preset = "10G", .min = MIB,
     .max = 1024 * TIB, .help = "the most that store-dir may hold"},
    {"store-keep", SETTING_DURATION, FIELD(engine.store_keep), .preset = "0s", .max = 100 * YEAR,
     .help = "how long an unused group stays in store-dir; 0 is for ever"},
    {"exact", SETTING_BOOL, FIELD(api.exact), .preset = "false",
     .help = "the default of the request option exact"},
    {"formats", SETTING_LIST, FIELD(formats), .preset = "all", .is_valid = is_read_format,
     .wanted = "all, or a list of " READ_FORMAT_NAMES, .help = "which decoders are on"},
    {"sandbox", SETTING_LIST, FIELD(sandbox), .is_valid = is_read_format_or_none,
     .wanted = "all, none, or a list of " READ_FORMAT_NAMES,
     .help = "the formats that only confined workers parse (heif, avif, jxl, svg, tiff, ora)"},
    {"auto-formats", SETTING_LIST, FIELD(api.auto_formats), .preset = "webp",
     .is_valid = is_picture_format_or_none,
     .wanted = "none, or a list of formats that this build writes, such as avif,webp",
     .help = "what format=auto prefers, if Accept lists it"},
    {"token", SETTING_TEXT, FIELD(api.token), .is_valid = is_token, .is_secret = true,
     .wanted = "printable ASCII without spaces", .help = "the bearer token for all of /v1"},
    {"token-file", SETTING_TEXT, FIELD(token_file), .help = "a file that holds the token"},
    {"cors-origins", SETTING_LIST, FIELD(api.cors_origins), .is_valid = is_origin,
     .wanted = "*, or a list of origins such as https://app.example.com, without a path",
     .help = "other origins whose pages may call, or *"},
    {"sources", SETTING_TEXT, FIELD(api.origin.sources_text),
     .help = "what /img/ serves: NAME=FOLDER, NAME=https://... or NAME=s3://..., with commas"},
    {"s3-endpoint", SETTING_TEXT, FIELD(api.origin.s3.endpoint),
     .help = "the URL of an S3 service (AWS_ENDPOINT_URL, else AWS's)"},
    {"s3-region", SETTING_TEXT, FIELD(api.origin.s3.region),
     .help = "the buckets' region (AWS_REGION, else us-east-1)"},
    {"url-key", SETTING_TEXT, FIELD(api.origin.keys_text), .is_secret = true,
     .wanted = "one key, or several with commas",
     .help = "the keys that /img/ URLs must be signed with"},
    {"url-key-file", SETTING_TEXT, FIELD(url_key_file), .help = "a file that holds those keys"},
    {"presets", SETTING_TEXT, FIELD(api.origin.presets_text),
     .help = "named queries for /img/, such as thumb=w=200&h=200;card=w=640"},
    {"public-presets", SETTING_LIST, FIELD(api.origin.public_presets), .is_valid = is_preset_name,
     .wanted = "a list of names from presets",
     .help = "the presets that need no signature or token"},
    {"max-age", SETTING_DURATION, FIELD(api.origin.max_age), .preset = "1d", .max = 10 * YEAR,
     .help = "how long a cache may keep a picture from /img/"},
    {"fetch-timeout", SETTING_DURATION, FIELD(api.origin.fetch_timeout), .preset = "10s",
     .min = 0.001, .max = 3600, .help = "how long a source may take to give a file"},
    {"asset-dir", SETTING_TEXT, FIELD(engine.asset_dir), .is_valid = is_folder,
     .wanted = "a folder that can be read", .help = "logos, tips and textures, read at start"},
    {"brush-dir", SETTING_TEXT, FIELD(api.brush_dir), .is_valid = is_folder,
     .wanted = "a folder that can be read",
     .help = "MyPaint brushes, read at start (those of mypaint-brushes)"},
    {"imgproxy-prefix", SETTING_TEXT, FIELD(api.imgproxy.prefix), .is_valid = is_path_prefix,
     .wanted = "a path such as / or /imgproxy", .help = "serves imgproxy's URLs under this path"},
    {"imgproxy-key", SETTING_TEXT, FIELD(api.imgproxy.keys), .is_secret = true, .wanted = "in hex",
     .help = "the key of their signatures in hex, or several"},
    {"imgproxy-salt", SETTING_TEXT, FIELD(api.imgproxy.salts), .is_secret = true,
     .wanted = "in hex", .help = "the salt for each key, in hex"},
    {"imgproxy-signature-size", SETTING_COUNT, FIELD(api.imgproxy.signature_size), .preset = "32",
     .min = 1, .max = 32, .help = "the bytes of a signature that are sent"},
    {"imgproxy-base-url", SETTING_TEXT, FIELD(api.imgproxy.base_url),
     .help = "what goes before the source of each such URL"},
    {"imgproxy-presets", SETTING_TEXT, FIELD(api.imgproxy.presets),
     .help = "such as thumb=rs:fill:200:200/q:70,wide=w:1200"},
    {"imgproxy-only-presets", SETTING_BOOL, FIELD(api.imgproxy.only_presets), .preset = "false",
     .help = "whether such a URL lists presets in place of options"},
    {"imgproxy-auto-format", SETTING_BOOL, FIELD(api.imgproxy.auto_format), .preset = "false",
     .help = "whether one that names no format gets one of auto-formats"},
    {"imgproxy-watermark", SETTING_TEXT, FIELD(api.imgproxy.watermark), .is_valid = is_asset_name,
     .wanted = "the name of an image of asset-dir, without its extension",
     .help = "the image of asset-dir that the option watermark lays on"},
    {"drain-delay", SETTING_DURATION, FIELD(drain_delay), .preset = "0s", .max = 86400,
     .help = "after SIGTERM, how long to go on serving while /ready says 503"},
    {"log-format", SETTING_CHOICE, FIELD(log_format), .preset = "text", .choices = log_formats,
     .help = "text or json"},
    {"log-level", SETTING_CHOICE, FIELD(log_level), .preset = "info", .choices = log_levels,
     .help = "debug, info, warning or error"},
    {0},
};

const struct setting *setting_find(struct span name, struct error *err)
{
    char text[64];
    struct nearest nearest = {{text, min_size(name.length, sizeof text)}};
    for (size_t i = 0; i < nearest.wanted.length; i++)
        text[i] = name.text[i] == '_' ? '-' : name.text[i];
    for (const struct setting *setting = all_settings; setting->name; setting++) {
        if (span_is(nearest.wanted, setting->name))
            return setting;
        nearest_offer(&nearest, setting->name);
    }
    if (nearest.name)
        set_error(err, ERR_BAD_PARAMETER, "unknown setting \"%.*s\"; the nearest is \"%s\"",
                  SHOWN(name), nearest.name);
    else
        set_error(err, ERR_BAD_PARAMETER, "unknown setting \"%.*s\"; rasterd --help lists them",
                  SHOWN(name));
    return NULL;
}

/* The first of each table's names is the one printed. Sizes are binary, however they are spelt. */
struct unit {
    double factor;
    const char *names[6];
};

static const struct unit size_units[] = {
    {TIB, {"T", "TB", "Ti", "TiB"}},
    {GIB, {"G", "GB", "Gi", "GiB"}},
    {MIB, {"M", "MB", "Mi", "MiB"}},
    {KIB, {"K", "KB", "Ki", "KiB"}},
    {1, {"", "B"}},
    {0},
};
static const struct unit time_units[] = {
    {86400, {"d", "day", "days"}},
    {3600, {"h", "hour", "hours"}},
    {60, {"m", "min", "minute", "minutes"}},
    {1, {"s", "", "sec", "second", "seconds"}},
    {0.001, {"ms"}},
    {0},
};
static const struct unit no_units[] = {{1, {""}}, {0}};

static const struct unit *units_of(const struct setting *setting)
{
    return setting->kind == SETTING_SIZE       ? size_units
           : setting->kind == SETTING_DURATION ? time_units
                                               : no_units;
}

static const char *format_amount(const struct setting *setting, double amount, char text[32])
{
    const struct unit *unit = units_of(setting);
    while (unit[1].factor > 0 &&
           (amount == 0 ? unit->factor != 1 : fmod(amount, unit->factor) != 0))
        unit++;
    snprintf(text, 32, "%.15g%s", amount / unit->factor, unit->names[0]);
    return text;
}

static bool read_amount(const struct setting *setting, struct span text, double *amount,
                        struct error *err)
{
    struct span number = text;
    while (number.length && isalpha((unsigned char)number.text[number.length - 1]))
        number.length--;
    const struct unit *unit = units_of(setting);
    while (unit->factor > 0 && span_find(span_after(text, number.length), unit->names) < 0)
        unit++;
    bool is_count = units_of(setting) == no_units;
    if (unit->factor > 0 && span_to_number(span_trim(number), amount)) {
        *amount *= unit->factor;
        if (*amount >= setting->min && *amount <= setting->max &&
            (*amount == floor(*amount) || setting->kind == SETTING_DURATION || unit->factor > 1))
            return true;
    }
    char low[32], high[32];
    return fail(err, ERR_BAD_PARAMETER, "%s must be %s from %s to %s, not \"%.*s\"", setting->name,
                is_count                        ? "a whole number"
                : setting->kind == SETTING_SIZE ? "a size such as 64M or 2G,"
                                                : "a time such as 500ms, 30s or 5m,",
                format_amount(setting, setting->min, low),
                format_amount(setting, setting->max, high), SHOWN(text));
}

static bool refuse(const struct setting *setting, const char *wanted, struct span text,
                   struct error *err)
{
    if (setting->is_secret)
        return fail(err, ERR_BAD_PARAMETER, "%s must be %s", setting->name, wanted);
    return fail(err, ERR_BAD_PARAMETER, "%s must be %s, not \"%.*s\"", setting->name, wanted,
                (int)min_size(text.length, 200), text.text);
}

static bool read_text(struct arena *arena, const struct setting *setting, struct span text,
                      const char **field, struct error *err)
{
    *field = NULL;
    /* An empty token is more likely a slip than a wish for none. */
    if (!text.length)
        return !(setting->preset || setting->is_secret) ||
               refuse(setting, setting->wanted, text, err);
    *field = arena_text(arena, text.text, text.length);
    if (!*field)
        return fail_no_memory(err);
    return !setting->is_valid || setting->is_valid(*field) ||
           refuse(setting, setting->wanted, text, err);
}

/* The word that stands for no list, or NULL if the setting has none. */
static const char *word_for_no_list(const struct setting *setting)
{
    return !setting->preset ? NULL : strcmp(setting->preset, "all") == 0 ? "all" : "none";
}

/* Commas or spaces part the items. */
static bool read_list(struct arena *arena, const struct setting *setting, struct span text,
                      const char *const **field, struct error *err)
{
    char *copy = span_to_lower(text, arena), *rest;
    const char **items = arena_alloc(arena, (text.length / 2 + 2) * sizeof *items);
    if (!copy || !items)
        return fail_no_memory(err);
    static const char separators[] = ", \t\"'\u00a0";
    int count = 0;
    for (char *item = strtok_r(copy, separators, &rest); item;
         item = strtok_r(NULL, separators, &rest)) {
        if (item[1] && item[strlen(item) - 1] == '/')
            item[strlen(item) - 1] = '\0';
        if (!setting->is_valid(item))
            return refuse(setting, setting->wanted, span_of(item), err);
        items[count++] = item;
    }
    const char *word = word_for_no_list(setting);
    bool has_word = word && span_find(span_of(word), items) >= 0;
    bool would_mean_all = !count && span_is(span_of(setting->preset), "all");
    if ((has_word && count > 1) || would_mean_all)
        return refuse(setting, setting->wanted, text, err);
    *field = count && !has_word ? items : NULL;
    return true;
}

bool setting_read(struct settings *settings, const struct setting *setting, struct span text,
                  struct error *err)
{
    void *field = (char *)settings + setting->offset;
    char choices[100];
    double amount;
    text = span_unquote(text);
    switch (setting->kind) {
    case SETTING_BOOL:
        return span_to_bool(text, field) || refuse(setting, "true or false", text, err);
    case SETTING_CHOICE:
        *(int *)field = span_find(text, setting->choices);
        return *(int *)field >= 0 ||
               refuse(setting, join_words(setting->choices, choices, sizeof choices), text, err);
    case SETTING_TEXT:
        return read_text(&settings->arena, setting, text, field, err);
    case SETTING_LIST:
        return read_list(&settings->arena, setting, text, field, err);
    default:
        break;
    }
    if (!read_amount(setting, text, &amount, err))
        return false;
    if (setting->kind == SETTING_COUNT)
        *(int *)field = (int)amount;
    else if (setting->kind == SETTING_BIG_COUNT)
        *(int64_t *)field = (int64_t)amount;
    else if (setting->kind == SETTING_SIZE)
        *(size_t *)field = (size_t)amount;
    else
        *(double *)field = amount;
    return true;
}

bool settings_preset(struct settings *settings, struct error *err)
{
    *settings = (struct settings){.engine.store_memory = UNSET_SIZE};
    for (const struct setting *setting = all_settings; setting->name; setting++)
        if (setting->preset && !setting_read(settings, setting, span_of(setting->preset), err))
            return false;
    return true;
}

static void print_value(const struct setting *setting, const void *field, FILE *out)
{
    char text[32];
    switch (setting->kind) {
    case SETTING_COUNT:
        fprintf(out, " %d", *(const int *)field);
        break;
    case SETTING_BIG_COUNT:
        fprintf(out, " %" PRId64, *(const int64_t *)field);
        break;
    case SETTING_SIZE:
        fprintf(out, " %s", format_amount(setting, (double)*(const size_t *)field, text));
        break;
    case SETTING_DURATION:
        fprintf(out, " %s", format_amount(setting, *(const double *)field, text));
        break;
    case SETTING_BOOL:
        fputs(*(const bool *)field ? " true" : " false", out);
        break;
    case SETTING_CHOICE:
        fprintf(out, " %s", setting->choices[*(const int *)field]);
        break;
    case SETTING_TEXT:
        if (*(const char *const *)field)
            fprintf(out, " %s", *(const char *const *)field);
        break;
    case SETTING_LIST: {
        const char *const *items = *(const char *const *const *)field;
        for (int i = 0; items && items[i]; i++)
            fprintf(out, "%s %s", i ? "," : "", items[i]);
        if (!items && setting->preset)
            fprintf(out, " %s", word_for_no_list(setting));
    }
    }
}

void settings_print(const struct settings *settings, FILE *out)
{
    for (const struct setting *setting = all_settings; setting->name; setting++) {
        const void *field = (const char *)settings + setting->offset;
        if (setting->is_secret) {
            fprintf(out, "# %s is %s\n", setting->name,
                    *(const char *const *)field ? "set" : "not set");
            continue;
        }
        fprintf(out, "%s =", setting->name);
        print_value(setting, field, out);
        fputc('\n', out);
    }
}

void settings_free(struct settings *settings)
{
    arena_free(&settings->arena);
}
