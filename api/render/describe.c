#include "api/render/describe.h"

#include "api/parse/arguments.h"
#include "api/render/document.h"

const char *device_state_name(enum device_state state)
{
    static const char *const names[] = {
        [DEVICE_STARTING] = "starting", [DEVICE_READY] = "ready", [DEVICE_DISABLED] = "disabled",
        [DEVICE_FAILED] = "failed",     [DEVICE_LOST] = "lost",
    };
    return names[state];
}

const char *stage_name(enum job_stage stage)
{
    static const char *const names[STAGE_COUNT] = {"queue",   "decode",   "upload",
                                                   "compute", "download", "encode"};
    return names[stage];
}

static json_t *describe_params(const struct param *params);

static json_t *describe_param(const struct param *param)
{
    static const char *const types[] = {
        [PARAM_INT] = "integer",   [PARAM_REAL] = "number",     [PARAM_BOOL] = "boolean",
        [PARAM_CHOICE] = "choice", [PARAM_COLOR] = "color",     [PARAM_NUMBERS] = "numbers",
        [PARAM_IMAGE] = "image",   [PARAM_RECORDS] = "records", [PARAM_BRUSH] = "brush",
        [PARAM_TEXT] = "text",
    };
    bool has_range =
        param->kind == PARAM_INT || param->kind == PARAM_REAL || param->kind == PARAM_NUMBERS;
    return json_pack(
        "{ss ss so? sb so? so? so* so? so* ss?}", "name", param->name, "type", types[param->kind],
        "default", document_preset(param), "required", param_is_required(param), "min",
        has_range ? document_number(param->min) : NULL, "max",
        has_range ? document_number(param->max) : NULL, "odd", param->odd ? json_true() : NULL,
        "choices", param->choices ? document_words(param->choices) : NULL, "fields",
        param->record ? describe_params(param->record->fields) : NULL, "help", param->help);
}

static json_t *describe_params(const struct param *params)
{
    json_t *list = json_array();
    for (const struct param *param = params; param && param->name; param++)
        json_array_append_new(list, describe_param(param));
    return list;
}

static json_t *describe_op_params(const struct op *op)
{
    json_t *list = describe_params(op->params);
    if (op_takes_mask(op))
        json_array_append_new(list, describe_param(&mask_param));
    return list;
}

struct buffer *describe_ops(struct buffer_pool *pool)
{
    json_t *list = json_array();
    for (int i = 0; ops[i]; i++)
        json_array_append_new(list,
                              json_pack("{ss ss ss sb so}", "name", ops[i]->name, "help",
                                        ops[i]->help, "example", ops[i]->example, "ends_chain",
                                        ops[i]->ends_chain, "params", describe_op_params(ops[i])));
    return document_dump(json_pack("{so}", "ops", list), pool);
}

struct buffer *describe_brushes(const struct brushes *brushes, struct buffer_pool *pool)
{
    json_t *list = json_array();
    for (int i = 0; i < brushes->count; i++)
        json_array_append_new(list, document_text(brushes->items[i].name));
    return document_dump(json_pack("{so}", "brushes", list), pool);
}

struct buffer *describe_sources(const struct origin_settings *settings, struct buffer_pool *pool)
{
    json_t *list = json_array();
    for (int i = 0; i < settings->sources.count; i++) {
        const struct picture_source *source = &settings->sources.items[i];
        json_array_append_new(list, json_pack("{ss ss}", "name", source->name, "kind",
                                              source_kind_name(source->kind)));
    }
    return document_dump(json_pack("{so sb}", "sources", list, "signed", settings->keys != NULL),
                         pool);
}

static json_t *describe_device(const struct device_status *device)
{
    const struct device_info *info = &device->info;
    return json_pack("{ss ss so ss ss so* so so si sI sI sb ss sI}", "id", info->id, "executor",
                     info->executor, "name", document_text(info->name), "type",
                     info->is_gpu ? "gpu" : "cpu", "state", device_state_name(device->state), "why",
                     device->state == DEVICE_READY ? NULL : document_text(device->why), "platform",
                     document_text(info->platform), "driver", document_text(info->driver),
                     "compute_units", info->compute_units, "memory", (json_int_t)info->memory_bytes,
                     "memory_used", (json_int_t)device->memory_used, "codes_jpeg",
                     device_codec(device, &codec_jpeg).format != NULL, "takes",
                     info->integers_only ? "integers" : "all", "jobs", (json_int_t)device->jobs);
}

struct buffer *describe_devices(struct engine *engine, struct buffer_pool *pool)
{
    struct engine_status status;
    engine_status(engine, &status);
    json_t *devices = json_array(), *missing = json_array();
    for (int i = 0; i < status.device_count; i++)
        json_array_append_new(devices, describe_device(&status.devices[i]));
    for (int i = 0; i < status.missing_count; i++)
        json_array_append_new(missing, json_pack("{ss so}", "executor", status.missing[i].executor,
                                                 "why", document_text(status.missing[i].why)));
    return document_dump(json_pack("{so so}", "devices", devices, "missing", missing), pool);
}
