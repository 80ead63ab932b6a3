/* A restart. The log's late messages become unmatched ones, ahead of any that are new. For each
 * early message a receive is posted, ahead of any of the program's, which checks it and drops it.
 */
#include "libmpi/cr/replay.h"

#include "liblam/util/checksum.h"
#include "libmpi/coll/coll.h"
#include "libmpi/cr/audit.h"
#include "libmpi/cr/entry.h"
#include "libmpi/cr/events.h"
#include "libmpi/cr/marker.h"
#include "libmpi/cr/module.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/op/op.h"
#include "libmpi/p2p/wait.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/replay.h"

#include <stdio.h>
#include <stdlib.h>

/* The ids of late messages put them before all new ones, should a checkpoint log them again. */
#define FIRST_LOGGED_ID (-(UINT32_C(1) << 28))

struct replayed {
    struct lam_list link;
    struct lam_entry entry;
    uint32_t id;      /* Of a late message. */
    uint64_t context; /* Once its communicator has been made. */
};

/* The receive of an early message. It keeps a checksum in place of the data. */
struct sink {
    struct lam_list link;
    struct replayed *item;
    struct lam_transfer receive;
    struct lam_layout layout;
    XXH64_state_t sum;
};

/* Items whose communicator is yet to be made, and wildcards that are yet to be repeated. */
static struct lam_list waiting = {&waiting, &waiting}, wildcards = {&wildcards, &wildcards};
static struct lam_list sinks = {&sinks, &sinks};
/* Early messages that were only probed, and are yet to come again. */
static struct lam_list probed = {&probed, &probed};
static uint32_t item_count;
static long sinks_pending;
static bool started;
static char *unrestored_region; /* The name of one that the program has yet to protect. */

static _Noreturn void reject(const char *what, const struct lam_entry *entry, const char *why)
{
    lam_runtime_reject_checkpoint(
        lam_format("%s from rank %d with tag %d on the communicator %s %s", what, entry->rank,
                   entry->tag, entry->lineage, why));
}

static void destroy(struct replayed *item)
{
    lam_list_remove(&item->link);
    free(item->entry.lineage);
    free(item->entry.data);
    free(item);
}

static void absorb(const struct lam_layout *layout, void *sink, uint64_t offset, const void *from,
                   size_t bytes)
{
    (void)layout, (void)offset;
    XXH64_update(&((struct sink *)sink)->sum, from, bytes);
}

static void post_sink(struct replayed *item, const struct lam_envelope *envelope)
{
    struct sink *sink = lam_allocate(1, sizeof *sink);
    lam_list_append(&sinks, &sink->link);
    lam_list_init(&item->link);
    sink->item = item;
    sink->layout.unpack = absorb;
    sink->receive.envelope = *envelope;
    sink->receive.data = (struct lam_data){sink, item->entry.taken, &sink->layout};
    XXH64_reset(&sink->sum, 0);
    sinks_pending++;
    lam_cr_review_subscriptions();
    lam_rpi_receive(&lam_engine, &sink->receive, item->entry.process);
}

bool lam_replay_is_logged(const struct lam_envelope *message)
{
    return message->id - FIRST_LOGGED_ID < item_count;
}

static bool is_sink(const struct lam_transfer *receive)
{
    return receive->data.layout && receive->data.layout->unpack == absorb;
}

/* A probe found the first message of its sender and tag that no receive had taken. */
void lam_replay_check_probed(const struct lam_envelope *message)
{
    if (message->lane != LAM_LANE_P2P || lam_replay_is_logged(message))
        return;
    LAM_LIST_EACH(item, &probed, struct replayed, link) {
        if (item->context != message->context || item->entry.rank != message->rank ||
            item->entry.tag != message->tag)
            continue;
        if (lam_cr_verify && item->entry.length != message->length)
            reject("a message", &item->entry,
                   "was probed before the checkpoint, and has now been sent again with another "
                   "length. If that does no harm, use -ssi cr_verify 0");
        destroy(item);
        return;
    }
}

void lam_replay_accept(const struct lam_transfer *receive)
{
    if (!is_sink(receive))
        lam_replay_check_probed(&receive->envelope);
}

void lam_replay_receive(const struct lam_transfer *receive, int process, enum lam_outcome outcome)
{
    bool has_message = outcome == LAM_SUCCEEDED || outcome == LAM_TRUNCATED;
    if (!is_sink(receive)) {
        if (has_message)
            lam_replay_check_probed(&receive->envelope);
        if (has_message && receive->envelope.lane == LAM_LANE_P2P &&
            !lam_replay_is_logged(&receive->envelope))
            lam_audit_count_new(process);
        return;
    }
    const struct sink *sink = receive->data.base;
    const struct lam_entry *entry = &sink->item->entry;
    sinks_pending--;
    bool same =
        receive->envelope.length == entry->length && XXH64_digest(&sink->sum) == entry->checksum;
    if (lam_cr_verify && !same && has_message)
        reject("a message", entry,
               "was received before the checkpoint, and has now been sent again with other "
               "contents. If that does no harm, use -ssi cr_verify 0");
}

