#include "client/results.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "compute/base/hash.h"
#include "compute/codecs/codec.h"

/* A result's extended attribute, which says what it was made from. */
#define STAMP "user.rasterd.batch"

static const struct {
    const char *media_type, *extension;
} other_answers[] = {{"application/json", "json"}, {"application/zip", "zip"}};

static uint64_t hash_version(uint64_t hash, off_t size, struct timespec modified)
{
    hash = hash_number(hash_number(hash, (uint64_t)size), (uint64_t)modified.tv_sec);
    return hash_number(hash, (uint64_t)modified.tv_nsec);
}

/* A sum, so that the order of the flags does not count. */
static bool hash_recipe(const struct batch_flags *flags, uint64_t *recipe, struct error *err)
{
    for (const struct request_part *part = flags->parts; part < flags->parts + flags->part_count;
         part++) {
        uint64_t hash = hash_text(HASH_START, part->name);
        struct stat status;
        if (part->is_file && stat(part->value, &status) != 0)
            return fail(err, ERR_BAD_PARAMETER, "cannot read %s: %s", part->value, strerror(errno));
        if (part->is_file)
            *recipe += hash_version(hash, status.st_size, status.st_mtim);
        else if (strcmp(part->name, "priority") != 0 && strcmp(part->name, "executor") != 0)
            *recipe += hash_text(hash, part->value);
    }
    return true;
}

static uint64_t stamp_of(const struct result_folder *folder, const struct input_file *file)
{
    return hash_version(hash_text(folder->recipe, file->name), file->size, file->modified);
}

/* All that lie before a slash of `path`. A failure shows when the file is made. */
static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* What follows `folder` in `path`, from its slash on; NULL if the path does not lie in it. */
static const char *path_below(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    bool is_below = strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
    return is_below ? path + length : NULL;
}

bool result_folder_open(struct result_folder *folder, const char *path, const char *input_root,
                        const struct batch_flags *flags, struct error *err)
{
    const char *format_name = batch_flags_option(flags, "format");
    const struct codec *format = format_name ? codec_find(format_name) : NULL;
    *folder = (struct result_folder){path, .extension = format ? codec_extension(format) : NULL};
    char in[PATH_MAX], out[PATH_MAX];
    if (!realpath(input_root, in))
        return fail(err, ERR_BAD_PARAMETER, "cannot read %s: %s", input_root, strerror(errno));
    if (!hash_recipe(flags, &folder->recipe, err))
        return false;
    snprintf(out, sizeof out, "%s/", path);
    make_folders(out);
    if (!*path || access(out, W_OK) != 0 || stat(out, &folder->status) != 0 || !realpath(path, out))
        return fail(err, ERR_BAD_PARAMETER, "cannot write to %s: %s", path, strerror(errno));
    const char *inputs = path_below(in, out);
    snprintf(folder->inputs, sizeof folder->inputs, "%s", inputs ? inputs : "");
    return strcmp(in, out) != 0 ||
           fail(err, ERR_BAD_PARAMETER,
                "IN and OUT are the same folder, so results would replace their pictures");
}

static bool is_input_path(const struct result_folder *folder, const char *path)
{
    return *folder->inputs && path_below(path + strlen(folder->path), folder->inputs);
}

/* Not every file system keeps the stamp. Without one, a result counts if it is the newer file. */
static bool has_result(const struct result_folder *folder, const struct input_file *file,
                       const char *extension)
{
    char path[PATH_MAX];
    struct stat status;
    struct error ignored;
    if (!input_result_path(file, folder->path, extension, path, &ignored) ||
        is_input_path(folder, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return false;
    uint64_t stamp;
    if (getxattr(path, STAMP, &stamp, sizeof stamp) == sizeof stamp)
        return stamp == stamp_of(folder, file);
    return status.st_mtim.tv_sec >= file->modified.tv_sec &&
           (!folder->extension || strcmp(extension, folder->extension) == 0);
}

bool result_is_finished(const struct result_folder *folder, const struct input_file *file)
{
    for (int i = 0; codecs[i]; i++)
        if (codecs[i]->encode && has_result(folder, file, codec_extension(codecs[i])))
            return true;
    for (int i = 0; i < COUNT_OF(other_answers); i++)
        if (has_result(folder, file, other_answers[i].extension))
            return true;
    return false;
}

/* NULL for a type that is no file. */
static const char *extension_for(const struct result_folder *folder, const char *media_type)
{
    struct span rest = span_of(media_type), type = span_split(&rest, ';');
    /* Two formats of bare samples have one type. */
    if (folder->extension && span_is(type, codec_find(folder->extension)->media_type))
        return folder->extension;
    for (int i = 0; codecs[i]; i++)
        if (span_is(type, codecs[i]->media_type))
            return codec_extension(codecs[i]);
    for (int i = 0; i < COUNT_OF(other_answers); i++)
        if (span_is(type, other_answers[i].media_type))
            return other_answers[i].extension;
    return NULL;
}

/* False leaves the cause in errno. */
static bool write_new_file(const char *path, struct span content, uint64_t stamp)
{
    FILE *file = fopen(path, "wbe");
    if (!file)
        return false;
    fsetxattr(fileno(file), STAMP, &stamp, sizeof stamp, 0);
    bool is_whole = fwrite(content.text, 1, content.length, file) == content.length &&
                    fflush(file) == 0 && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && is_whole;
}

bool result_write(const struct result_folder *folder, const struct input_file *file,
                  const char *media_type, struct span content, struct error *err)
{
    const char *extension = extension_for(folder, media_type);
    char path[PATH_MAX], draft[PATH_MAX + 32];
    if (!extension)
        return fail(err, ERR_BAD_REQUEST,
                    "the answer is no file that rasterd writes, but \"%.60s\"",
                    span_of(media_type).text);
    if (!input_result_path(file, folder->path, extension, path, err))
        return false;
    if (is_input_path(folder, path))
        return fail(err, ERR_BAD_PARAMETER, "its result, %.300s, would lie in IN", path);
    make_folders(path);
    snprintf(draft, sizeof draft, "%.*s/.rasterd-%d", (int)(strrchr(path, '/') - path), path,
             gettid());
    if (write_new_file(draft, content, stamp_of(folder, file)) && rename(draft, path) == 0)
        return true;
    int why = errno;
    unlink(draft);
    return fail(err, why == ENOSPC || why == EDQUOT ? ERR_STORE_FULL : ERR_INTERNAL,
                "cannot write %.300s: %s", path, strerror(why));
}
