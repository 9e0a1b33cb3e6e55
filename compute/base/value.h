/* A parsed JSON document, so that compute/ can read one without a JSON library. */
#pragma once

enum value_kind { VALUE_NULL, VALUE_BOOL, VALUE_NUMBER, VALUE_TEXT, VALUE_LIST, VALUE_OBJECT };

struct value {
    enum value_kind kind;
    int count;       /* Of `items`. */
    const char *key; /* Set on the members of an object. */
    union {
        double number; /* 0 or 1 for a bool. */
        const char *text;
        const struct value *items;
    };
};
