/* The observer that records a profile, and the sending of that to mpirun. */
#include "libmpi/profile/profile.h"

#include "liblam/protocol/note.h"
#include "libmpi/core/call.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/about.h"
#include "libmpi/profile/collectives.h"
#include "libmpi/profile/tracks.h"
#include "rpi/engine/inspect.h"

/* mpirun holds the samples of all ranks, so those of a large job keep fewer. */
enum { JOB_SAMPLES = 1 << 20, LEAST_SAMPLES = 2048, MOST_SAMPLES = 8192 };

enum { PIECE_BYTES = 1 << 20 };

static bool is_open;
static int64_t opened_ns;

static void resume_call(const struct lam_call *call)
{
    lam_track_enter(lam_call_site(call));
}

static void enter_call(const struct lam_call *call)
{
    const struct lam_track *track = lam_track_enter(lam_call_site(call));
    lam_recording.sites[track->now.site].figures.calls++;
    if (track->manner == LAM_MANNER_FINALIZES)
        lam_profile_note_finalize();
}

static void leave_call(const struct lam_call *call)
{
    (void)call;
    lam_track_leave();
}

static int peer_of(const struct lam_comm *comm, int rank)
{
    return rank >= 0 ? lam_recording_peer(comm->remote->processes[rank]) : LAM_NO_PEER;
}

static uint32_t engine_of(const struct lam_comm *comm)
{
    return (uint32_t)comm->engine->id.index;
}

static void note_wait(const struct lam_about *about)
{
    struct lam_track *track = lam_track_current();
    if (track && track->manner == LAM_MANNER_FINALIZES)
        lam_profile_note_finalize();
    if (!track || !about || !about->comm || track->manner == LAM_MANNER_FINALIZES)
        return;
    struct lam_interval need = {.key = engine_of(about->comm),
                                .peer = peer_of(about->comm, about->route.rank)};
    if (about->collective) {
        lam_profile_await_collective(about);
        return;
    }
    if (track->manner == LAM_MANNER_AWAITS_EPOCH)
        need.need = LAM_CALL_NEEDS_EPOCH;
    else if (track->manner == LAM_MANNER_LOCKS)
        need.need = LAM_CALL_NEEDS_LOCK;
    else if (about->route.tag != MPI_UNDEFINED)
        need.need = LAM_CALL_NEEDS_MESSAGE;
    lam_track_set_need(track, need);
}

/* Logs a send or a match. `last_ns` is the time of the one before, with the same peer. */
static void log_step(struct lam_interval *step, int64_t *last_ns)
{
    step->start_ns = *last_ns;
    *last_ns = step->end_ns;
    lam_interval_log_add(&lam_recording.steps, step);
    lam_interval_log_add(&lam_recording.details, step);
}

static void note_message(uint64_t bytes, struct lam_route to, const struct lam_comm *comm)
{
    struct lam_track *track = lam_track_current();
    int peer = peer_of(comm, to.rank);
    if (track)
        lam_track_count_message(track, bytes);
    if (!track || peer == LAM_NO_PEER)
        return;
    lam_recording_add_traffic(LAM_TRAFFIC_MESSAGES, peer, bytes);
    if (track->now.need == LAM_CALL_NEEDS_NOTHING)
        track->now.peer = peer;
    int64_t *sent_ns = &lam_recording.peers[peer].sent_ns[engine_of(comm)];
    struct lam_interval send = {.end_ns = lam_track_step_ns(track, *sent_ns),
                                .bytes = bytes,
                                .key = lam_route_key(engine_of(comm), peer),
                                .number = lam_process_next_id(comm->engine, peer),
                                .tag = to.tag,
                                .track = track->now.track,
                                .kind = LAM_INTERVAL_SEND};
    log_step(&send, sent_ns);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the event has this type. */
static void note_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                      bool *synchronous)
{
    (void)synchronous;
    note_message((uint64_t)lam_buffer_bytes(data), to, comm);
}

static void note_match(const struct lam_transfer *receive, int process)
{
    enum lam_lane lane = receive->envelope.lane;
    if ((lane != LAM_LANE_P2P && lane != LAM_LANE_PARTITIONED) ||
        lam_recording_peer(process) == LAM_NO_PEER)
        return;
    struct lam_interval match = {
        .end_ns = lam_recording_now_ns(), .key = (uint32_t)process, .kind = LAM_INTERVAL_MATCH};
    log_step(&match, &lam_recording.peers[process].matched_ns);
}

/* A short synchronous message is matched and received in one go. */
static void note_end(const struct lam_transfer *receive, int process, enum lam_outcome outcome)
{
    if (outcome == LAM_SUCCEEDED && receive->envelope.flags & LAM_FRAME_SYNCHRONOUS)
        note_match(receive, process);
}

