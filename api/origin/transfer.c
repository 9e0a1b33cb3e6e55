#include "api/origin/transfer.h"

#include <inttypes.h>
#include <isa-l/crc64.h>
#include <stdio.h>

#define MAX_REDIRECTS 5
/* The body of an error or a redirect is read up to this size, to keep the connection. */
#define MAX_SKIPPED_BYTES (64 * KIB)
/* For a file of unknown length. */
#define FIRST_ROOM (256 * KIB)
#define RECEIVE_BYTES (256 * KIB)
#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

static long status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->request, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool grow(struct transfer *transfer, size_t size)
{
    struct fetch *fetch = transfer->fetch;
    curl_off_t claimed = -1;
    curl_easy_getinfo(transfer->request, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &claimed);
    if (claimed >= (curl_off_t)size)
        return fetch_check_size(fetch, (size_t)claimed) && fetch_make_room(fetch, (size_t)claimed);
    size_t room = min_size(max_size(size + size / 2, FIRST_ROOM), fetch->max_size);
    return fetch_check_size(fetch, size) && fetch_make_room(fetch, room);
}

static size_t on_data(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct fetch *fetch = transfer->fetch;
    size_t size = unit * count, had = buffer_bytes(fetch->file).size;
    if (status_of(transfer) != 200 || !size) {
        transfer->skipped += size;
        return transfer->skipped <= MAX_SKIPPED_BYTES ? size : CURL_WRITEFUNC_ERROR;
    }
    if ((!fetch->file || had + size > fetch->reserved) && !grow(transfer, had + size)) {
        /* Transfers that waited while they held memory could wait for each other. */
        transfer->is_paused = fetch->err.code == ERR_OVERLOADED && !fetch->file;
        return transfer->is_paused ? CURL_WRITEFUNC_PAUSE : CURL_WRITEFUNC_ERROR;
    }
    memcpy(fetch->file->data + had, data, size);
    fetch->file->size += size;
    return size;
}

static bool add_header(struct transfer *transfer, const char *name, const char *value)
{
    const char *line = arena_format(transfer->fetch->arena, "%s: %s", name, value);
    struct curl_slist *headers = line ? curl_slist_append(transfer->headers, line) : NULL;
    if (headers)
        transfer->headers = headers;
    return headers != NULL;
}

/* Lets the origin answer 304. Past a redirect, the validator could be another file's. */
static bool add_condition(struct transfer *transfer)
{
    const char *known = transfer->fetch->known_validator;
    if (transfer->redirect_count || (*known != VALIDATOR_ETAG && *known != VALIDATOR_DATE))
        return true;
    return add_header(transfer, *known == VALIDATOR_ETAG ? "If-None-Match" : "If-Modified-Since",
                      known + 1);
}

static bool sign_for_s3(struct transfer *transfer)
{
    const struct s3_account *s3 = &transfer->settings->s3;
    CURL *request = transfer->request;
    const char *scope = arena_format(transfer->fetch->arena, "aws:amz:%s:s3", s3->region);
    return scope && curl_easy_setopt(request, CURLOPT_AWS_SIGV4, scope) == CURLE_OK &&
           curl_easy_setopt(request, CURLOPT_USERNAME, s3->key_id) == CURLE_OK &&
           curl_easy_setopt(request, CURLOPT_PASSWORD, s3->secret) == CURLE_OK &&
           add_header(transfer, "x-amz-content-sha256", SHA256_OF_NOTHING) &&
           (!s3->session_token || add_header(transfer, "x-amz-security-token", s3->session_token));
}

