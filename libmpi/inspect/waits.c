/* Lists the threads that wait or poll, and accounts for all the others. */
#include "libmpi/inspect/waits.h"

#include "liblam/util/array.h"
#include "libmpi/engine/engine.h"
#include "libmpi/inspect/deadlock.h"
#include "libmpi/inspect/polling.h"
#include "libmpi/inspect/threads.h"
#include "libmpi/observer/site.h"

#include <assert.h>
#include <stdlib.h>

struct wait_list {
    struct lam_long_wait *items;
    size_t count;
    struct lam_poller pollers[LAM_MOST_POLLERS];
    struct lam_wait polls[LAM_MOST_POLLERS];
};

static void keep_wait(const struct lam_long_wait *wait, void *argument)
{
    struct wait_list *list = argument;
    *LAM_ARRAY_APPEND(list->items, list->count) = *wait;
}

static bool waits_in_mpi(const struct wait_list *list, pid_t thread)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].thread == thread)
            return true;
    return false;
}

static void add_pollers(struct wait_list *list)
{
    int count = lam_polling_list(list->pollers);
    for (int i = 0; i < count; i++) {
        struct lam_poller *poller = &list->pollers[i];
        list->polls[i] = (struct lam_wait){.subject = poller, .explain = lam_polling_explain};
        if (!waits_in_mpi(list, poller->thread))
            keep_wait(&(struct lam_long_wait){&list->polls[i], poller->thread, poller->about},
                      list);
    }
    lam_polling_sample();
}

/* A collective comes first. Ranks that wait alike list their waits alike, so reports can fold. */
static int by_description(const void *left, const void *right)
{
    const struct lam_record_wait *a = &((const struct lam_long_wait *)left)->about;
    const struct lam_record_wait *b = &((const struct lam_long_wait *)right)->about;
    int differences[] = {b->collective - a->collective, strcmp(a->call, b->call),
                         strcmp(a->comm, b->comm), (a->tag > b->tag) - (a->tag < b->tag)};
    for (size_t i = 0; i < LAM_LENGTH(differences); i++)
        if (differences[i] != 0)
            return differences[i];
    return a->peer - b->peer;
}

static struct lam_thread_census take_census(const struct wait_list *list)
{
    pid_t *threads = lam_allocate(list->count + 1, sizeof *threads);
    for (size_t i = 0; i < list->count; i++)
        threads[i] = list->items[i].thread;
    struct lam_thread_census census = lam_threads_take_census(threads, list->count);
    free(threads);
    return census;
}

/* Below MPI_THREAD_MULTIPLE no other thread may call MPI while one waits in it. */
static enum lam_excuse judge_threads(struct lam_standing *standing, const struct wait_list *list,
                                     bool polls)
{
    if (list->count > 0 && !polls && !lam_wait_facts.multithreaded)
        return LAM_EXCUSE_NONE;
    struct lam_thread_census census = take_census(list);
    if (list->count == 0 && (census.any_runs || !census.main_is_blocked))
        return LAM_EXCUSE_RUNNING;
    if (census.any_runs)
        return LAM_EXCUSE_THREADS;
    standing->threads = census.history + list->count;
    standing->sleepers = census.sleepers;
    return list->count == 0 || polls || census.sleepers > 0 ? LAM_EXCUSE_UNPROVED : LAM_EXCUSE_NONE;
}

void lam_inspect_waits(struct lam_snapshot *snapshot, int64_t parts)
{
    assert(lam_engine_is_held(&lam_engine));
    struct lam_standing *standing = &snapshot->standing;
    struct wait_list list = {0};
    LAM_ENGINES_EACH(engine, &lam_engine) {
        standing->wait += lam_wait_each_long(engine, keep_wait, &list);
        standing->wait += engine->hook_moves; /* No message shows that a hook has moved. */
    }
    size_t blocked = list.count;
    if (parts & LAM_QUERY_POLLS)
        add_pollers(&list);
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, by_description);
    for (size_t i = 0; i < list.count; i++) {
        struct lam_thread_wait *wait = LAM_ARRAY_APPEND(snapshot->waits, snapshot->wait_count);
        wait->about = list.items[i].about;
        wait->polls = !list.items[i].wait->ready;
        lam_site_describe(&wait->site, (lam_site_id)wait->about.site);
    }
    standing->tolerant = lam_self->tolerant;
    standing->job_size = lam_self->size;
    standing->fences = lam_wait_facts.fences;
    standing->excuse = judge_threads(standing, &list, list.count > blocked);
    bool may_be_stuck =
        standing->excuse == LAM_EXCUSE_NONE || standing->excuse == LAM_EXCUSE_UNPROVED;
    if (may_be_stuck && !lam_inspect_needs(snapshot, list.items))
        standing->excuse = LAM_EXCUSE_MOVING;
    free(list.items);
}
