/* A doubly linked ring through links that lie inside its members; see CONTAINER_OF. */
#pragma once

#include <stdbool.h>

/* Both a list's head and a member's place in it. */
struct link {
    struct link *previous, *next;
};

static inline void list_init(struct link *head)
{
    head->previous = head->next = head;
}

static inline bool list_is_empty(const struct link *head)
{
    return head->next == head;
}

static inline void list_insert_after(struct link *place, struct link *link)
{
    *link = (struct link){place, place->next};
    place->next->previous = link;
    place->next = link;
}

static inline void list_append(struct link *head, struct link *link)
{
    list_insert_after(head->previous, link);
}

/* Leaves the link a ring of its own, so that removing it again does nothing. */
static inline void list_remove(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
