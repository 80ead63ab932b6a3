/* Duplicates a communicator, and makes one from a group. */
#include "libmpi/constructors/create.h"

#include "api/comm.h"
#include "libmpi/coll/coll.h"
#include "libmpi/comm/topology.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/request.h"

int lam_comm_dup_with_info(struct lam_comm *comm, struct lam_info *info, struct lam_comm **result)
{
    struct lam_comm *copy =
        lam_comm_assemble(lam_comm_draw_context(comm), comm->group, comm->remote, comm->errhandler);
    copy->topo = lam_topo_hold(comm->topo);
    lam_comm_set_info(copy, info);
    int rc = lam_attributes_copy(&comm->object, &copy->object);
    if (rc != MPI_SUCCESS) {
        lam_attributes_discard(&copy->object);
        lam_comm_release(copy);
        return rc;
    }
    *result = lam_observe_new_comm(copy, comm);
    return MPI_SUCCESS;
}

int lam_comm_idup_with_info(struct lam_comm *comm, struct lam_info *info, struct lam_comm **result,
                            struct lam_request **request)
{
    static const struct lam_request_ops done_already = {0};
    int rc = lam_comm_dup_with_info(comm, info, result);
    if (rc != MPI_SUCCESS)
        return rc;
    *request = lam_request_create(&done_already, LAM_ABOUT_COLLECTIVE(comm), false);
    lam_request_finish(*request);
    return MPI_SUCCESS;
}

static int check_subgroup(const struct lam_comm *comm, const struct lam_group *group)
{
    int strangers = group->size - lam_group_count_common(group, comm->group);
    if (strangers == 0)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_GROUP, "%d of the %d processes of group are not in %s", strangers,
                    group->size, lam_comm_label(comm));
}

int lam_comm_create(struct lam_comm *comm, struct lam_group *group, struct lam_comm **result)
{
    int rc = check_subgroup(comm, group);
    if (rc != MPI_SUCCESS)
        return rc;
    if (comm->local)
        return lam_comm_split_by(comm, group->rank == MPI_UNDEFINED ? -1 : 0, group->rank, result);
    *result = lam_comm_of_part(comm, group);
    return MPI_SUCCESS;
}

static int finish(struct lam_transfer *transfer, struct lam_route peer, struct lam_comm *comm)
{
    lam_wait_for(transfer, &(struct lam_about){.comm = comm, .route = peer});
    return lam_p2p_result(transfer, NULL);
}

static int send_bytes(void *data, size_t bytes, struct lam_route to, struct lam_comm *comm)
{
    struct lam_transfer transfer;
    lam_p2p_send(&transfer, lam_buffer_of_bytes(data, (int64_t)bytes), to, comm, LAM_LANE_CREATION,
                 false);
    return finish(&transfer, to, comm);
}

int lam_creation_swap(void *data, size_t bytes, void *room, size_t room_bytes,
                      struct lam_route peer, struct lam_comm *comm)
{
    struct lam_transfer transfer;
    lam_p2p_receive(&transfer, lam_buffer_of_bytes(room, (int64_t)room_bytes), peer, comm,
                    LAM_LANE_CREATION);
    int sent = data ? send_bytes(data, bytes, peer, comm) : MPI_SUCCESS;
    int received = finish(&transfer, peer, comm);
    return sent != MPI_SUCCESS ? sent : received;
}

/* Rank 0 decides for all, since the members may belong to several mpiruns. */
struct decision {
    uint64_t context;
    uint64_t with_barrier;
};

/* Passes rank 0's decision down a binary tree. The collectives cannot serve yet, since they may
 * keep state under the communicator's id, which is about to change. */
static int spread(struct decision *decision, struct lam_comm *comm)
{
    int rc = MPI_SUCCESS;
    if (comm->rank > 0)
        rc = lam_creation_swap(NULL, 0, decision, sizeof *decision,
                               (struct lam_route){.rank = (comm->rank - 1) / 2}, comm);
    for (int child = 2 * comm->rank + 1; child <= 2 * comm->rank + 2; child++)
        if (rc == MPI_SUCCESS && child < comm->size)
            rc = send_bytes(decision, sizeof *decision, (struct lam_route){.rank = child}, comm);
    return rc;
}

/* Only the group's members call this, with one `seed`, which keeps overlapping calls apart. The
 * same group and seed may come again, so their hash serves only to agree on a fresh id. There
 * may be no `parent`. */
static int create_among(struct lam_group *group, uint64_t seed, struct lam_comm *parent,
                        struct lam_errhandler *errhandler, struct lam_comm **result)
{
    for (int rank = 0; rank < group->size; rank++)
        seed = lam_context_mix_process(seed, group->processes[rank]);
    struct lam_comm *comm = lam_comm_assemble(seed, group, group, errhandler);
    lam_health_dedicate(comm, true, parent);
    struct decision decision = {lam_context_fresh(), lam_self->tolerant};
    int rc = spread(&decision, comm);
    /* The ranks above a dead one in the tree would not have noticed it. The barrier has an id of
     * its own, since a rank that is past it may revoke the result. */
    if (rc == MPI_SUCCESS && decision.with_barrier) {
        comm->context = ~decision.context;
        rc = lam_coll_barrier(comm);
    }
    lam_comm_release(comm);
    if (rc == MPI_SUCCESS)
        *result = lam_comm_assemble(decision.context, group, group, errhandler);
    return rc;
}

int lam_comm_create_group(struct lam_comm *comm, struct lam_group *group, int tag,
                          struct lam_comm **result)
{
    int rc = lam_arg_natural(tag, MPI_ERR_TAG, "tag");
    if (rc == MPI_SUCCESS)
        rc = check_subgroup(comm, group);
    if (rc != MPI_SUCCESS || group->rank == MPI_UNDEFINED)
        return rc;
    uint64_t seed = lam_context_mix(~comm->context, (uint64_t)tag);
    rc = create_among(group, seed, comm, comm->errhandler, result);
    lam_observe_new_comm(*result, comm);
    return rc;
}

int lam_creation_expect(int process)
{
    struct lam_error error;
    bool is_other_rank = process < lam_self->size && process != lam_self->name.rank;
    if (is_other_rank && lam_runtime_expect(process, &error) < 0)
        return lam_fail(MPI_ERR_OTHER, "%s", error.text);
    return MPI_SUCCESS;
}

int lam_comm_of_tagged_group(struct lam_group *group, const char *tag,
                             struct lam_errhandler *errhandler, struct lam_comm **result)
{
    int rc = lam_arg_length(tag, MPI_MAX_STRINGTAG_LEN, MPI_ERR_ARG, "stringtag");
    if (rc != MPI_SUCCESS)
        return rc;
    if (group->rank == MPI_UNDEFINED)
        return lam_fail(MPI_ERR_GROUP, "this process is not in the group");
    /* In a ring, if some members come and others never do, one that comes expects one of those. */
    rc = lam_creation_expect(group->processes[(group->rank + 1) % group->size]);
    if (rc != MPI_SUCCESS)
        return rc;
    return create_among(group, lam_context_mix_text(0, tag), NULL, errhandler, result);
}

int lam_comm_create_from_group(struct lam_group *group, const char *tag, struct lam_info *info,
                               struct lam_errhandler *errhandler, struct lam_comm **result)
{
    if (group->size == 0)
        return MPI_SUCCESS;
    int rc = lam_comm_of_tagged_group(group, tag, errhandler, result);
    if (rc == MPI_SUCCESS)
        lam_comm_set_info(lam_observe_new_comm(*result, NULL), info);
    return rc;
}