static void set_options(struct transfer *transfer)
{
    CURL *request = transfer->request;
    curl_easy_setopt(request, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(request, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(request, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(request, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(request, CURLOPT_USERAGENT, "rasterd/" RASTERD_VERSION);
    curl_easy_setopt(request, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
    /* A paused HTTP/2 stream would go on filling memory that no budget counts. */
    curl_easy_setopt(request, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* Asks for no compression, and yet undoes it, since a bucket sends a file as it was stored. */
    curl_easy_setopt(request, CURLOPT_ACCEPT_ENCODING, "identity");
    /* Or giving up a request would wait for its name server, and so would all the others. */
    curl_easy_setopt(request, CURLOPT_QUICK_EXIT, 1L);
    /* With no folder of certificates, libcurl parses their file only once. */
    curl_easy_setopt(request, CURLOPT_CAPATH, NULL);
    if (transfer->settings->ca_file)
        curl_easy_setopt(request, CURLOPT_CAINFO, transfer->settings->ca_file);
}

bool transfer_prepare(struct transfer *transfer)
{
    struct fetch *fetch = transfer->fetch;
    struct location location = transfer->redirect_count ? transfer->redirect : fetch->location;
    const char *url = arena_format(fetch->arena, "%s%s", location.source->root, location.path);
    bool is_signed = location.source->kind == SOURCE_S3 && transfer->settings->s3.key_id;
    transfer->skipped = 0;
    transfer->request = curl_easy_init();
    if (!url || !transfer->request ||
        curl_easy_setopt(transfer->request, CURLOPT_URL, url) != CURLE_OK ||
        !add_condition(transfer) || (is_signed && !sign_for_s3(transfer)))
        return fail_no_memory(&fetch->err);
    set_options(transfer);
    return true;
}

/* NULL if the answer has none. */
static const char *find_header(const struct transfer *transfer, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(transfer->request, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : NULL;
}

static bool take_validator(struct fetch *fetch, enum validator_kind kind, const char *value)
{
    return value && *value &&
           snprintf(fetch->validator, VALIDATOR_SIZE, "%c%s", kind, value) < VALIDATOR_SIZE;
}

static void read_validator(struct transfer *transfer)
{
    struct fetch *fetch = transfer->fetch;
    if (!transfer->redirect_count) {
        const char *date = find_header(transfer, "Last-Modified");
        time_t modified = date ? curl_getdate(date, NULL) : 0;
        fetch->modified = modified > 0 ? modified : 0;
        if (take_validator(fetch, VALIDATOR_ETAG, find_header(transfer, "ETag")) ||
            take_validator(fetch, VALIDATOR_DATE, find_header(transfer, "Last-Modified")))
            return;
    }
    struct bytes file = buffer_bytes(fetch->file);
    snprintf(fetch->validator, VALIDATOR_SIZE, "%c%016" PRIx64, VALIDATOR_CHECKSUM,
             crc64_ecma_refl(0, file.data, file.size));
}

static bool fail_origin(struct fetch *fetch, const char *what)
{
    return fail(&fetch->err, ERR_ORIGIN_FAILED, "the source \"%s\" failed: %s",
                fetch->location.source->name, what);
}

/* libcurl follows none by itself. An origin can lead only to the web, never to a folder. */
static bool follow(struct transfer *transfer, const char *url)
{
    struct fetch *fetch = transfer->fetch;
    if (transfer->redirect_count++ == MAX_REDIRECTS)
        return fail_origin(fetch, "it redirects again and again");
    struct error ignored;
    return (span_starts_with(span_of(url), "http") &&
            locate_url(transfer->settings->sources, url, fetch->arena, &transfer->redirect,
                       &ignored)) ||
           fail_origin(fetch, "it redirects to a URL outside the configured sources");
}

static void fail_by_status(struct fetch *fetch, long status)
{
    const struct picture_source *source = fetch->location.source;
    const char *hint = source->kind != SOURCE_S3 ? ""
                       : status == 403 ? "; either the credentials are wrong, or the key is "
                                         "missing and they may not list the bucket"
                       : status == 301 || status == 400 ? "; s3-region may be wrong"
                                                        : "";
    if (status == 404 || status == 410)
        fail_no_such_file(source, &fetch->err);
    else
        set_error(&fetch->err, ERR_ORIGIN_FAILED, "the source \"%s\" answered %ld%s", source->name,
                  status, hint);
}

bool transfer_conclude(struct transfer *transfer, CURLcode result)
{
    struct fetch *fetch = transfer->fetch;
    long status = status_of(transfer);
    char *redirect = NULL;
    curl_easy_getinfo(transfer->request, CURLINFO_REDIRECT_URL, &redirect);
    if (fetch->err.code != ERR_NONE)
        return false;
    if (status == 304 && fetch->known_validator[0] && !transfer->redirect_count)
        memcpy(fetch->validator, fetch->known_validator, VALIDATOR_SIZE);
    else if (redirect)
        return follow(transfer, redirect);
    else if (status > 200)
        fail_by_status(fetch, status);
    else if (result != CURLE_OK) /* Unlike its longer messages, these name no host. */
        fail_origin(fetch, curl_easy_strerror(result));
    else
        read_validator(transfer);
    return false;
}

void transfer_clear(struct transfer *transfer)
{
    long connections = 0;
    if (transfer->request)
        curl_easy_getinfo(transfer->request, CURLINFO_NUM_CONNECTS, &connections);
    transfer->fetch->connections += (int)connections;
    curl_easy_cleanup(transfer->request);
    curl_slist_free_all(transfer->headers);
    transfer->request = NULL;
    transfer->headers = NULL;
}
