/* Who may call: the Origin rule, CORS, and the bearer token. */
#pragma once

#include "api/api.h"
#include "api/http/request_headers.h"
#include "api/render/response.h"

/* Adds the CORS headers for a listed origin. They point into `headers`. */
bool access_check_origin(const struct api_settings *settings, const struct request_headers *headers,
                         struct response *response, struct error *err);

/* Answers OPTIONS, which needs no token. */
void access_answer_preflight(const struct request_headers *headers, const char *methods,
                             struct response *response);

bool access_check_token(const struct api_settings *settings, const struct request_headers *headers,
                        struct error *err);
