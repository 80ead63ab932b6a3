/* Notes each handle that the program gets and must free, and reports those that it still has when
 * it exits. That is later than MPI_Finalize, since some may be freed after it. */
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

/* The program's handles of one object. A group, for one, may have many. */
struct handles {
    uintptr_t index;
    enum lam_kind kind;
    lam_site_id *sites; /* One that is freed counts as the latest. */
    size_t count;
};

static void *tree;

static int by_index(const void *left, const void *right)
{
    const struct handles *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

void lam_check_note_handle(const struct lam_object *object, lam_site_id site)
{
    struct handles key = {object->index, .kind = object->kind};
    struct handles **known = tfind(&key, &tree, by_index);
    if (!known)
        known = (void *)lam_tree_insert(lam_duplicate(&key, 1, sizeof key), &tree, by_index);
    *LAM_ARRAY_APPEND((*known)->sites, (*known)->count) = site;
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
    struct handles **known = tfind(&(struct handles){.index = index}, &tree, by_index);
    if (!known || --(*known)->count > 0)
        return;
    struct handles *last = *known;
    tdelete(last, &tree, by_index);
    free(last->sites);
    free(last);
}

struct lam_observer lam_leak_checker = {.handle_given = take_given, .handle_freed = take_freed};

/* By site. */
struct leaks {
    struct leak {
        size_t count;
        enum lam_kind kind;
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
        leaks->items[handles->sites[i]].kind = handles->kind;
        leaks->items[handles->sites[i]].count++;
    }
}

static void report(lam_site_id id, struct leak leak)
{
    static const char *const nouns[] = {[LAM_KIND_COMM] = "communicator",
                                        [LAM_KIND_ERRHANDLER] = "error handler",
                                        [LAM_KIND_FILE] = "file",
                                        [LAM_KIND_GROUP] = "group",
                                        [LAM_KIND_INFO] = "info object",
                                        [LAM_KIND_KEYVAL] = "attribute key",
                                        [LAM_KIND_MESSAGE] = "matched message",
                                        [LAM_KIND_OP] = "operation",
                                        [LAM_KIND_REQUEST] = "persistent request",
                                        [LAM_KIND_SESSION] = "session",
                                        [LAM_KIND_TYPE] = "datatype",
                                        [LAM_KIND_WIN] = "window"};
    const char *verb = leak.kind == LAM_KIND_FILE      ? "closed"
                       : leak.kind == LAM_KIND_MESSAGE ? "received"
                                                       : "freed";
    struct lam_site site;
    lam_site_describe(&site, id);
    lam_finding_report_leak(&site, "rank %d never %s %zu %s%s", site.rank, verb, leak.count,
                            nouns[leak.kind], lam_plural(leak.count));
}

/* A rank that exits with MPI open has had no chance to free anything. */
static __attribute__((destructor)) void report_leaks(void)
{
    /* A child that the rank forks has a copy of the tree. */
    if (!tree || lam_self->pid != getpid() ||
        atomic_load(&lam_self->record->state) != LAM_RECORD_FINALIZED)
        return;
    struct leaks leaks = {0};
    twalk_r(tree, count_leaks, &leaks);
    for (size_t id = 0; id < leaks.count; id++)
        if (leaks.items[id].count > 0)
            report((lam_site_id)id, leaks.items[id]);
    free(leaks.items);
}
