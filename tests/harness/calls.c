#include "tests/harness/calls.h"

#include "compute/base/util.h"

static double random_number(struct random *random, const struct param *param, struct shape shape)
{
    double low = param->min, high = param->max;
    if (high - low > 500) {
        /* A range this wide is for places and sizes in the picture, or else for small factors. */
        int side = random_below(random, 2) ? shape.width : shape.height;
        bool is_place = param->kind == PARAM_INT || random_below(random, 2);
        low = fmax(low, is_place ? -0.2 * side - 2 : -1.5);
        high = fmin(high, is_place ? 1.2 * side + 2 : 1.5);
    }
    if (random_below(random, 10) == 0)
        return random_below(random, 2) ? low : high;
    double share = random_between(random, 0, 1);
    /* Small radii and sizes have the most paths. */
    return low + (high - low) * (low >= 0 && high - low > 2 ? share * share * share : share);
}

static void write_numbers(FILE *out, struct random *random, const struct param *param)
{
    static const int counts[] = {1, 2, 2, 6, 6, 6, 9, 9, 15, 25, 225};
    int count = counts[random_below(random, COUNT_OF(counts))];
    for (int i = 0; i < count; i++)
        fprintf(out, "%c%.6g", i ? ',' : '[',
                fmax(param->min, random_between(random, -1, 1.5) / fmax(1, count / 6.0)));
    fputc(']', out);
}

static void write_fields(FILE *out, struct random *random, const struct param *params,
                         struct shape shape, const char *separator);

static void write_value(FILE *out, struct random *random, const struct param *param,
                        struct shape shape)
{
    int choices = 1;
    switch (param->kind) {
    case PARAM_INT:
        fprintf(out, "%ld", lround(random_number(random, param, shape)) | param->odd);
        break;
    case PARAM_REAL:
        fprintf(out, "%.9g", random_number(random, param, shape));
        break;
    case PARAM_BOOL:
        fputs(random_below(random, 2) ? "true" : "false", out);
        break;
    case PARAM_CHOICE:
        while (param->choices[choices])
            choices++;
        fprintf(out, "\"%s\"", param->choices[random_below(random, choices)]);
        break;
    case PARAM_COLOR:
        fprintf(out, "\"%06x%02x\"",
                random_below(random, 3) ? random_below(random, 1 << 24) : 0x606060,
                random_below(random, 2) ? 255 : random_below(random, 256));
        break;
    case PARAM_NUMBERS:
        write_numbers(out, random, param);
        break;
    case PARAM_TEXT:
        fputs(random_below(random, 2) ? "\"Serif\"" : "\"Bold, and\\n\\u05e9\\u05dd\\u231a\"", out);
        break;
    case PARAM_IMAGE:
        fprintf(out, "\"%s\"", param->name);
        break;
    default:
        for (int i = 0, count = 1 + random_below(random, 8); i < count; i++) {
            fputs(i ? ",{" : "[{", out);
            write_fields(out, random, param->record->fields, shape, "");
            fputc('}', out);
        }
        fputc(']', out);
    }
}

static void write_fields(FILE *out, struct random *random, const struct param *params,
                         struct shape shape, const char *separator)
{
    for (const struct param *param = params; param && param->name; param++) {
        bool required = !param->preset && !param->optional;
        /* A brush has no table to draw from; the chosen chains have one. */
        if (param->kind == PARAM_BRUSH || (!required && random_below(random, 5) < 2))
            continue;
        fprintf(out, "%s\"%s\":", separator, param->name);
        write_value(out, random, param, shape);
        separator = ",";
    }
}

void write_random_call(FILE *out, struct random *random, const struct op *op, struct shape shape)
{
    fprintf(out, "{\"op\":\"%s\"", op->name);
    write_fields(out, random, op->params, shape, ",");
    if (op_takes_mask(op) && random_below(random, 4) == 0)
        fputs(",\"mask\":\"mask\"", out);
    fputc('}', out);
}
