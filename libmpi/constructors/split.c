/* Splitting a communicator, by colour or by hardware. */
#include "libmpi/constructors/create.h"

#include "api/comm.h"
#include "libmpi/coll/coll.h"
#include "libmpi/comm/session.h"
#include "libmpi/env/hardware.h"
#include "libmpi/info/info.h"
#include "libmpi/observer/observer.h"

#include <stdlib.h>

enum { NO_COLOR = -1 };

struct choice {
    int64_t color;
    int32_t key, rank;
};

static int by_key_then_rank(const void *one, const void *other)
{
    const struct choice *a = one, *b = other;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->rank - b->rank;
}

/* Finds the members of comm->remote that chose this rank's colour, in the order of their keys. */
static int gather_group(struct lam_comm *comm, struct choice mine, struct lam_group **group)
{
    int size = comm->remote->size;
    struct choice *choices = lam_allocate((size_t)size, sizeof *choices);
    int *ranks = lam_allocate((size_t)size, sizeof *ranks);
    int rc = lam_coll_allgather(lam_buffer_of_bytes(&mine, sizeof mine),
                                lam_buffer_of_bytes(choices, sizeof mine), comm);
    int count = 0;
    for (int i = 0; rc == MPI_SUCCESS && mine.color >= 0 && i < size; i++)
        if (choices[i].color == mine.color)
            choices[count++] = choices[i];
    qsort(choices, (size_t)count, sizeof *choices, by_key_then_rank);
    for (int i = 0; i < count; i++)
        ranks[i] = choices[i].rank;
    *group = lam_group_of_ranks(comm->remote, ranks, count);
    free(ranks);
    free(choices);
    return rc;
}

static int make_part(struct lam_comm *comm, int64_t color, int key, struct lam_comm **part)
{
    uint64_t context = lam_context_mix(lam_comm_draw_context(comm), (uint64_t)color);
    struct choice mine = {color, key, comm->rank};
    struct lam_group *remote, *group;
    int rc = gather_group(comm, mine, &remote);
    if (rc == MPI_SUCCESS && comm->local)
        rc = gather_group(comm->local, mine, &group);
    else
        group = lam_group_hold(remote);
    *part = rc == MPI_SUCCESS && remote->size > 0
                ? lam_comm_assemble(context, group, remote, comm->errhandler)
                : NULL;
    lam_group_release(group);
    lam_group_release(remote);
    return rc;
}

int lam_comm_split_by(struct lam_comm *comm, int64_t color, int key, struct lam_comm **part)
{
    int rc = make_part(comm, color, key, part);
    lam_observe_new_comm(*part, comm);
    return rc;
}

/* The standard allows no negative colour, but MPICH does, and programs give it hashes. */
int lam_comm_split(struct lam_comm *comm, int color, int key, struct lam_comm **part)
{
    int64_t wide = (uint32_t)color;
    return lam_comm_split_by(comm, color == MPI_UNDEFINED ? NO_COLOR : wide, key, part);
}

static int64_t color_of_hash(uint64_t hash)
{
    return (int64_t)(hash >> 1);
}

/* `kind` may be -1. */
static int64_t color_of_resource(int kind)
{
    int instance = kind < 0 ? -1 : lam_resource_instance(kind);
    if (instance < 0)
        return NO_COLOR;
    return color_of_hash(lam_context_mix(lam_context_of_node(), (uint64_t)instance));
}

static int64_t color_of_pset(const char *name)
{
    struct lam_group *group = lam_pset_group(NULL, name);
    if (!group)
        return NO_COLOR;
    uint64_t hash = lam_context_mix_process((uint64_t)group->size, group->processes[0]);
    lam_group_release(group);
    return color_of_hash(hash);
}

static int64_t color_of_hint(const struct lam_info *info, bool psets_count)
{
    const char *resource = lam_info_find(info, "mpi_hw_resource_type");
    const char *pset = psets_count ? lam_info_find(info, "mpi_pset_name") : NULL;
    if (!resource)
        return pset ? color_of_pset(pset) : NO_COLOR;
    if (strcmp(resource, "mpi_shared_memory") == 0)
        return color_of_hash(lam_context_of_memory());
    return color_of_resource(lam_resource_named(resource));
}

/* Splits by the largest kind of resource that does not hold the whole communicator. A rank that
 * does not take part counts as outside every resource, so all ranks stop at the same kind. */
static int split_unguided(struct lam_comm *comm, int key, struct lam_info *info,
                          struct lam_comm **part)
{
    for (int kind = 0; kind < LAM_RESOURCE_KINDS; kind++) {
        int rc = make_part(comm, color_of_resource(kind), key, part);
        if (!*part)
            return rc;
        if ((*part)->size < comm->size || (*part)->remote->size < comm->remote->size) {
            if (info)
                lam_info_store(info, "mpi_hw_resource_type", lam_resource_name(kind));
            lam_observe_new_comm(*part, comm);
            return MPI_SUCCESS;
        }
        lam_comm_release(*part);
    }
    *part = NULL;
    return MPI_SUCCESS;
}

/* An ABI may have further types, each for a kind of resource. With those, a rank that is not
 * confined to one resource is left alone in a communicator. */
static int split_by_type_of_abi(struct lam_comm *comm, int type, int key, struct lam_comm **part)
{
    static const char *const resources[] = {LAM_ABI_SPLIT_RESOURCES};
    if ((size_t)type >= LAM_LENGTH(resources) || !resources[type])
        return lam_fail(MPI_ERR_ARG, "split_type is %d, which is no MPI_COMM_TYPE_ constant", type);
    int64_t color = color_of_resource(lam_resource_named(resources[type]));
    return lam_comm_split_by(comm, color == NO_COLOR ? comm->rank : color, key, part);
}

static int split_by_type(struct lam_comm *comm, int type, int key, struct lam_info *info,
                         struct lam_comm **part)
{
    switch (type) {
    case MPI_UNDEFINED:
        return lam_comm_split_by(comm, NO_COLOR, key, part);
    case MPI_COMM_TYPE_SHARED:
        return lam_comm_split_by(comm, color_of_hash(lam_context_of_memory()), key, part);
    case MPI_COMM_TYPE_HW_GUIDED:
        return lam_comm_split_by(comm, color_of_hint(info, false), key, part);
    case MPI_COMM_TYPE_RESOURCE_GUIDED:
        return lam_comm_split_by(comm, color_of_hint(info, true), key, part);
    case MPI_COMM_TYPE_HW_UNGUIDED:
        return split_unguided(comm, key, info, part);
    default:
        return split_by_type_of_abi(comm, type, key, part);
    }
}

int lam_comm_split_type(struct lam_comm *comm, int type, int key, struct lam_info *info,
                        struct lam_comm **part)
{
    *part = NULL;
    /* A restart may move the ranks, so no checkpoint may come between finding a colour and sharing
     * it. The barrier keeps that step short: no rank begins it before all have come. */
    int rc = lam_self->movable ? lam_coll_barrier(comm) : MPI_SUCCESS;
    lam_uncuttable_steps++;
    if (rc == MPI_SUCCESS)
        rc = split_by_type(comm, type, key, info, part);
    lam_uncuttable_steps--;
    if (*part)
        lam_comm_set_info(*part, info);
    return rc;
}
