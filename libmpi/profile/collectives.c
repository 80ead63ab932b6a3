/* Keeps a count for each group, and what each collective's request stands for. */
#include "libmpi/profile/collectives.h"

#include "liblam/util/array.h"
#include "libmpi/p2p/request.h"
#include "libmpi/profile/flows.h"
#include "libmpi/profile/tracks.h"

#include <search.h>
#include <stdlib.h>

enum { FINALIZE_KEY = 1, RECENT_COMMS = 64 };

struct counted_group {
    uint64_t hash; /* The same in all members, whatever their order. */
    uint32_t entries;
    int64_t entered_ns;
    uint64_t bytes_to_each;
    int peer_count;
    int *peers; /* The processes that this one sends to. */
};

/* A request's collective. Requests are reused, and so are these. */
struct counted_request {
    const struct lam_about *about; /* The request's own, which a wait names. */
    struct counted_group *group;
    struct lam_interval need;
    struct lam_collective_flows flows;
    uint64_t block_bytes;
    bool has_data;
};

static struct counted_group **groups, whole_job = {.hash = FINALIZE_KEY};
static size_t group_count;
static void *groups_by_hash, *requests_by_about;

static uint64_t hash_members(const struct lam_group *group)
{
    uint64_t sum = 0;
    for (int i = 0; i < group->size; i++)
        sum += lam_context_mix_process(0, group->processes[i]);
    return lam_context_mix(sum, 0);
}

static int by_hash(const void *left, const void *right)
{
    const struct counted_group *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static struct counted_group *find_group(const struct lam_comm *comm)
{
    struct counted_group wanted = {.hash = hash_members(comm->group) + hash_members(comm->remote)};
    struct counted_group **known = tfind(&wanted, &groups_by_hash, by_hash);
    if (known)
        return *known;
    wanted.peer_count = comm->remote->size;
    wanted.peers = lam_duplicate(comm->remote->processes, (size_t)wanted.peer_count, sizeof(int));
    struct counted_group *group = lam_duplicate(&wanted, 1, sizeof wanted);
    lam_tree_insert(group, &groups_by_hash, by_hash);
    return *LAM_ARRAY_APPEND(groups, group_count) = group;
}

static struct counted_group *group_of(const struct lam_comm *comm)
{
    static struct {
        unsigned serial;
        struct counted_group *group;
    } recent[RECENT_COMMS];
    size_t slot = comm->serial % RECENT_COMMS;
    if (!recent[slot].group || recent[slot].serial != comm->serial) {
        recent[slot].serial = comm->serial;
        recent[slot].group = find_group(comm);
    }
    return recent[slot].group;
}

/* Others may wait for this rank in a group where it has yet to enter any collective. */
void lam_profile_note_comm(struct lam_comm *comm, struct lam_comm *parent)
{
    (void)parent;
    group_of(comm);
}

static struct lam_interval next_entry(const struct counted_group *group, int64_t now_ns)
{
    return (struct lam_interval){.start_ns = group->entered_ns,
                                 .end_ns = now_ns,
                                 .key = (uint32_t)group->hash,
                                 .number = group->entries + 1,
                                 .kind = LAM_INTERVAL_ENTRY};
}

/* Returns the need of a call that waits for the collective. */
static struct lam_interval enter(struct counted_group *group, int root, struct lam_track *track)
{
    struct lam_interval entry = next_entry(group, lam_track_step_ns(track, group->entered_ns));
    lam_interval_log_add(&lam_recording.samples, &entry);
    lam_interval_log_add(&lam_recording.details, &entry);
    group->entries++;
    group->entered_ns = entry.end_ns;
    return (struct lam_interval){
        .key = entry.key, .number = entry.number, .peer = root, .need = LAM_CALL_NEEDS_GROUP};
}

static void carry_out(struct counted_request *counted, struct lam_track *track)
{
    counted->need = enter(counted->group, counted->need.peer, track);
    counted->group->bytes_to_each += counted->flows.to_each;
    for (size_t i = 0; i < counted->flows.count; i++)
        lam_recording_add_traffic(LAM_TRAFFIC_COLLECTIVES, counted->flows.items[i].process,
                                  counted->flows.items[i].bytes);
    if (counted->has_data)
        lam_track_count_message(track, counted->block_bytes);
}

/* The rank whose data the others wait for, if there is just one. */
static int source_of(const struct lam_collective *call)
{
    bool spreads =
        call->kind == LAM_BCAST || call->kind == LAM_SCATTER || call->kind == LAM_SCATTERV;
    return spreads && call->root >= 0
               ? lam_recording_peer(call->comm->remote->processes[call->root])
               : LAM_NO_PEER;
}

static int by_about(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct counted_request *)left)->about;
    uintptr_t b = (uintptr_t)((const struct counted_request *)right)->about;
    return (a > b) - (a < b);
}

static struct counted_request *find_request(const struct lam_about *about)
{
    struct counted_request **known =
        tfind(&(struct counted_request){.about = about}, &requests_by_about, by_about);
    return known ? *known : NULL;
}

static void keep(const struct counted_request *counted)
{
    struct counted_request *known = find_request(counted->about);
    if (known) {
        free(known->flows.items);
        *known = *counted;
    } else {
        lam_tree_insert(lam_duplicate(counted, 1, sizeof *counted), &requests_by_about, by_about);
    }
}

void lam_profile_note_collective(const struct lam_collective *call,
                                 const struct lam_request *request)
{
    struct lam_track *track = lam_track_current();
    if (!track)
        return;
    struct counted_request counted = {.group = group_of(call->comm),
                                      .need.peer = source_of(call),
                                      .flows = lam_collective_flows(call),
                                      .block_bytes = lam_collective_block_bytes(call),
                                      .has_data = call->kind != LAM_BARRIER};
    if (!request || !request->persistent)
        carry_out(&counted, track);
    if (request) {
        counted.about = &request->about;
        keep(&counted);
    } else {
        lam_track_set_need(track, counted.need);
        free(counted.flows.items);
    }
}

void lam_profile_note_start(const struct lam_request *request)
{
    struct counted_request *counted = find_request(&request->about);
    if (counted && lam_track_current())
        carry_out(counted, lam_track_current());
}

void lam_profile_note_finalize(void)
{
    struct lam_track *track = lam_track_current();
    struct lam_interval need = {
        .key = FINALIZE_KEY, .number = 1, .peer = LAM_NO_PEER, .need = LAM_CALL_NEEDS_GROUP};
    if (whole_job.entries == 0)
        enter(&whole_job, LAM_NO_PEER, track);
    lam_track_set_need(track, need);
}

void lam_profile_await_collective(const struct lam_about *about)
{
    const struct counted_request *counted = find_request(about);
    if (counted)
        lam_track_set_need(lam_track_current(), counted->need);
}

void lam_profile_settle_collectives(void)
{
    for (size_t i = 0; i < group_count; i++) {
        struct counted_group *group = groups[i];
        for (int peer = 0; peer < group->peer_count; peer++)
            if (group->peers[peer] != lam_self->name.rank)
                lam_recording_add_traffic(LAM_TRAFFIC_COLLECTIVES, group->peers[peer],
                                          group->bytes_to_each);
        group->bytes_to_each = 0;
    }
}

void lam_profile_add_entries_to_come(struct lam_rank_profile *profile)
{
    for (size_t i = 0; i <= group_count; i++) {
        struct lam_interval entry =
            next_entry(i < group_count ? groups[i] : &whole_job, profile->taken_ns);
        entry.unfinished = true;
        lam_recording_add_extra(&profile->samples, &entry);
    }
}
