/* A group is a communicator, with tables between its ranks and procs. */
#include "libarmci/group.h"

#include <stdlib.h>

static const int CREATE_TAG = 0;

/* Takes over `procs`. */
static ARMCI_Group describe(MPI_Comm comm, int size, int *procs)
{
    ARMCI_Group group = {
        .comm = comm,
        .noncoll_pgroup_comm = MPI_COMM_NULL,
        .node_comm = MPI_COMM_NULL,
        .size = size,
        .grp_to_abs = procs,
        .abs_to_grp = lam_armci_allocate(lam_armci.all.size, sizeof(int)),
    };
    for (int proc = 0; proc < lam_armci.all.size; proc++)
        group.abs_to_grp[proc] = -1;
    for (int rank = 0; rank < size; rank++)
        group.abs_to_grp[procs[rank]] = rank;
    group.rank = group.abs_to_grp[lam_armci.all.rank];
    if (comm != MPI_COMM_NULL)
        MPI_Comm_split(comm, lam_armci.node_of[lam_armci.all.rank], 0, &group.node_comm);
    return group;
}

ARMCI_Group lam_armci_group_create(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL)
        return describe(comm, 0, NULL);
    int size;
    MPI_Comm_size(comm, &size);
    int *procs = lam_armci_allocate(size, sizeof *procs);
    MPI_Allgather(&lam_armci.all.rank, 1, MPI_INT, procs, 1, MPI_INT, comm);
    return describe(comm, size, procs);
}

void lam_armci_group_destroy(ARMCI_Group *group)
{
    if (group->comm != MPI_COMM_NULL) {
        MPI_Comm_free(&group->node_comm);
        MPI_Comm_free(&group->comm);
    }
    free(group->grp_to_abs);
    free(group->abs_to_grp);
    group->grp_to_abs = group->abs_to_grp = NULL;
}

ARMCI_Group lam_armci_group_of_procs(int size, int *procs)
{
    MPI_Group whole, part;
    MPI_Comm parent = lam_armci.all.comm, comm = MPI_COMM_NULL;
    int rank;
    if (size == 0)
        return describe(comm, size, procs);
    MPI_Comm_group(parent, &whole);
    MPI_Group_incl(whole, size, procs, &part);
    MPI_Group_rank(part, &rank);
    if (rank != MPI_UNDEFINED)
        MPI_Comm_create_group(parent, part, CREATE_TAG, &comm);
    MPI_Group_free(&part);
    MPI_Group_free(&whole);
    return describe(comm, size, procs);
}

void lam_armci_check_group(const char *call, const ARMCI_Group *group)
{
    lam_armci_all(call);
    if (!group || !group->abs_to_grp)
        lam_armci_fail(call, "the group was never created, or has been freed");
}

int lam_armci_group_rank_of(const char *call, const ARMCI_Group *group, int proc)
{
    lam_armci_check_group(call, group);
    lam_armci_check_proc(call, proc);
    if (group->abs_to_grp[proc] < 0)
        lam_armci_fail(call, "proc %d is not a member of the group", proc);
    return group->abs_to_grp[proc];
}

MPI_Comm lam_armci_group_comm(const char *call, const ARMCI_Group *group)
{
    lam_armci_group_rank_of(call, group, lam_armci.all.rank);
    return group->comm;
}

static ARMCI_Group create_child(const char *call, int size, const int *ranks,
                                const ARMCI_Group *parent)
{
    lam_armci_check_group(call, parent);
    lam_armci_check_index(call, "the size", size, parent->size + 1);
    int *procs = lam_armci_allocate(size, sizeof *procs);
    for (int i = 0; i < size; i++) {
        lam_armci_check_index(call, "a rank", ranks[i], parent->size);
        procs[i] = parent->grp_to_abs[ranks[i]];
    }
    return lam_armci_group_of_procs(size, procs);
}

void ARMCI_Group_create(int size, int *ranks, ARMCI_Group *group)
{
    *group = create_child(__func__, size, ranks, &lam_armci.default_group);
}

void ARMCI_Group_create_child(int size, int *ranks, ARMCI_Group *group, ARMCI_Group *parent)
{
    *group = create_child(__func__, size, ranks, parent);
}

int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *group)
{
    MPI_Comm comm;
    MPI_Comm_split(lam_armci_group_comm(__func__, parent), color, key, &comm);
    *group = lam_armci_group_create(comm);
    return 0;
}

int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *group)
{
    MPI_Comm comm;
    MPI_Comm_dup(lam_armci_group_comm(__func__, parent), &comm);
    *group = lam_armci_group_create(comm);
    return 0;
}

void ARMCI_Group_free(ARMCI_Group *group)
{
    lam_armci_check_group(__func__, group);
    if (group->abs_to_grp == lam_armci.all.abs_to_grp)
        lam_armci_fail(__func__, "the world group lasts until ARMCI_Finalize");
    if (group->abs_to_grp == lam_armci.default_group.abs_to_grp)
        lam_armci.default_group = lam_armci.all;
    lam_armci_group_destroy(group);
}

int ARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
    lam_armci_check_group(__func__, group);
    *rank = group->rank;
    return 0;
}

void ARMCI_Group_size(ARMCI_Group *group, int *size)
{
    lam_armci_check_group(__func__, group);
    *size = group->size;
}

void ARMCI_Group_set_default(ARMCI_Group *group)
{
    lam_armci_check_group(__func__, group);
    lam_armci.default_group = *group;
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
    lam_armci_all(__func__);
    *group = lam_armci.default_group;
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
    *group = *lam_armci_all(__func__);
}

int ARMCI_Absolute_id(ARMCI_Group *group, int rank)
{
    lam_armci_check_group(__func__, group);
    lam_armci_check_index(__func__, "the rank", rank, group->size);
    return group->grp_to_abs[rank];
}
