#include "client/connection.h"

#include <curl/curl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#define CONNECT_SECONDS 10L

struct connection {
    CURL *curl;
    const struct batch_flags *flags;
    char *body;
    size_t body_size;
    char error[CURL_ERROR_SIZE];
};

static int on_progress(void *stopping, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    return atomic_load((const atomic_bool *)stopping);
}

static bool configure(struct connection *connection, const struct daemon_address *address,
                      const atomic_bool *stopping)
{
    CURL *curl = connection->curl;
    size_t length = strlen(address->url);
    char *url;
    if (asprintf(&url, "%.*s/v1/process", (int)length - (address->url[length - 1] == '/'),
                 address->url) < 0)
        return false;
    bool failed = curl_easy_setopt(curl, CURLOPT_URL, url) ||
                  curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, address->socket) ||
                  curl_easy_setopt(curl, CURLOPT_NOPROXY, address->is_direct ? "*" : NULL) ||
                  curl_easy_setopt(curl, CURLOPT_USERAGENT, "rasterd/" RASTERD_VERSION) ||
                  curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, address->token) ||
                  curl_easy_setopt(curl, CURLOPT_HTTPAUTH,
                                   address->token ? CURLAUTH_BEARER : CURLAUTH_BASIC) ||
                  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS) ||
                  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L) ||
                  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) ||
                  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->error) ||
                  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L) ||
                  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress) ||
                  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, stopping);
    free(url);
    return !failed;
}

struct connection *connection_open(const struct daemon_address *address,
                                   const struct batch_flags *flags, const atomic_bool *stopping,
                                   struct error *err)
{
    struct connection *connection = malloc(sizeof *connection);
    if (connection)
        *connection = (struct connection){curl_easy_init(), flags};
    if (connection && connection->curl && configure(connection, address, stopping))
        return connection;
    connection_close(connection);
    (void)fail_no_memory(err);
    return NULL;
}

static CURLcode add_part(curl_mime *form, const char *name, const char *value, bool is_file)
{
    curl_mimepart *part = curl_mime_addpart(form);
    if (!part || curl_mime_name(part, name))
        return CURLE_OUT_OF_MEMORY;
    return is_file ? curl_mime_filedata(part, value)
                   : curl_mime_data(part, value, CURL_ZERO_TERMINATED);
}

static CURLcode transfer(struct connection *connection, const char *path)
{
    free(connection->body);
    connection->body = NULL;
    connection->error[0] = '\0';
    FILE *body = open_memstream(&connection->body, &connection->body_size);
    if (!body)
        return CURLE_OUT_OF_MEMORY;
    curl_mime *form = curl_mime_init(connection->curl);
    CURLcode code = path ? add_part(form, "image", path, true) : CURLE_OK;
    for (int i = 0; i < connection->flags->part_count && code == CURLE_OK; i++) {
        const struct request_part *part = &connection->flags->parts[i];
        code = add_part(form, part->name, part->value, part->is_file);
    }
    curl_easy_setopt(connection->curl, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(connection->curl, CURLOPT_MIMEPOST, form);
    if (code == CURLE_OK)
        code = curl_easy_perform(connection->curl);
    curl_mime_free(form);
    return fclose(body) == 0 ? code : CURLE_OUT_OF_MEMORY;
}

static void read_problem(struct reply *reply)
{
    json_t *problem = json_loadb(reply->body.text, reply->body.length, 0, NULL);
    const char *detail = "the answer is an error, and not one of rasterd's";
    json_unpack(problem, "{ss}", "detail", &detail);
    snprintf(reply->problem, sizeof reply->problem, "%s (%d)", detail, reply->status);
    json_decref(problem);
}

void connection_post(struct connection *connection, const char *path, struct reply *reply)
{
    CURLcode code = transfer(connection, path);
    *reply = (struct reply){.is_unreachable = code == CURLE_COULDNT_CONNECT ||
                                              code == CURLE_COULDNT_RESOLVE_HOST};
    if (code != CURLE_OK) {
        snprintf(reply->problem, sizeof reply->problem, "%s",
                 *connection->error ? connection->error : curl_easy_strerror(code));
        return;
    }
    long status = 0;
    curl_off_t retry_after = 0;
    struct curl_header *warnings = NULL;
    curl_easy_getinfo(connection->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(connection->curl, CURLINFO_RETRY_AFTER, &retry_after);
    curl_easy_getinfo(connection->curl, CURLINFO_CONTENT_TYPE, &reply->media_type);
    if (curl_easy_header(connection->curl, "Rasterd-Warning", 0, CURLH_HEADER, -1, &warnings) ==
        CURLHE_OK)
        reply->warnings = warnings->value;
    reply->status = (int)status;
    reply->retry_after = (double)retry_after;
    reply->body = (struct span){connection->body, connection->body_size};
    if (status != 200)
        read_problem(reply);
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    curl_easy_cleanup(connection->curl);
    free(connection->body);
    free(connection);
}
