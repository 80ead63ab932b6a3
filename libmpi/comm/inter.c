/* Making and merging intercommunicators. */
#include "libmpi/comm/inter.h"

#include "api/comm.h"
#include "libmpi/coll/coll.h"
#include "libmpi/comm/create.h"
#include "libmpi/error/code.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/op/op.h"

#include <stdio.h>
#include <stdlib.h>

struct lam_comm *lam_bridge_create(uint64_t context, int process)
{
    struct lam_group *self = lam_group_of_job(NULL, lam_self->name.rank, 1);
    struct lam_group *other = lam_group_of_processes(NULL, &process, 1);
    struct lam_comm *bridge =
        lam_comm_assemble(context, self, other, lam_errhandler_of(MPI_ERRORS_RETURN));
    lam_group_release(other);
    lam_group_release(self);
    return bridge;
}

int lam_meeting_hold(struct lam_meeting *meeting, const struct lam_group *group,
                     struct lam_route peer, struct lam_comm *bridge)
{
    struct lam_roster ours = lam_roster_write(group);
    struct {
        uint64_t context, roster_bytes;
    } offer = {lam_context_fresh(), ours.bytes}, answer;
    int rc = lam_creation_swap(&offer, sizeof offer, &answer, sizeof answer, peer, bridge);
    if (rc == MPI_SUCCESS) {
        meeting->context = offer.context + answer.context;
        meeting->remote =
            (struct lam_roster){lam_allocate(answer.roster_bytes, 1), answer.roster_bytes};
        rc = lam_creation_swap(ours.data, ours.bytes, meeting->remote.data, meeting->remote.bytes,
                               peer, bridge);
    }
    free(ours.data);
    return rc;
}

static int share_error(int error, struct lam_comm *local, int leader)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    if (local->rank == leader)
        snprintf(text, sizeof text, "%s", lam_error_text(error));
    int rc = lam_coll_bcast(lam_buffer_of_bytes(text, sizeof text), leader, local);
    if (rc != MPI_SUCCESS || local->rank == leader)
        return error;
    return lam_fail(error, "rank %d reports: %s", leader, text);
}

static int share_meeting(struct lam_meeting *meeting, struct lam_comm *local, int leader)
{
    uint64_t summary[] = {(uint64_t)meeting->error, meeting->context, meeting->remote.bytes};
    int rc = lam_coll_bcast(lam_buffer_of_bytes(summary, sizeof summary), leader, local);
    if (rc != MPI_SUCCESS)
        return rc;
    if ((int)summary[0] != MPI_SUCCESS)
        return share_error((int)summary[0], local, leader);
    if (local->rank != leader)
        *meeting = (struct lam_meeting){.context = summary[1],
                                        .remote = {lam_allocate(summary[2], 1), summary[2]}};
    return lam_coll_bcast(lam_buffer_of_bytes(meeting->remote.data, (int64_t)meeting->remote.bytes),
                          leader, local);
}

int lam_meeting_conclude(struct lam_meeting *meeting, struct lam_comm *local, int leader,
                         struct lam_comm **intercomm)
{
    int rc = share_meeting(meeting, local, leader);
    if (rc == MPI_SUCCESS) {
        struct lam_group *remote = lam_roster_read(meeting->remote, local->group->session);
        int common = lam_group_count_common(local->group, remote);
        if (common == 0)
            *intercomm =
                lam_comm_assemble(meeting->context, local->group, remote, local->errhandler);
        else
            rc = lam_fail(MPI_ERR_COMM, "the two groups must be disjoint, but share %d processes",
                          common);
        lam_group_release(remote);
    }
    free(meeting->remote.data);
    return rc;
}

static int meet_through_comm(struct lam_meeting *meeting, const struct lam_group *group,
                             MPI_Comm handle, struct lam_route peer)
{
    struct lam_comm *bridge;
    int rc = LAM_ARG_OBJECT(handle, LAM_KIND_COMM, MPI_ERR_COMM, "peer_comm", bridge);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_member(peer.rank, bridge->remote, MPI_ERR_RANK, "remote_leader");
    if (rc == MPI_SUCCESS)
        rc = lam_arg_natural(peer.tag, MPI_ERR_TAG, "tag");
    if (rc != MPI_SUCCESS)
        return rc;
    int *local_ranks = lam_group_ranks_by_process(group);
    bool is_local = local_ranks[bridge->remote->processes[peer.rank]] != MPI_UNDEFINED;
    free(local_ranks);
    if (is_local)
        return lam_fail(MPI_ERR_RANK, "remote_leader is %d, which is a member of local_comm",
                        peer.rank);
    return lam_meeting_hold(meeting, group, peer, bridge);
}

