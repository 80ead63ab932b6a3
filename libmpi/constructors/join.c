/* Joins two groups, as inter.h describes. The leaders swap a summary of their groups, and then a
 * roster: each member's name and, if more than one job is involved, how to reach it. */
#include "libmpi/constructors/inter.h"

#include "libmpi/coll/coll.h"
#include "libmpi/constructors/create.h"
#include "libmpi/error/code.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/connect.h"

#include <stdio.h>
#include <stdlib.h>

/* Stands for a size or a rank, to tell the other leader that this group has failed. */
enum { NO_ROSTER = -1 };

struct summary {
    uint64_t context; /* The sum of both groups' is the intercommunicator's. */
    uint64_t job;     /* The leader's. */
    int32_t size;
    int32_t spans_jobs;
};

/* An entry of a roster. */
struct member {
    struct lam_rpi_address address;
    uint64_t checked; /* It runs under mpirun --check. */
};

struct lam_bridge lam_bridge_to(int process, uint64_t context)
{
    struct lam_group *self = lam_group_of_job(NULL, lam_self->name.rank, 1);
    struct lam_group *other = lam_group_of_processes(NULL, &process, 1);
    struct lam_comm *comm =
        lam_comm_assemble(context, self, other, lam_errhandler_of(LAM_ID_ERRORS_RETURN));
    lam_group_release(other);
    lam_group_release(self);
    return (struct lam_bridge){.comm = comm};
}

/* Gives every rank the leader's data or, if the leader has an `error`, that error. */
static int announce(int error, void *data, size_t bytes, int leader, struct lam_comm *local)
{
    char text[LAM_ERROR_MESSAGE_BYTES] = "";
    if (local->rank == leader && error != MPI_SUCCESS)
        snprintf(text, sizeof text, "%s", lam_error_text(error));
    int number = lam_error_to_wire(error);
    int rc = lam_coll_bcast(lam_buffer_of_bytes(&number, sizeof number), leader, local);
    if (rc != MPI_SUCCESS)
        return rc;
    error = lam_error_from_wire(number);
    if (error == MPI_SUCCESS)
        return lam_coll_bcast(lam_buffer_of_bytes(data, (int64_t)bytes), leader, local);
    lam_coll_bcast(lam_buffer_of_bytes(text, sizeof text), leader, local);
    return local->rank == leader ? error : lam_fail(error, "rank %d reports: %s", leader, text);
}

static int fail_for_other_group(void)
{
    return lam_fail_peer("the other group has lost a member");
}

/* For a leader: describes the other group, and what both have agreed on. */
static int swap_summaries(const struct lam_group *group, struct lam_bridge bridge,
                          struct summary *theirs)
{
    struct summary ours = {lam_context_fresh(), lam_self->name.job, group->size, false};
    for (int rank = 0; rank < group->size; rank++)
        ours.spans_jobs |= lam_process_name(&lam_engine, group->processes[rank]).job != ours.job;
    int rc =
        lam_creation_swap(&ours, sizeof ours, theirs, sizeof *theirs, bridge.peer, bridge.comm);
    theirs->context += ours.context;
    theirs->spans_jobs |= ours.spans_jobs || theirs->job != ours.job;
    return rc == MPI_SUCCESS && theirs->size == NO_ROSTER ? fail_for_other_group() : rc;
}

void lam_bridge_decline(struct lam_bridge bridge)
{
    struct summary ours = {.size = NO_ROSTER}, theirs;
    lam_creation_swap(&ours, sizeof ours, &theirs, sizeof theirs, bridge.peer, bridge.comm);
    lam_comm_release(bridge.comm);
}

