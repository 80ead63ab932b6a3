/* Tells a connected process that has died from one that has finalized, and spreads the news. */
#include "libmpi/ft/connected.h"

#include "liblam/util/array.h"
#include "libmpi/comm/comm.h"
#include "libmpi/comm/notify.h"
#include "rpi/engine/connect.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/frame.h"
#include "rpi/engine/helper.h"

/* Of a process of another job. It sends the first two itself, as the tag of an empty frame. */
enum connected_state {
    ACTIVE,
    FINALIZED,
    VANISHED, /* Its connection ended while it was active. */
    REPORTED, /* It has vanished, and the members of its communicators have been told. */
};

static enum connected_state *states; /* By process, counting from the first of another job. */
static int state_count;

static enum connected_state *state_of(int process)
{
    while (state_count <= process - lam_self->size)
        *LAM_ARRAY_APPEND(states, state_count) = ACTIVE;
    return &states[process - lam_self->size];
}

static void tell(int process, enum connected_state state)
{
    lam_frame_post(&lam_engine, &(struct lam_envelope){.tag = (int32_t)state}, "", 0,
                   LAM_LAYER_CONNECTED, process);
}

static void tell_all(enum connected_state state)
{
    for (int process = lam_self->size; process < lam_process_count(&lam_engine); process++)
        if (lam_process_is_connected(&lam_engine, process))
            tell(process, state);
}

static void take(int process, const struct lam_envelope *envelope, uint64_t offset,
                 const void *bytes, size_t count)
{
    (void)offset, (void)bytes, (void)count;
    *state_of(process) = envelope->tag == FINALIZED ? FINALIZED : ACTIVE;
}

/* The job's leader passes the notice on only if the process is none of its own. */
static void report(int process)
{
    struct lam_notice notice = {.process = lam_process_name(&lam_engine, process),
                                .kind = LAM_NOTICE_LOSS};
    bool unheard = false;
    LAM_OBJECTS_EACH(comm, const struct lam_comm, LAM_KIND_COMM)
        if (lam_health_is_member(comm, process))
            unheard |= lam_comm_try_notify(comm, &notice, &(struct lam_error){0}) < 0;
    if (unheard)
        lam_connected_note_loss(process);
}

static void report_all(void)
{
    for (int process = lam_self->size; process < lam_process_count(&lam_engine); process++) {
        if (*state_of(process) == VANISHED) {
            *state_of(process) = REPORTED;
            report(process);
        }
    }
}

/* This runs within a poll. Noting a death polls too, so it is left to the helper thread. */
static void lose(int process)
{
    static struct lam_reminder reminder = {.remind = report_all};
    if (process < lam_self->size || !lam_process_has_vanished(&lam_engine, process) ||
        *state_of(process) != ACTIVE)
        return;
    *state_of(process) = VANISHED;
    lam_helper_remind(&lam_engine, &reminder, lam_clock_us());
}

void lam_connected_open(void)
{
    static const struct lam_frame_handler handler = {.take = take, .lose = lose};
    lam_frames_handle(&lam_engine, LAM_LAYER_CONNECTED, &handler);
    tell_all(ACTIVE);
}

void lam_connected_close(void)
{
    tell_all(FINALIZED);
}

static void connect_to_members(const struct lam_group *group, uint64_t job)
{
    for (int rank = 0; rank < group->size; rank++) {
        int process = group->processes[rank];
        if (lam_process_name(&lam_engine, process).job == job &&
            !lam_process_failure(&lam_engine, process) &&
            !lam_process_is_connected(&lam_engine, process))
            tell(process, ACTIVE);
    }
}

void lam_connected_note_loss(int dead)
{
    if (lam_health_knows_death(dead))
        return;
    lam_health_note_death(dead);
    LAM_OBJECTS_EACH(comm, const struct lam_comm, LAM_KIND_COMM) {
        if (!lam_health_is_member(comm, dead))
            continue;
        connect_to_members(comm->group, lam_process_name(&lam_engine, dead).job);
        connect_to_members(comm->remote, lam_process_name(&lam_engine, dead).job);
    }
}