static void note_probe(const struct lam_envelope *wanted, const struct lam_envelope *found,
                       struct lam_route from, const struct lam_comm *comm, bool matching)
{
    (void)wanted, (void)from, (void)matching;
    if (lam_track_current())
        lam_track_find_message(lam_track_current(), peer_of(comm, found->rank), engine_of(comm),
                               found->id);
}

static void note_receipt(const struct lam_transfer *receive, const struct lam_type *type,
                         const struct lam_comm *comm, const struct lam_request *request)
{
    (void)type, (void)request;
    struct lam_track *track = lam_track_current();
    const struct lam_envelope *envelope = &receive->envelope;
    int peer = peer_of(comm, envelope->rank);
    if (track)
        lam_track_find_message(track, peer, engine_of(comm), envelope->id);
    if (!track || track->manner == LAM_MANNER_PEEKS)
        return;
    lam_track_count_message(track, envelope->length);
    if (!lam_recording.details.limit || peer == LAM_NO_PEER)
        return;
    int64_t now_ns = lam_recording_now_ns();
    struct lam_interval receipt = {.start_ns = now_ns,
                                   .end_ns = now_ns,
                                   .bytes = envelope->length,
                                   .key = lam_route_key(engine_of(comm), peer),
                                   .number = envelope->id,
                                   .tag = envelope->tag,
                                   .track = track->now.track,
                                   .kind = LAM_INTERVAL_RECEIPT};
    lam_interval_log_add(&lam_recording.details, &receipt);
}

static void note_one_sided(const struct lam_comm *comm, int rank, uint64_t put_bytes,
                           uint64_t fetched_bytes)
{
    if (lam_track_current())
        lam_track_count_message(lam_track_current(), LAM_MAX(put_bytes, fetched_bytes));
    lam_recording_add_traffic(LAM_TRAFFIC_PUT, peer_of(comm, rank), put_bytes);
    lam_recording_add_traffic(LAM_TRAFFIC_FETCHED, peer_of(comm, rank), fetched_bytes);
}

/* The time that a call spends in the program's own code is not the call's. */
static struct lam_observer recorder = {.call_entered = enter_call,
                                       .call_leaving = leave_call,
                                       .call_paused = leave_call,
                                       .call_resumed = resume_call,
                                       .waiting = note_wait,
                                       .sending = note_send,
                                       .partition_sending = note_message,
                                       .probed = note_probe,
                                       .received = note_receipt,
                                       .receive_accepted = note_match,
                                       .receive_ended = note_end,
                                       .collective_made = lam_profile_note_collective,
                                       .collective_starting = lam_profile_note_start,
                                       .comm_created = lam_profile_note_comm,
                                       .one_sided = note_one_sided};

void lam_profile_open(void)
{
    if (!lam_self->profiled)
        return;
    if (!lam_recording.peers) {
        size_t samples =
            (size_t)LAM_MAX(LAM_MIN(JOB_SAMPLES / lam_self->size, MOST_SAMPLES), LEAST_SAMPLES);
        lam_recording = (struct lam_recording){
            .samples = lam_interval_log_of_samples(samples),
            .steps = lam_interval_log_of_samples(samples),
            .details = lam_interval_log_of_details((size_t)lam_self->timeline_events),
            .peers = lam_allocate((size_t)lam_self->size, sizeof *lam_recording.peers)};
        opened_ns = lam_recording_now_ns();
    }
    is_open = true;
    lam_observer_subscribe(&recorder, true);
    enter_call(lam_call);
}

static void send_profile(bool finalized)
{
    int64_t now_ns = lam_recording_now_ns();
    lam_tracks_count_until(now_ns);
    lam_profile_settle_collectives();
    struct lam_rank_profile profile = lam_recording_copy(now_ns);
    profile.opened_ns = opened_ns;
    profile.finalized = finalized;
    profile.crowded = lam_self->crowded;
    lam_tracks_add_unfinished(&profile);
    lam_profile_add_entries_to_come(&profile);

    struct lam_wire whole = {0};
    lam_rank_profile_code(&whole, &profile);
    lam_rank_profile_destroy(&profile);
    for (size_t at = 0; at < whole.length; at += PIECE_BYTES)
        lam_runtime_note(
            LAM_WIRE(LAM_NUMBER(LAM_NOTE_PROFILE), LAM_NUMBER(lam_self->name.rank), LAM_NUMBER(at),
                     LAM_NUMBER(whole.length),
                     LAM_BYTES(whole.bytes + at, LAM_MIN(whole.length - at, (size_t)PIECE_BYTES))));
    lam_wire_destroy(&whole);
}

void lam_profile_close(void)
{
    if (!is_open)
        return;
    is_open = false;
    lam_track_leave();
    lam_observer_subscribe(&recorder, false);
    send_profile(true);
}

void lam_profile_send_early(void)
{
    if (is_open)
        send_profile(false);
}