static int write_roster(struct lam_comm *local, bool with_addresses, struct member *roster)
{
    if (!with_addresses) {
        for (int rank = 0; rank < local->size; rank++)
            roster[rank].address.name =
                lam_process_name(&lam_engine, local->group->processes[rank]);
        /* Nothing else in this call would notice a member that is dead already. */
        return lam_self->tolerant ? lam_coll_barrier(local) : MPI_SUCCESS;
    }
    struct member mine = {.checked = lam_self->checked};
    struct lam_error error;
    /* The other group is waiting already, and could not be told. */
    if (lam_rpi_own_address(&lam_engine, &mine.address, &error) < 0)
        lam_runtime_abort(1, error.text);
    return lam_coll_allgather(lam_buffer_of_bytes(&mine, sizeof mine),
                              lam_buffer_of_bytes(roster, sizeof mine), local);
}

static int assemble(struct lam_comm *local, struct summary summary, const struct member *roster,
                    struct lam_comm **intercomm)
{
    int *processes = lam_allocate((size_t)summary.size, sizeof *processes);
    for (int rank = 0; rank < summary.size; rank++) {
        const struct lam_rpi_address *address = &roster[rank].address;
        processes[rank] = summary.spans_jobs ? lam_process_add(&lam_engine, address)
                                             : lam_process_named(&lam_engine, address->name);
        if (processes[rank] >= lam_self->size)
            LAM_OBSERVE(process_joined, processes[rank], roster[rank].checked);
    }
    struct lam_group *remote =
        lam_group_of_processes(local->group->session, processes, summary.size);
    free(processes);
    int common = lam_group_count_common(local->group, remote);
    if (common == 0)
        *intercomm = lam_observe_new_comm(
            lam_comm_assemble(summary.context, local->group, remote, local->errhandler),
            local->lineage ? local : NULL);
    lam_group_release(remote);
    if (common == 0)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_COMM, "the two groups must be disjoint, but share %d processes",
                    common);
}

/* For a leader. The other one waits for this even if our group has failed, which `rc` tells. */
static int swap_with_leader(int rc, struct member *ours, size_t our_bytes, struct member *theirs,
                            size_t their_bytes, struct lam_bridge bridge)
{
    if (rc != MPI_SUCCESS)
        ours->address.name.rank = NO_ROSTER;
    int swapped = lam_creation_swap(ours, our_bytes, theirs, their_bytes, bridge.peer, bridge.comm);
    if (rc != MPI_SUCCESS || swapped != MPI_SUCCESS)
        return rc != MPI_SUCCESS ? rc : swapped;
    return theirs->address.name.rank == NO_ROSTER ? fail_for_other_group() : MPI_SUCCESS;
}

/* `rc` is the result of announcing the summary. */
static int swap_rosters(int rc, struct lam_comm *local, int leader, struct lam_bridge bridge,
                        struct summary summary, struct lam_comm **intercomm)
{
    struct member *ours = lam_allocate((size_t)local->size, sizeof *ours);
    struct member *theirs = lam_allocate((size_t)summary.size, sizeof *theirs);
    size_t their_bytes = (size_t)summary.size * sizeof *theirs;
    if (rc == MPI_SUCCESS)
        rc = write_roster(local, summary.spans_jobs, ours);
    if (local->rank == leader)
        rc = swap_with_leader(rc, ours, (size_t)local->size * sizeof *ours, theirs, their_bytes,
                              bridge);
    rc = announce(rc, theirs, their_bytes, leader, local);
    if (rc == MPI_SUCCESS)
        rc = assemble(local, summary, theirs, intercomm);
    free(theirs);
    free(ours);
    return rc;
}

int lam_groups_join(struct lam_comm *local, int leader, struct lam_bridge bridge,
                    struct lam_comm **intercomm)
{
    struct summary summary = {0};
    int rc = bridge.error;
    if (rc == MPI_SUCCESS && local->rank == leader)
        rc = swap_summaries(local->group, bridge, &summary);
    bool owes_roster = rc == MPI_SUCCESS && local->rank == leader;
    rc = announce(rc, &summary, sizeof summary, leader, local);
    if (rc == MPI_SUCCESS && bridge.job)
        *bridge.job = summary.job;
    if (rc == MPI_SUCCESS || owes_roster)
        rc = swap_rosters(rc, local, leader, bridge, summary, intercomm);
    if (bridge.comm)
        lam_comm_release(bridge.comm);
    return rc;
}
