/* Reports a window's memory that is too small, or has gone. */
#include "libmpi/check/exposed.h"

#include "libmpi/check/finding.h"
#include "libmpi/check/fit.h"
#include "libmpi/check/storage.h"
#include "libmpi/core/call.h"

#include <search.h>
#include <stdlib.h>

struct exposed_memory {
    struct lam_lifetime lifetime;
    lam_site_id site;
};

static int compare(const void *left, const void *right)
{
    const struct exposed_memory *a = left, *b = right;
    return (a->lifetime.address > b->lifetime.address) -
           (a->lifetime.address < b->lifetime.address);
}

static void check(struct exposed_memory *memory, const struct lam_win *win)
{
    const char *end = lam_lifetime_end(&memory->lifetime);
    if (!end)
        return;
    memory->lifetime =
        (struct lam_lifetime){.address = memory->lifetime.address}; /* Once will do. */
    struct lam_site exposed, now;
    lam_site_describe(&exposed, memory->site);
    lam_site_describe(&now, lam_call_site(lam_call));
    lam_finding_report(&exposed, &now,
                       "a window's memory is gone: that of rank %d in %s %s before %s", now.rank,
                       win->comm->name, end, now.call);
}

void lam_exposed_add(struct lam_exposed **all, const void *base, int64_t bytes)
{
    if (bytes == 0)
        return;
    lam_check_fit(&(struct lam_shown_buffer){"base", base, lam_buffer_of_bytes((void *)base, bytes),
                                             LAM_UPDATES});
    struct exposed_memory *memory = lam_allocate(1, sizeof *memory);
    *memory = (struct exposed_memory){lam_lifetime_of(base), lam_call_site(lam_call)};
    if (*lam_tree_insert(memory, (void **)all, compare) != memory)
        free(memory);
}

void lam_exposed_remove(struct lam_exposed **all, const void *base, const struct lam_win *win)
{
    struct exposed_memory wanted = {.lifetime.address = (uintptr_t)base};
    struct exposed_memory **found = tfind(&wanted, (void **)all, compare);
    if (!found)
        return;
    struct exposed_memory *memory = *found;
    check(memory, win);
    tdelete(memory, (void **)all, compare);
    free(memory);
}

static void visit(const void *node, VISIT when, void *win)
{
    if (when == postorder || when == leaf)
        check(*(struct exposed_memory *const *)node, win);
}

/* A node starts with its item. */
bool lam_exposed_has_gone(const struct lam_exposed *all)
{
    return all && lam_lifetime_end(&(*(struct exposed_memory *const *)all)->lifetime);
}

void lam_exposed_check(const struct lam_exposed *all, const struct lam_win *win)
{
    twalk_r(all, visit, (void *)win);
}

void lam_exposed_destroy(struct lam_exposed *all)
{
    tdestroy(all, free);
}
