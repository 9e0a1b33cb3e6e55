/* The routes that need no job, so that they answer under any load. */
#pragma once

#include "api/api.h"

/* `group` is for ROUTE_GROUP. */
bool answer_directly(struct api *api, const struct route *route, const char *group,
                     struct response *response, struct error *err);
