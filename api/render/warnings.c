#include "api/render/warnings.h"

#include "api/parse/outputs.h"

const char *warning_token(enum warning warning)
{
    static const char *const tokens[WARNING_COUNT] = {
        [WARNING_FRAMES_DROPPED] = "frames-dropped", [WARNING_PAGES_DROPPED] = "pages-dropped",
        [WARNING_BANDS_DROPPED] = "bands-dropped",   [WARNING_CLIPPED] = "clipped",
        [WARNING_INCOMPLETE] = "incomplete",         [WARNING_OPTION_IGNORED] = "option-ignored",
    };
    return tokens[warning];
}

void list_warnings(unsigned warnings, char text[WARNINGS_SIZE])
{
    char *at = text;
    *at = '\0';
    for (int warning = 0; warning < WARNING_COUNT; warning++)
        if (warnings >> warning & 1)
            at = stpcpy(stpcpy(at, at == text ? "" : ", "), warning_token(warning));
}

void output_warnings(const struct parsed_request *request, const struct input_result *input,
                     unsigned *warnings)
{
    /* An option of the request that shaped any output was not given in vain. */
    option_set without_effect[MAX_OUTPUTS], unused = request->given;
    for (int i = 0; i < request->job.output_count; i++) {
        const struct output_result *output = &input->outputs[i];
        without_effect[i] = options_without_effect(output->file.buffer ? output->format : NULL,
                                                   &request->job.outputs[i].options);
        unused &= without_effect[i] | request->output_given[i];
    }
    for (int i = 0; i < request->job.output_count; i++) {
        bool ignores = without_effect[i] & (request->output_given[i] | unused);
        warnings[i] = input->warnings | input->outputs[i].warnings |
                      (unsigned)ignores << WARNING_OPTION_IGNORED;
    }
}

unsigned job_warnings(const struct parsed_request *request, const struct job_result *result)
{
    unsigned all = 0, each[MAX_OUTPUTS];
    for (int i = 0; i < result->input_count; i++) {
        if (result->inputs[i].err.code != ERR_NONE)
            continue;
        output_warnings(request, &result->inputs[i], each);
        for (int j = 0; j < request->job.output_count; j++)
            all |= each[j];
    }
    return all;
}
