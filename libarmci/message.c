/* The calls of message.h that move bytes without looking at them. */
#include "libarmci/node.h"
#include "libarmci/scope.h"

#include <stdlib.h>

/* Global Arrays asks these two before it has started ARMCI. */
int armci_msg_me(void)
{
    int rank = lam_armci.all.rank;
    if (lam_armci.depth == 0)
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int armci_msg_nproc(void)
{
    int size = lam_armci.all.size;
    if (lam_armci.depth == 0)
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

double armci_timer(void)
{
    return MPI_Wtime();
}

void armci_msg_snd(int tag, void *buffer, int bytes, int to)
{
    lam_armci_check_proc(__func__, to);
    MPI_Send(buffer, bytes, MPI_BYTE, to, tag, lam_armci.messages);
}

static int receive(int tag, void *buffer, int capacity, int *received, int from)
{
    MPI_Status status;
    MPI_Recv(buffer, capacity, MPI_BYTE, from, tag, lam_armci.messages, &status);
    if (received)
        MPI_Get_count(&status, MPI_BYTE, received);
    return status.MPI_SOURCE;
}

void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from)
{
    lam_armci_check_proc(__func__, from);
    receive(tag, buffer, capacity, received, from);
}

int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received)
{
    lam_armci_all(__func__);
    return receive(tag, buffer, capacity, received, MPI_ANY_SOURCE);
}

void armci_msg_barrier(void)
{
    MPI_Barrier(lam_armci_all(__func__)->comm);
}

void armci_msg_group_barrier(ARMCI_Group *group)
{
    MPI_Barrier(lam_armci_group_comm(__func__, group));
}

void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
    const ARMCI_Group *all = lam_armci_all(__func__);
    int *procs = lam_armci_allocate(all->size, sizeof *procs);
    int count = lam_armci_scope_list(__func__, scope, all, procs), own = 0;
    while (own < count && procs[own] != all->rank)
        own++;
    *root = procs[0];
    *up = own > 0 && own < count ? procs[(own - 1) / 2] : -1;
    *left = 2 * own + 1 < count ? procs[2 * own + 1] : -1;
    *right = 2 * own + 2 < count ? procs[2 * own + 2] : -1;
    free(procs);
}

static void broadcast(const char *call, int scope, void *buffer, int bytes, int root,
                      const ARMCI_Group *group)
{
    ARMCI_Group part = lam_armci_scope_open(call, scope, group);
    if (part.rank >= 0)
        MPI_Bcast(buffer, bytes, MPI_BYTE, lam_armci_group_rank_of(call, &part, root), part.comm);
    lam_armci_scope_close(scope, &part);
}

void armci_msg_bcast(void *buffer, int bytes, int root)
{
    broadcast(__func__, SCOPE_ALL, buffer, bytes, root, &lam_armci.all);
}

void armci_msg_brdcst(void *buffer, int bytes, int root)
{
    broadcast(__func__, SCOPE_ALL, buffer, bytes, root, &lam_armci.all);
}

void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root)
{
    broadcast(__func__, scope, buffer, bytes, root, &lam_armci.all);
}

void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group)
{
    broadcast(__func__, scope, buffer, bytes, root, group);
}

void armci_msg_clus_brdcst(void *buffer, int bytes)
{
    int root = lam_armci_domain_first(lam_armci_domain_of(lam_armci_all(__func__)->rank));
    broadcast(__func__, SCOPE_NODE, buffer, bytes, root, &lam_armci.all);
}

void armci_grp_clus_brdcst(void *buffer, int bytes, int first, int count, ARMCI_Group *group)
{
    lam_armci_check_group(__func__, group);
    lam_armci_check_index(__func__, "the first rank", first, group->size);
    lam_armci_check_index(__func__, "the count", count, group->size - first + 1);
    int *procs = lam_armci_allocate(count, sizeof *procs);
    for (int i = 0; i < count; i++)
        procs[i] = group->grp_to_abs[first + i];
    ARMCI_Group part = lam_armci_group_of_procs(count, procs);
    broadcast(__func__, SCOPE_ALL, buffer, bytes, procs[0], &part);
    lam_armci_group_destroy(&part);
}

static void exchange(const char *call, void **pointers, int count, const ARMCI_Group *group)
{
    MPI_Comm comm = lam_armci_group_comm(call, group);
    if (count != group->size)
        lam_armci_fail(call, "the count is %d, but %d procs take part", count, group->size);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, pointers, sizeof *pointers, MPI_BYTE, comm);
}

void armci_exchange_address(void *pointers[], int count)
{
    exchange(__func__, pointers, count, &lam_armci.all);
}

void armci_exchange_address_grp(void *pointers[], int count, ARMCI_Group *group)
{
    exchange(__func__, pointers, count, group);
}
