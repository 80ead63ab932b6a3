/* Making and merging intercommunicators. */
#include "libmpi/constructors/inter.h"

#include "api/comm.h"
#include "libmpi/coll/coll.h"
#include "libmpi/constructors/create.h"
#include "libmpi/observer/observer.h"
#include "libmpi/op/op.h"

static int bridge_by_comm(const struct lam_group *group, MPI_Comm handle, struct lam_route peer,
                          struct lam_bridge *bridge)
{
    struct lam_comm *comm;
    int rc = LAM_ARG_OBJECT(handle, LAM_KIND_COMM, MPI_ERR_COMM, "peer_comm", comm);
    if (rc == MPI_SUCCESS)
        rc = lam_arg_member(peer.rank, comm->remote, MPI_ERR_RANK, "remote_leader");
    if (rc == MPI_SUCCESS)
        rc = lam_arg_natural(peer.tag, MPI_ERR_TAG, "tag");
    if (rc != MPI_SUCCESS)
        return rc;
    if (lam_group_has(group, comm->remote->processes[peer.rank]))
        return lam_fail(MPI_ERR_RANK, "remote_leader is %d, which is a member of local_comm",
                        peer.rank);
    *bridge = (struct lam_bridge){.comm = lam_comm_hold(comm), .peer = peer};
    return MPI_SUCCESS;
}

int lam_intercomm_create(struct lam_comm *local, int leader, MPI_Comm peer_comm, int remote_leader,
                         int tag, struct lam_comm **intercomm)
{
    int rc = lam_arg_member(leader, local->group, MPI_ERR_RANK, "local_leader");
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_bridge bridge = {0};
    if (local->rank == leader)
        rc = bridge_by_comm(local->group, peer_comm, (struct lam_route){remote_leader, tag},
                            &bridge);
    bridge.error = rc;
    return lam_groups_join(local, leader, bridge, intercomm);
}

static int bridge_by_group(const struct lam_group *group, MPI_Group handle, int remote_leader,
                           const char *tag, struct lam_bridge *bridge)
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
    rc = lam_creation_expect(process);
    if (rc != MPI_SUCCESS)
        return rc;
    uint64_t seed = lam_context_mix_text(0, tag);
    *bridge = lam_bridge_to(process, lam_context_mix_process(seed, process) +
                                         lam_context_mix_process(seed, lam_self->name.rank));
    return MPI_SUCCESS;
}

int lam_intercomm_create_from_groups(struct lam_group *group, int leader, MPI_Group remote,
                                     int remote_leader, const char *tag, struct lam_info *info,
                                     struct lam_errhandler *errhandler, struct lam_comm **intercomm)
{
    if (group->size == 0 || LAM_INDEX(remote) == LAM_ID_GROUP_EMPTY)
        return MPI_SUCCESS;
    struct lam_comm *local = NULL;
    int rc = lam_arg_member(leader, group, MPI_ERR_RANK, "local_leader");
    if (rc == MPI_SUCCESS)
        rc = lam_comm_of_tagged_group(group, tag, errhandler, &local);
    struct lam_bridge bridge = {0};
    /* The other group waits for our leader, who must tell it if a member of ours has died. */
    if (rc == MPIX_ERR_PROC_FAILED && group->rank == leader &&
        bridge_by_group(group, remote, remote_leader, tag, &bridge) == MPI_SUCCESS)
        lam_bridge_decline(bridge);
    if (rc == MPI_SUCCESS) {
        if (local->rank == leader)
            rc = bridge_by_group(group, remote, remote_leader, tag, &bridge);
        bridge.error = rc;
        rc = lam_groups_join(local, leader, bridge, intercomm);
        lam_comm_release(local);
    }
    if (rc == MPI_SUCCESS)
        lam_comm_set_info(*intercomm, info);
    return rc;
}

int lam_intercomm_merge(struct lam_comm *comm, bool high, struct lam_comm **merged)
{
    uint64_t context = lam_comm_draw_context(comm);
    bool remote_high;
    int rc = lam_coll_allreduce((struct lam_buffer){&high, 1, lam_type_of(LAM_ID_C_BOOL)},
                                &remote_high, lam_op_of(LAM_ID_LOR), comm);
    if (rc != MPI_SUCCESS)
        return rc;
    bool first =
        high == remote_high ? lam_group_comes_first(comm->group, comm->remote) : remote_high;
    struct lam_group *group = first ? lam_group_joined(comm->group, comm->remote)
                                    : lam_group_joined(comm->remote, comm->group);
    *merged =
        lam_observe_new_comm(lam_comm_assemble(context, group, group, comm->errhandler), comm);
    lam_group_release(group);
    return MPI_SUCCESS;
}
