/* A circular, doubly linked list whose links live inside its items. The head is a link too. */
#pragma once

#include "liblam/util/memory.h"

#include <stdbool.h>

struct lam_list {
    struct lam_list *next, *previous;
};

/* Visits each item in order. The body may remove the item that it is visiting, and no other. */
#define LAM_LIST_EACH(item, head, type, member)                                \
    for (type *item = LAM_CONTAINER((head)->next, type, member), *item##_next; \
         &item->member != (head) &&                                            \
         (item##_next = LAM_CONTAINER(item->member.next, type, member), true); \
         item = item##_next)

static inline void lam_list_init(struct lam_list *head)
{
    head->next = head->previous = head;
}

static inline bool lam_list_empty(const struct lam_list *head)
{
    return head->next == head;
}

static inline void lam_list_append(struct lam_list *head, struct lam_list *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

static inline void lam_list_remove(struct lam_list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}