static void replay(struct replayed *item, const struct lam_comm *comm)
{
    const struct lam_entry *entry = &item->entry;
    lam_list_remove(&item->link);
    item->context = comm->context;
    if (entry->kind == LAM_ENTRY_WILDCARD) {
        lam_list_append(&wildcards, &item->link);
        lam_cr_review_subscriptions();
        return;
    }
    if (entry->rank >= comm->remote->size || comm->remote->processes[entry->rank] != entry->process)
        reject("a saved message", entry, "does not fit, because that now has other members");
    if (entry->kind == LAM_ENTRY_PROBED) {
        lam_list_append(&probed, &item->link);
        lam_cr_review_subscriptions();
        return;
    }
    struct lam_envelope envelope = {
        .length = entry->length, .id = item->id, .type = lam_type_of(LAM_ID_BYTE)->basic};
    lam_p2p_address(&envelope, entry->rank, entry->tag, comm, LAM_LANE_P2P);
    if (entry->kind == LAM_ENTRY_EARLY) {
        post_sink(item, &envelope);
        return;
    }
    lam_rpi_inject(&lam_engine, &envelope, entry->data, entry->process);
    lam_audit_add_logged(comm);
    lam_list_init(&item->link);
    destroy(item);
}

static void replay_kind(const struct lam_comm *comm, enum lam_entry_kind kind)
{
    LAM_LIST_EACH(item, &waiting, struct replayed, link)
        if (item->entry.kind == kind && strcmp(item->entry.lineage, comm->lineage) == 0)
            replay(item, comm);
}

void lam_replay_on(const struct lam_comm *comm)
{
    if (lam_list_empty(&waiting))
        return;
    /* If it was made after MPIX_Checkpoint_restore, other ranks may have used it already. */
    replay_kind(comm, LAM_ENTRY_EARLY);
    struct lam_list newer;
    lam_rpi_withhold(&lam_engine, comm->context, &newer);
    replay_kind(comm, LAM_ENTRY_LATE);
    lam_rpi_release(&lam_engine, &newer);
    replay_kind(comm, LAM_ENTRY_WILDCARD);
    replay_kind(comm, LAM_ENTRY_PROBED);
    lam_cr_review_subscriptions();
}

static struct replayed *next_wildcard(uint64_t context, int tag)
{
    LAM_LIST_EACH(item, &wildcards, struct replayed, link)
        if (item->context == context && item->entry.tag == tag)
            return item;
    return NULL;
}

void lam_replay_steer(struct lam_envelope *wanted, const struct lam_comm *comm)
{
    const struct replayed *item = next_wildcard(wanted->context, wanted->tag);
    if (item && item->entry.rank < comm->remote->size)
        wanted->rank = item->entry.rank;
}

void lam_replay_pass_wildcard(uint64_t context, int tag)
{
    struct replayed *item = next_wildcard(context, tag);
    if (item)
        destroy(item);
}

/* Returns how many early messages the log has. */
static int64_t read_file(const char *checkpoint, struct lam_list *items)
{
    char *path = lam_format(LAM_CR_RANK_PATH, checkpoint, lam_self->name.rank);
    struct lam_stored *file = lam_stored_open(path);
    free(unrestored_region);
    unrestored_region = lam_cr_module->restore(file);
    int64_t early = 0;
    item_count = 0;
    for (struct replayed item = {0}; lam_entry_get(file, &item.entry);) {
        item.id = FIRST_LOGGED_ID + item_count++;
        early += item.entry.kind == LAM_ENTRY_EARLY || item.entry.kind == LAM_ENTRY_PROBED;
        lam_list_append(items, &((struct replayed *)lam_duplicate(&item, 1, sizeof item))->link);
    }
    lam_usage_read(file);
    struct lam_error error;
    if (lam_stored_close(file, NULL, &error) < 0)
        lam_runtime_reject_checkpoint(error.text);
    free(path);
    return early;
}

static bool find_stale(const struct lam_unmatched *message, void *stale)
{
    *(struct lam_unmatched *)stale = *message;
    return message->envelope->lane != LAM_LANE_P2P;
}

/* What was sent before MPIX_Checkpoint_restore, and is still unmatched, was sent in the first run
 * too. It has been received since, or else it is in the log. */
