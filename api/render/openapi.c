#include "api/render/openapi.h"

#include <stdio.h>

#include "api/origin/request.h"
#include "api/parse/options.h"
#include "api/render/document.h"
#include "api/render/response.h"

extern const char openapi_frame[];
extern const size_t openapi_frame_size;

/* Every job may end in any of these, and in those that its own description lists. */
static const int job_statuses[] = {400, 401, 403, 404, 413, 415, 422, 500, 503, 504, 507};

/* Not json_object_get(): libmypaint brings in json-c, which has another function of that name. */
static json_t *member(const json_t *object, const char *key)
{
    return json_object_getn(object, key, strlen(key));
}

static json_t *reference(const char *kind, const char *name)
{
    return json_pack("{so}", "$ref", json_sprintf("#/components/%s/%s", kind, name));
}

static json_t *component(json_t *document, const char *kind)
{
    return member(member(document, "components"), kind);
}

static json_t *number_schema(const struct param *param)
{
    return json_pack("{ss so so so*}", "type", param->kind == PARAM_INT ? "integer" : "number",
                     "minimum", document_number(param->min), "maximum", document_number(param->max),
                     "not", param->odd ? json_pack("{si}", "multipleOf", 2) : NULL);
}

static json_t *object_schema(const struct param *params);

/* A query holds only plain values and lists of them; anything deeper is JSON text there. */
static json_t *value_schema(const struct param *param, bool in_query)
{
    switch (param->kind) {
    case PARAM_INT:
    case PARAM_REAL:
        return number_schema(param);
    case PARAM_BOOL:
        return json_pack("{ss}", "type", "boolean");
    case PARAM_CHOICE:
        return json_pack("{ss so}", "type", "string", "enum", document_words(param->choices));
    case PARAM_COLOR:
        return reference("schemas", in_query ? "ColorText" : "Color");
    case PARAM_NUMBERS:
        return json_pack("{ss si so}", "type", "array", "minItems", 1, "items",
                         number_schema(param));
    case PARAM_IMAGE:
        return in_query ? json_pack("{ss}", "type", "string") : reference("schemas", "Layer");
    case PARAM_BRUSH:
        return in_query ? json_pack("{ss}", "type", "string") : reference("schemas", "Brush");
    case PARAM_TEXT:
        return json_pack("{ss si}", "type", "string", "maxLength", (int)param->max);
    case PARAM_RECORDS:
        break;
    }
    if (in_query)
        return json_pack("{ss ss}", "type", "string", "contentMediaType", JSON_TYPE);
    json_t *flat = param->record->flat_fields ? json_pack("{ss}", "type", "number") : NULL;
    return json_pack("{ss s{s[o {ss} o*]}}", "type", "array", "items", "anyOf",
                     object_schema(param->record->fields), "type", "array", flat);
}

static json_t *param_schema(const struct param *param, bool in_query)
{
    json_t *schema = value_schema(param, in_query);
    if (!param_is_list(param))
        json_object_set_new(schema, "default", document_preset(param));
    if (!in_query)
        json_object_set_new(schema, "description", json_string(param->help));
    return schema;
}

static json_t *object_schema(const struct param *params)
{
    json_t *properties = json_object(), *required = json_array();
    for (const struct param *param = params; param && param->name; param++) {
        json_object_set_new(properties, param->name, param_schema(param, false));
        if (param_is_required(param))
            json_array_append_new(required, json_string(param->name));
    }
    return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
                     required, "additionalProperties", false);
}

static json_t *query_parameter(const struct param *param, json_t *schema, bool required)
{
    return json_pack("{ss ss ss* sb so}", "name", param->name, "in", "query", "description",
                     param->help, "required", required, "schema", schema);
}

static json_t *option_schema(const struct option *option, bool in_query)
{
    if (!option->is_text)
        return param_schema(&option->param, in_query);
    const char *formats[MAX_FORMATS];
    list_written_formats(formats);
    bool is_format = option->param.offset == offsetof(struct options, format);
    bool is_outputs = option->param.offset == offsetof(struct options, outputs);
    return json_pack("{ss ss* so* ss* ss* so* so*}", "type", "string", "contentMediaType",
                     is_outputs ? JSON_TYPE : NULL, "contentSchema",
                     is_outputs ? reference("schemas", "Outputs") : NULL, "pattern",
                     option->pattern, "default", option->param.preset, "enum",
                     is_format ? document_words(formats) : NULL, "examples",
                     option->example ? json_pack("[s]", option->example) : NULL);
}

static void add_options(json_t *document)
{
    json_t *of_output = member(member(component(document, "schemas"), "Output"), "properties");
    for (const struct option *option = request_options; option->param.name; option++) {
        const char *name = option->param.name;
        json_object_set_new(component(document, "parameters"), name,
                            query_parameter(&option->param, option_schema(option, true), false));
        if (option->takers & ASKS_OUTPUT && !member(of_output, name)) {
            json_t *schema = option_schema(option, false);
            json_object_del(schema, "default");
            json_object_set_new(of_output, name, schema);
        }
    }
}

