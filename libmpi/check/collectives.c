/* Checks meetings (coll/meeting.h). Each rank sends its summary to the rank in the first seat,
 * which compares them. No rank leaves a blocking call, or completes a nonblocking collective,
 * before all have come. In a blocking call the comparison comes before that, so a mistake is
 * reported before it can end the job. */
#include "libmpi/check/checks.h"
#include "libmpi/check/piggyback.h"
#include "libmpi/check/summary.h"
#include "libmpi/p2p/wait.h"

#include <stdlib.h>

/* Receives a seat's summary, and then its edges if it has any. */
struct speaker {
    struct lam_transfer transfer;
    struct hearing *hearing;
    int process;
    bool has_summary;
};

/* One meeting, in the rank that compares. The arrays go by seat. */
struct hearing {
    struct lam_comm *comm;
    struct lam_seating seating;
    struct speaker *speakers;
    struct lam_call_summary *summaries;
    struct lam_edge **edges;
    int awaited; /* The seats that have not been heard, and one while the call is in progress. */
    bool failed;
};

static void count_down(struct hearing *hearing)
{
    if (--hearing->awaited > 0)
        return;
    if (!hearing->failed)
        lam_summaries_compare(hearing->summaries, hearing->edges, hearing->seating);
    for (int seat = 0; seat < hearing->seating.count; seat++)
        free(hearing->edges[seat]);
    lam_comm_release(hearing->comm);
    free(hearing->edges);
    free(hearing->summaries);
    free(hearing->speakers);
    free(hearing);
}

static void take_arrival(struct lam_transfer *transfer);

static void receive(struct speaker *speaker, void *room, size_t bytes, int tag)
{
    const struct lam_comm *comm = speaker->hearing->comm;
    struct lam_transfer *transfer = &speaker->transfer;
    transfer->data = (struct lam_data){room, bytes, NULL};
    lam_p2p_address(&transfer->envelope, (int)(speaker - speaker->hearing->speakers), tag, comm,
                    LAM_LANE_CHECK);
    if (lam_lane_is_closed(&comm->health, LAM_LANE_CHECK))
        lam_p2p_refuse(transfer, comm, LAM_LANE_CHECK);
    else
        lam_rpi_receive(&lam_engine, transfer, speaker->process);
    lam_piggyback_follow(transfer, take_arrival);
}

static void take_arrival(struct lam_transfer *transfer)
{
    struct speaker *speaker = LAM_CONTAINER(transfer, struct speaker, transfer);
    struct hearing *hearing = speaker->hearing;
    ptrdiff_t at = speaker - hearing->speakers;
    size_t count = lam_summary_edge_count(&hearing->summaries[at]);
    hearing->failed |= transfer->outcome != LAM_SUCCEEDED;
    if (transfer->outcome != LAM_SUCCEEDED || speaker->has_summary || count == 0) {
        count_down(hearing);
        return;
    }
    speaker->has_summary = true;
    hearing->edges[at] = lam_allocate(count, sizeof(struct lam_edge));
    receive(speaker, hearing->edges[at], count * sizeof(struct lam_edge),
            hearing->summaries[at].edges_tag);
}

static bool has_heard_all(void *hearing)
{
    return ((const struct hearing *)hearing)->awaited == 1;
}

static void explain_hearing(void *subject, struct lam_needs *needs)
{
    const struct hearing *hearing = subject;
    lam_needs_require_all(needs);
    for (int seat = 1; seat < hearing->seating.count; seat++)
        lam_needs_add_transfer(needs, &hearing->speakers[seat].transfer);
}

static int process_in(int seat, struct lam_seating seating, const struct lam_comm *comm)
{
    bool is_local = seat >= seating.local && seat < seating.local + comm->size;
    return is_local ? comm->group->processes[seat - seating.local]
                    : comm->remote->processes[seat - seating.remote];
}

static void hear_all(const struct lam_meeting *meeting, struct lam_seating seating)
{
    size_t count = (size_t)seating.count;
    struct hearing *hearing = lam_allocate(1, sizeof *hearing);
    *hearing = (struct hearing){.comm = lam_comm_hold(meeting->comm),
                                .seating = seating,
                                .speakers = lam_allocate(count, sizeof(struct speaker)),
                                .summaries = lam_allocate(count, sizeof(struct lam_call_summary)),
                                .edges = lam_allocate(count, sizeof(struct lam_edge *)),
                                .awaited = seating.count};
    hearing->edges[0] = lam_summary_make(&hearing->summaries[0], meeting);
    for (int at = 1; at < seating.count; at++) {
        struct speaker *speaker = &hearing->speakers[at];
        speaker->hearing = hearing;
        speaker->process = process_in(at, seating, meeting->comm);
        receive(speaker, &hearing->summaries[at], sizeof(struct lam_call_summary),
                LAM_PIGGYBACK_OF_MEETING);
    }
    struct lam_about about = LAM_ABOUT_COLLECTIVE(meeting->comm);
    if (meeting->blocking)
        lam_wait_explained(has_heard_all, hearing, &about, explain_hearing);
    count_down(hearing);
}

/* Summaries need no number, since they are received in the order in which they were sent. */
static void send_summary(const struct lam_meeting *meeting, struct lam_seating seating)
{
    static uint32_t summaries_sent;
    struct lam_call_summary summary;
    struct lam_edge *edges = lam_summary_make(&summary, meeting);
    summary.edges_tag = lam_piggyback_tag(LAM_PIGGYBACK_OF_EDGES, summaries_sent++);
    int process = process_in(0, seating, meeting->comm);
    struct lam_envelope envelope = {0};
    lam_p2p_address(&envelope, seating.own, LAM_PIGGYBACK_OF_MEETING, meeting->comm,
                    LAM_LANE_CHECK);
    lam_piggyback_send_bytes(&summary, sizeof summary, envelope, process);
    envelope.tag = summary.edges_tag;
    if (edges)
        lam_piggyback_send_bytes(edges, lam_summary_edge_count(&summary) * sizeof *edges, envelope,
                                 process);
    free(edges);
}

static bool is_checked(const struct lam_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (!lam_check_covers(group->processes[rank]))
            return false;
    return true;
}

static void check_meeting(const struct lam_meeting *meeting, bool *synchronous)
{
    const struct lam_comm *comm = meeting->comm;
    if (!is_checked(comm->group) || (comm->local && !is_checked(comm->remote)))
        return;
    *synchronous = true;
    struct lam_seating seating = lam_seating_of(comm);
    if (seating.own == 0)
        hear_all(meeting, seating);
    else
        send_summary(meeting, seating);
}

struct lam_observer lam_collective_checker = {.meeting = check_meeting};
