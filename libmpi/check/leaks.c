/* Notes each handle and resource that the program gets and must free, and reports those that it
 * still has when it exits. That is later than MPI_Finalize, since some may be freed after it. */
#include "liblam/util/array.h"
#include "liblam/util/text.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/comm/comm.h"
#include "libmpi/core/call.h"
#include "libmpi/datatype/type.h"

#include <search.h>
#include <stdlib.h>
#include <unistd.h>

/* How a report names a sort of thing, and what the program should have done with it. */
struct leak_words {
    const char *noun, *verb;
};

static const struct leak_words kind_words[] = {
    [LAM_KIND_COMM] = {"communicator", "freed"},
    [LAM_KIND_ERRHANDLER] = {"error handler", "freed"},
    [LAM_KIND_FILE] = {"file", "closed"},
    [LAM_KIND_GROUP] = {"group", "freed"},
    [LAM_KIND_INFO] = {"info object", "freed"},
    [LAM_KIND_KEYVAL] = {"attribute key", "freed"},
    [LAM_KIND_MESSAGE] = {"matched message", "received"},
    [LAM_KIND_OP] = {"operation", "freed"},
    [LAM_KIND_REQUEST] = {"persistent request", "freed"},
    [LAM_KIND_SESSION] = {"session", "finalized"},
    [LAM_KIND_TYPE] = {"datatype", "freed"},
    [LAM_KIND_WIN] = {"window", "freed"},
};

static const struct leak_words resource_words[] = {
    [LAM_RESOURCE_MEMORY] = {"memory block", "freed"},
    [LAM_RESOURCE_PORT] = {"port", "closed"},
};

/* The program's handles of one object or resource. A group, for one, may have many. */
struct handles {
    uint64_t id;
    const struct leak_words *words;
    lam_site_id *sites; /* One that is freed counts as the latest. */
    size_t count;
};

/* Search trees. An object's id is its index. */
static void *objects, *resources[LAM_LENGTH(resource_words)];

static int by_id(const void *left, const void *right)
{
    const struct handles *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void remember(void **tree, struct handles key, lam_site_id site)
{
    struct handles **known = tfind(&key, tree, by_id);
    if (!known)
        known = (void *)lam_tree_insert(lam_duplicate(&key, 1, sizeof key), tree, by_id);
    *LAM_ARRAY_APPEND((*known)->sites, (*known)->count) = site;
}

static void forget(void **tree, uint64_t id)
{
    struct handles **known = tfind(&(struct handles){.id = id}, tree, by_id);
    if (!known || --(*known)->count > 0)
        return;
    struct handles *last = *known;
    tdelete(last, tree, by_id);
    free(last->sites);
    free(last);
}

void lam_check_note_handle(const struct lam_object *object, lam_site_id site)
{
    remember(&objects, (struct handles){object->index, .words = &kind_words[object->kind]}, site);
}

static void take_given(const struct lam_object *object)
{
    bool permanent =
        lam_object_is_predefined(object) || object == (const void *)lam_comm_parent ||
        (object->kind == LAM_KIND_TYPE && ((const struct lam_type *)object)->permanent);
    if (!permanent)
        lam_check_note_handle(object, lam_call_site(lam_call));
}

static void take_freed(uintptr_t index)
{
    forget(&objects, index);
}

static void take_given_resource(enum lam_resource resource, uint64_t id)
{
    remember(&resources[resource], (struct handles){id, .words = &resource_words[resource]},
             lam_call_site(lam_call));
}

static void take_freed_resource(enum lam_resource resource, uint64_t id)
{
    forget(&resources[resource], id);
}

struct lam_observer lam_leak_checker = {.handle_given = take_given,
                                        .handle_freed = take_freed,
                                        .resource_given = take_given_resource,
                                        .resource_freed = take_freed_resource};

/* By site. */
struct leaks {
    struct leak {
        size_t count;
        const struct leak_words *words;
    } * items;
    size_t count;
};

static void count_leaks(const void *node, VISIT order, void *argument)
{
    const struct handles *handles = *(struct handles *const *)node;
    struct leaks *leaks = argument;
    for (size_t i = 0; i < handles->count && (order == postorder || order == leaf); i++) {
        while (leaks->count <= handles->sites[i])
            LAM_ARRAY_APPEND(leaks->items, leaks->count)->count = 0;
        leaks->items[handles->sites[i]].words = handles->words;
        leaks->items[handles->sites[i]].count++;
    }
}

static void report(lam_site_id id, struct leak leak)
{
    struct lam_site site;
    lam_site_describe(&site, id);
    lam_finding_report_leak(&site, "rank %d never %s %zu %s%s", site.rank, leak.words->verb,
                            leak.count, leak.words->noun, lam_plural(leak.count));
}

/* A rank that exits with MPI open has had no chance to free anything, so only its sessions are
 * listed. Its other threads may still be making calls. */
static __attribute__((destructor)) void report_leaks(void)
{
    /* A child that the rank forks has a copy of the trees. */
    if (!lam_self || !lam_self->checked || lam_self->pid != getpid())
        return;
    bool is_open = atomic_load(&lam_self->record->state) != LAM_RECORD_FINALIZED;
    if (is_open && (lam_call || !lam_engine_begin_visit(&lam_engine, true)))
        return;
    struct leaks leaks = {0};
    twalk_r(objects, count_leaks, &leaks);
    for (size_t i = 0; i < LAM_LENGTH(resources); i++)
        twalk_r(resources[i], count_leaks, &leaks);
    for (size_t id = 0; id < leaks.count; id++)
        if (leaks.items[id].count > 0 &&
            (!is_open || leaks.items[id].words == &kind_words[LAM_KIND_SESSION]))
            report((lam_site_id)id, leaks.items[id]);
    free(leaks.items);
    if (is_open)
        lam_engine_end_visit(&lam_engine);
}
