/* The folder of results. Any thread may call. */
#pragma once

#include "client/flags.h"
#include "client/inputs.h"

struct result_folder {
    const char *path;
    struct stat status;
    const char *extension; /* That of the format which was asked for, or NULL. */
    uint64_t recipe;       /* A hash of the options and the file parts. */
    /* If the inputs lie inside the folder: their path below it, where nothing may be written. */
    char inputs[PATH_MAX];
};

/* Makes the folder if it is not there. */
bool result_folder_open(struct result_folder *folder, const char *path, const char *input_root,
                        const struct batch_flags *flags, struct error *err);

/* Whether an earlier run has made the result of this file as it is now, with the same flags. */
bool result_is_finished(const struct result_folder *folder, const struct input_file *file);

/* The file appears whole, or not at all. */
bool result_write(const struct result_folder *folder, const struct input_file *file,
                  const char *media_type, struct span content, struct error *err);