static void drop_stale(void)
{
    for (;;) {
        struct lam_unmatched stale = {0};
        lam_rpi_each_unmatched(&lam_engine, find_stale, &stale);
        if (!stale.envelope || stale.envelope->lane != LAM_LANE_P2P)
            return;
        struct lam_transfer receive = {.envelope = *stale.envelope, .data.base = &stale};
        lam_rpi_receive(&lam_engine, &receive, stale.process);
        lam_wait_for(&receive, NULL);
    }
}

static void replay_all(struct lam_list *items, bool with_wildcards)
{
    LAM_LIST_EACH(item, items, struct replayed, link) {
        if (item->entry.kind == LAM_ENTRY_WILDCARD && !with_wildcards) {
            destroy(item);
            continue;
        }
        lam_list_remove(&item->link);
        lam_list_append(&waiting, &item->link);
    }
    LAM_OBJECTS_EACH(comm, const struct lam_comm, LAM_KIND_COMM)
        if (comm->lineage)
            lam_replay_on(comm);
}

/* No rank goes on until all have found their files sound, and are ready for its messages. */
static int replay_together(struct lam_list *items, int64_t early)
{
    struct lam_group *job = lam_group_of_job(NULL, 0, lam_self->size);
    struct lam_comm *comm = lam_comm_assemble(lam_context_mix_text(lam_self->name.job, "restart"),
                                              job, job, lam_errhandler_of(LAM_ID_ERRORS_RETURN));
    lam_group_release(job);
    snprintf(comm->name, sizeof comm->name, "all ranks");
    lam_markers_flush();
    int64_t early_in_all;
    int rc = lam_coll_allreduce((struct lam_buffer){&early, 1, lam_type_of(LAM_ID_INT64_T)},
                                &early_in_all, lam_op_of(LAM_ID_SUM), comm);
    if (rc == MPI_SUCCESS) {
        drop_stale();
        lam_audit_begin();
        replay_all(items, early_in_all > 0);
        rc = lam_coll_barrier(comm);
    }
    lam_comm_release(comm);
    return rc;
}

int lam_replay_start(const char *checkpoint)
{
    struct lam_list items;
    lam_list_init(&items);
    int64_t early = read_file(checkpoint, &items);
    if (started)
        lam_audit_begin();
    int rc = started ? MPI_SUCCESS : replay_together(&items, early);
    started = true;
    LAM_LIST_EACH(item, &items, struct replayed, link)
        destroy(item);
    return rc;
}

void lam_replay_check_leftovers(void)
{
    if (unrestored_region)
        lam_runtime_reject_checkpoint(lam_format(
            "the region \"%s\" was saved, but the program has not restored it", unrestored_region));
    LAM_LIST_EACH(item, &waiting, struct replayed, link) {
        if (item->entry.kind != LAM_ENTRY_WILDCARD)
            reject("a saved message", &item->entry,
                   "has nowhere to go, because the program has not made that communicator again");
        destroy(item);
    }
}

bool lam_replay_is_unfinished(void)
{
    return sinks_pending > 0 || unrestored_region || !lam_list_empty(&waiting);
}

void lam_replay_wait_for_early(void)
{
    LAM_LIST_EACH(sink, &sinks, struct sink, link) {
        const struct replayed *item = sink->item;
        if (!lam_transfer_done(&sink->receive))
            lam_wait_for(&sink->receive,
                         &(struct lam_about){.comm = lam_comm_of_context(item->context),
                                             .route = {item->entry.rank, item->entry.tag}});
    }
    while (!lam_list_empty(&probed) && lam_rpi_progress(&lam_engine))
        continue;
    LAM_LIST_EACH(item, &probed, struct replayed, link) {
        struct lam_envelope wanted = {.context = item->context,
                                      .rank = item->entry.rank,
                                      .tag = item->entry.tag,
                                      .lane = LAM_LANE_P2P};
        if (lam_cr_verify && !lam_rpi_probe(&lam_engine, &wanted))
            reject("a message", &item->entry,
                   "was probed before the checkpoint, and has not been sent again");
    }
}

bool lam_replay_is_on(void)
{
    return sinks_pending > 0 || !lam_list_empty(&wildcards) || !lam_list_empty(&probed) ||
           lam_audit_is_in_prologue();
}

void lam_replay_end(void)
{
    LAM_LIST_EACH(item, &wildcards, struct replayed, link)
        destroy(item);
    LAM_LIST_EACH(sink, &sinks, struct sink, link) {
        destroy(sink->item);
        free(sink);
    }
    lam_list_init(&sinks);
}
