/* Any bytes as a settings file: an error that gives its place, or values within their ranges. */
#include <stdlib.h>

#include "server/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct settings settings;
    struct error err;
    if (!settings_preset(&settings, &err))
        abort();
    if (config_read_ini(&settings, "fuzzed", span_of_bytes((struct bytes){data, size}), &err)) {
        if (settings.engine.queue < 1 || settings.engine.timeout <= 0 ||
            settings.api.max_body < 1 || !settings.listen ||
            (settings.api.token && !*settings.api.token))
            abort();
        FILE *nowhere = fopen("/dev/null", "we");
        if (nowhere) {
            settings_print(&settings, nowhere);
            fclose(nowhere);
        }
    } else if (strncmp(err.detail, "fuzzed", 6) != 0) {
        abort();
    }
    settings_free(&settings);
    return 0;
}
