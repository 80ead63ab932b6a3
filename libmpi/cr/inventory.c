/* Lists what a rank has open at its cut, and refuses what cannot be saved. */
#include "libmpi/cr/inventory.h"

#include "libmpi/coll/collective.h"
#include "libmpi/cr/attempt.h"
#include "libmpi/p2p/request.h"
#include "libmpi/rma/epoch.h"
#include "rpi/engine/inspect.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static struct lam_inventory_entry *entries; /* By rising context. */
static size_t entry_count;

/* A send that has been freed goes on by itself, as a buffered one does. */
static bool is_in_the_way(const struct lam_request *request)
{
    return request->active && !(request->transfer.on_done && lam_request_is_send(request));
}

static char *describe(const struct lam_request *request)
{
    const struct lam_about *about = &request->about;
    const char *comm = about->comm ? lam_comm_label(about->comm) : "no communicator";
    bool sending = lam_request_is_send(request);
    if (!sending && request->ops != &lam_receive_ops)
        return lam_format("an active request%s on %s", about->collective ? " of a collective" : "",
                          comm);
    char peer[32] = "any rank", tag[32] = "any tag";
    if (about->route.rank != MPI_ANY_SOURCE)
        snprintf(peer, sizeof peer, "rank %d", about->route.rank);
    if (about->route.tag != MPI_ANY_TAG)
        snprintf(tag, sizeof tag, "tag %d", about->route.tag);
    return lam_format("an active request, a %s %s with %s on %s",
                      sending ? "send to" : "receive from",
                      about->route.rank == MPI_PROC_NULL ? "MPI_PROC_NULL" : peer, tag, comm);
}

bool lam_inventory_has_probed(void)
{
    LAM_OBJECTS_EACH(message, const struct lam_object, LAM_KIND_MESSAGE)
        if (!lam_object_is_predefined(message))
            return true;
    return false;
}

static void find_receive(const struct lam_transfer *transfer, int process, void *found)
{
    (void)process;
    *(bool *)found |= transfer->receiving && transfer->envelope.lane == LAM_LANE_P2P;
}

char *lam_inventory_unfinished(void)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST)
        if (is_in_the_way(request))
            return describe(request);
    if (lam_inventory_has_probed())
        return lam_format("a message from MPI_Mprobe that it has not received");
    bool receiving = false;
    lam_rpi_each_stalled(&lam_engine, find_receive, &receiving);
    return receiving ? lam_format("another thread that waits in a receive") : NULL;
}

static void inspect_window(const struct lam_win *win)
{
    const char *opener = lam_epoch_opener(win);
    if (opener)
        lam_attempt_refuse("has an open epoch of %s on %s at the safe point", opener,
                           win->comm->name);
    /* Those that reach this rank's memory by themselves need a channel for its markers, and asking
     * for the next id opens one. */
    for (int rank = 0; rank < win->comm->size; rank++)
        if (win->targets[rank].mapped)
            lam_process_next_id(&lam_engine, win->targets[rank].process);
}

uint64_t lam_inventory_collectives(const struct lam_comm *comm)
{
    uint64_t count = comm->health.agreements;
    for (size_t form = 0; comm->coll && form < LAM_LENGTH(comm->coll->calls); form++)
        count += comm->coll->calls[form];
    return count;
}

static void enter(const struct lam_comm *comm)
{
    if (!lam_group_is_within_job(comm->group) || !lam_group_is_within_job(comm->remote))
        lam_attempt_refuse("is connected to another job through %s", lam_comm_label(comm));
    struct lam_inventory_entry *entry = &entries[entry_count++];
    entry->lineage = comm->lineage ? lam_format("%s", comm->lineage) : NULL;
    entry->tally = (struct lam_cr_tally){.context = comm->context,
                                         .members = (uint64_t)comm->size +
                                                    (comm->local ? comm->remote->size : 0),
                                         .collectives = lam_inventory_collectives(comm),
                                         .children = comm->children};
    /* One that has been freed lasts only as long as this rank's requests hold it. */
    if (comm->freed || comm->health.owner)
        entry->tally.members = 0;
    snprintf(entry->tally.label, sizeof entry->tally.label, "%.31s", lam_comm_label(comm));
}

static int by_context(const void *one, const void *other)
{
    const struct lam_inventory_entry *a = one, *b = other;
    return (a->tally.context > b->tally.context) - (a->tally.context < b->tally.context);
}

void lam_inventory_take(void)
{
    assert(!entries && entry_count == 0);
    char *unfinished = lam_inventory_unfinished();
    if (unfinished)
        lam_attempt_refuse("has %s at the safe point", unfinished);
    free(unfinished);
    entries = lam_allocate(lam_objects.length, sizeof *entries);
    LAM_OBJECTS_EACH(win, const struct lam_win, LAM_KIND_WIN)
        inspect_window(win);
    LAM_OBJECTS_EACH(comm, const struct lam_comm, LAM_KIND_COMM)
        enter(comm);
    qsort(entries, entry_count, sizeof *entries, by_context);
}

void lam_inventory_forget(void)
{
    while (entry_count > 0)
        free(entries[--entry_count].lineage);
    free(entries);
    entries = NULL;
}

const struct lam_inventory_entry *lam_inventory_find(uint64_t context)
{
    struct lam_inventory_entry key = {.tally.context = context};
    return bsearch(&key, entries, entry_count, sizeof key, by_context);
}

void lam_inventory_put_tallies(struct lam_wire *report)
{
    for (size_t i = 0; i < entry_count; i++)
        if (entries[i].tally.members > 1)
            lam_wire_put_raw(report, &entries[i].tally, sizeof entries[i].tally);
}