/* One response for each status, named by it, with the codes that it may have. */
static void add_problems(json_t *document)
{
    json_t *responses = component(document, "responses"), *codes = json_object();
    for (int code = ERR_NONE + 1; code < ERR_COUNT; code++) {
        const struct problem_kind *kind = problem_kind(code);
        if (code == ERR_CANCELLED || member(codes, kind->code))
            continue;
        json_object_set_new(codes, kind->code, json_true());
        char status[12];
        snprintf(status, sizeof status, "%d", kind->status);
        if (!member(responses, status))
            json_object_set_new(responses, status, json_deep_copy(member(responses, "Problem")));
        json_t *response = member(responses, status), *known = NULL;
        const char *before = "";
        json_unpack(response, "{ss s{s{s{s{s{so}}}}}}", "description", &before, "content",
                    "application/problem+json", "schema", "properties", "code", "enum", &known);
        json_object_set_new(
            response, "description",
            json_sprintf("%s%s`%s`: %s.", before, *before ? " " : "", kind->code, kind->title));
        json_array_append_new(known, json_string(kind->code));
    }
    json_object_del(responses, "Problem");
    json_decref(codes);
}

static void complete_job(json_t *operation, unsigned taker)
{
    for (const struct option *option = request_options; option->param.name; option++)
        if (option->takers & taker)
            json_array_append_new(member(operation, "parameters"),
                                  reference("parameters", option->param.name));
    for (int i = 0; i < COUNT_OF(job_statuses); i++) {
        char status[12];
        snprintf(status, sizeof status, "%d", job_statuses[i]);
        json_object_set_new(member(operation, "responses"), status, reference("responses", status));
    }
}

static json_t *find_operation(json_t *document, const char *path, const char *method)
{
    return member(member(member(document, "paths"), path), method);
}

/* The route has defaults of its own, so its options cannot refer to the shared ones. */
static void complete_picture(json_t *operation)
{
    for (const struct option *option = request_options; option->param.name; option++) {
        struct option own = *option;
        own.param.preset = picture_default(option);
        if (picture_takes(option))
            json_array_append_new(member(operation, "parameters"),
                                  query_parameter(&own.param, option_schema(&own, true), false));
    }
    complete_job(operation, 0);
}

/* A route of its own, made from that of /v1/process, and a step of a JSON chain. */
static void add_op(json_t *document, const struct op *op)
{
    json_t *operation = json_deep_copy(find_operation(document, "/v1/process", "post"));
    json_object_update_new(operation, json_pack("{ss ss so s[s]}", "operationId", op->name,
                                                "summary", op->help, "description",
                                                json_sprintf("In a chain: `%s`", op->example),
                                                "tags", "operations"));
    for (const struct param *param = NULL; (param = op_next_param(op, param));)
        json_array_append_new(
            member(operation, "parameters"),
            query_parameter(param, param_schema(param, true), param_is_required(param)));
    complete_job(operation, ASKS_OPERATION);
    char name[80];
    snprintf(name, sizeof name, "/v1/%s", op->name);
    json_object_set_new(member(document, "paths"), name, json_pack("{so}", "post", operation));

    json_t *step = object_schema(op->params), *schemas = component(document, "schemas");
    json_object_set_new(member(step, "properties"), "op", json_pack("{ss}", "const", op->name));
    if (op_takes_mask(op))
        json_object_set_new(member(step, "properties"), mask_param.name,
                            param_schema(&mask_param, false));
    json_array_insert_new(member(step, "required"), 0, json_string("op"));
    json_object_set_new(step, "description", json_string(op->help));
    snprintf(name, sizeof name, "Step.%s", op->name);
    json_object_set_new(schemas, name, step);
    json_array_append_new(member(member(schemas, "Step"), "oneOf"), reference("schemas", name));
}

struct buffer *describe_openapi(bool needs_token, struct buffer_pool *pool)
{
    static const struct {
        const char *path, *method;
        unsigned taker;
    } jobs[] = {
        {"/v1/process", "post", 1U << JOB_PROCESS},
        {"/v1/batch", "post", ASKS_BATCH},
        /* These two take the options of a deletion, and the frame has their format. */
        {"/v1/images/{group}", "put", 1U << JOB_DELETE},
        {"/v1/images/{group}", "post", 1U << JOB_DELETE},
        {"/v1/images/{group}", "delete", 1U << JOB_DELETE},
        {"/v1/images/{group}/{name}", "get", 1U << JOB_VIEW},
        {"/v1/images/{group}/{name}", "put", 1U << JOB_PUT},
        {"/v1/images/{group}/{name}", "post", 1U << JOB_EDIT},
        {"/v1/images/{group}/{name}", "delete", 1U << JOB_DELETE},
    };
    json_t *document = json_loadb(openapi_frame, openapi_frame_size, JSON_REJECT_DUPLICATES, NULL);
    json_object_set_new(member(document, "info"), "version", json_string(RASTERD_VERSION));
    if (!needs_token)
        json_array_insert_new(member(document, "security"), 0, json_object());
    add_options(document);
    add_problems(document);
    for (int i = 0; ops[i]; i++)
        add_op(document, ops[i]);
    for (int i = 0; i < COUNT_OF(jobs); i++)
        complete_job(find_operation(document, jobs[i].path, jobs[i].method), jobs[i].taker);
    complete_picture(find_operation(document, "/img/{source}/{path}", "get"));
    return document_dump(document, pool);
}
