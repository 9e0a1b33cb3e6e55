#include "api/render/document.h"

#include <math.h>

#include "api/render/writer.h"
#include "compute/base/utf8.h"

json_t *document_text(const char *text)
{
    char clean[3000];
    size_t length = 0;
    for (struct span rest = span_of(text); rest.length && length + 4 <= sizeof clean;) {
        size_t step = utf8_sequence_length(rest.text, rest.length);
        struct span letter = step ? (struct span){rest.text, step} : span_of("\ufffd");
        memcpy(clean + length, letter.text, letter.length);
        length += letter.length;
        rest = span_after(rest, max_size(step, 1));
    }
    return json_stringn(clean, length);
}

json_t *document_number(double number)
{
    bool whole = number == floor(number) && fabs(number) < 1e15;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

json_t *document_words(const char *const *words)
{
    json_t *list = json_array();
    for (int i = 0; words[i]; i++)
        json_array_append_new(list, json_string(words[i]));
    return list;
}

json_t *document_preset(const struct param *param)
{
    struct span text = span_of(param->preset);
    double number;
    bool flag;
    if ((param->kind == PARAM_INT || param->kind == PARAM_REAL) && span_to_number(text, &number))
        return document_number(number);
    if (param->kind == PARAM_BOOL && span_to_bool(text, &flag))
        return json_boolean(flag);
    return json_string(param->preset);
}

json_t *document_shape(const char *key, const char *value, struct shape shape)
{
    return json_pack("{ss? si si si ss}", key, value, "width", shape.width, "height", shape.height,
                     "channels", shape.channels, "type", sample_type_name(shape.type));
}

json_t *document_with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static int append(const char *text, size_t length, void *writer)
{
    write_span(writer, (struct span){text, length});
    return 0;
}

struct buffer *document_dump(json_t *json, struct buffer_pool *pool)
{
    struct writer writer = writer_begin(pool, KIB);
    int failed = json_dump_callback(json, append, &writer, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(json);
    write_text(&writer, "\n");
    if (failed)
        buffer_release(writer.buffer);
    return failed ? NULL : writer.buffer;
}
