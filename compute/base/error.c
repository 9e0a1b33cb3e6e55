#include "compute/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void set_error(struct error *err, enum error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err->code = code;
    vsnprintf(err->detail, sizeof err->detail, format, args);
    va_end(args);
}

void error_add_context(struct error *err, const char *context)
{
    struct error inner = *err;
    set_error(err, inner.code, "%s: %s", context, inner.detail);
}
