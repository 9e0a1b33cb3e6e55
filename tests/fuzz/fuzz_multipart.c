/* A target, a Content-Type and a body, on a line each, through all that turns them into a job. */
#include <stdlib.h>

#include "api/parse/prepare.h"
#include "api/parse/route.h"

static void check_inside(const struct job_file *files, int count, const struct buffer *body)
{
    for (int i = 0; i < count; i++) {
        struct bytes file = files[i].file.bytes;
        if (file.size &&
            (file.data < body->data || file.data + file.size > body->data + body->size))
            abort();
    }
}

static void prepare(struct arena *arena, struct span target, struct submission *sent,
                    enum job_kind kind)
{
    struct span path = span_split(&target, '?');
    struct route route = route_match(arena_text(arena, path.text, path.length));
    sent->op = route.op;
    sent->is_batch = route.id == ROUTE_BATCH;
    struct parser parser = {arena, .max_ops = 16};
    struct job job = {{route.op || sent->is_batch ? JOB_PROCESS : kind, "group", "name"}};
    struct parsed_request request = {0};
    struct error err = {0};
    if (form_add_query(&sent->form, target.text ? target : span_of(""), arena, &err) &&
        prepare_request(&parser, sent, &job, &request, &err)) {
        check_inside(request.job.inputs, request.job.input_count, sent->body);
        check_inside(request.job.parts, request.job.part_count, sent->body);
    } else if (err.code == ERR_NONE || err.code == ERR_INTERNAL || !err.detail[0]) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span rest = span_of_bytes((struct bytes){data, size});
    struct span target = span_split(&rest, '\n'), type = rest.text ? span_split(&rest, '\n') : rest;
    if (!rest.text)
        return 0;
    /* Not a pooled buffer, whose slack would hide a read past the end. */
    struct buffer body = {.data = (uint8_t *)rest.text, .size = rest.length};
    for (enum job_kind kind = JOB_PROCESS; kind <= JOB_DELETE; kind++) {
        struct arena arena = {0};
        struct submission sent = {.content_type = arena_text(&arena, type.text, type.length),
                                  .body = &body};
        prepare(&arena, target, &sent, kind);
        arena_free(&arena);
    }
    return 0;
}