int lam_intercomm_create(struct lam_comm *local, int leader, MPI_Comm peer_comm, int remote_leader,
                         int tag, struct lam_comm **intercomm)
{
    int rc = lam_arg_member(leader, local->group, MPI_ERR_RANK, "local_leader");
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_meeting meeting = {0};
    if (local->rank == leader)
        meeting.error = meet_through_comm(&meeting, local->group, peer_comm,
                                          (struct lam_route){remote_leader, tag});
    return lam_meeting_conclude(&meeting, local, leader, intercomm);
}

static int meet_through_group(struct lam_meeting *meeting, const struct lam_group *group,
                              MPI_Group handle, int remote_leader, const char *tag)
{
    struct lam_group *remote;
    int rc = LAM_ARG_OBJECT(handle, LAM_KIND_GROUP, MPI_ERR_GROUP, "remote_group", remote);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_member(remote_leader, remote, MPI_ERR_RANK, "remote_leader");
    if (rc != MPI_SUCCESS)
        return rc;
    if (lam_group_count_common(group, remote) > 0)
        return lam_fail(MPI_ERR_GROUP, "local_group and remote_group must be disjoint");
    int process = remote->processes[remote_leader];
    uint64_t seed = lam_context_mix_text(0, tag);
    struct lam_comm *bridge = lam_bridge_create(
        lam_context_mix_process(seed, process) + lam_context_mix_process(seed, lam_self->name.rank),
        process);
    rc = lam_meeting_hold(meeting, group, (struct lam_route){0}, bridge);
    lam_comm_release(bridge);
    return rc;
}

int lam_intercomm_create_from_groups(struct lam_group *group, int leader, MPI_Group remote,
                                     int remote_leader, const char *tag, struct lam_info *info,
                                     struct lam_errhandler *errhandler, struct lam_comm **intercomm)
{
    int rc = lam_errhandler_check(errhandler, LAM_KIND_COMM);
    if (rc != MPI_SUCCESS || group->size == 0 || remote == MPI_GROUP_EMPTY)
        return rc;
    struct lam_comm *local = NULL;
    rc = lam_arg_member(leader, group, MPI_ERR_RANK, "local_leader");
    if (rc == MPI_SUCCESS)
        rc = lam_comm_of_tagged_group(group, tag, errhandler, &local);
    if (rc == MPI_SUCCESS) {
        struct lam_meeting meeting = {0};
        if (local->rank == leader)
            meeting.error = meet_through_group(&meeting, group, remote, remote_leader, tag);
        rc = lam_meeting_conclude(&meeting, local, leader, intercomm);
        lam_comm_release(local);
    }
    if (rc == MPI_SUCCESS)
        lam_comm_take_hints(*intercomm, info);
    else
        lam_blame_errhandler(errhandler);
    return rc;
}

/* An order of two disjoint groups on which both agree. */
static bool comes_first(const struct lam_group *one, const struct lam_group *other)
{
    struct lam_name a = lam_process_name(one->processes[0]);
    struct lam_name b = lam_process_name(other->processes[0]);
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

int lam_intercomm_merge(struct lam_comm *comm, bool high, struct lam_comm **merged)
{
    uint64_t context = lam_comm_draw_context(comm);
    bool remote_high;
    int rc = lam_coll_allreduce((struct lam_buffer){&high, 1, lam_type_of(MPI_C_BOOL)},
                                &remote_high, lam_op_of(MPI_LOR), comm);
    if (rc != MPI_SUCCESS)
        return rc;
    bool first = high == remote_high ? comes_first(comm->group, comm->remote) : remote_high;
    struct lam_group *group = first ? lam_group_joined(comm->group, comm->remote)
                                    : lam_group_joined(comm->remote, comm->group);
    *merged = lam_comm_assemble(context, group, group, comm->errhandler);
    lam_group_release(group);
    return MPI_SUCCESS;
}
