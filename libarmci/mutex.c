/* Queue locks. A mutex is one integer on its host: the rank at the tail of the queue.
 *
 *     lock:    swap own rank into the tail; if there was one before, send it QUEUED, await GRANTED
 *     unlock:  swap NOBODY in if still the tail; otherwise await QUEUED, and answer with GRANTED
 *
 * Waiters are thus served in order, and sleep in a receive instead of polling the host. */
#include "libarmci/mutex.h"

#include "libarmci/group.h"
#include "libarmci/transfer.h"

#include <stdlib.h>

static const int NOBODY = -1;
enum signal { QUEUED, GRANTED, SIGNALS };

struct armcix_mutex_hdl_s {
    ARMCI_Group group; /* A private copy, whose communicator carries the signals. */
    MPI_Win tails;
    int *first; /* The mutexes are numbered through. This has each rank's first, then the total. */
    bool *held; /* By that number. */
};

struct place {
    int host, number;
};

static armcix_mutex_hdl_t default_set;

static void number_mutexes(const char *call, armcix_mutex_hdl_t set, int count)
{
    int *max_tag, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &max_tag, &found);
    int limit = *max_tag / SIGNALS, size = set->group.size;
    set->first = lam_armci_allocate(size + 1, sizeof *set->first);
    MPI_Allgather(&count, 1, MPI_INT, set->first + 1, 1, MPI_INT, set->group.comm);
    for (int rank = 0; rank < size; rank++) {
        if (set->first[rank + 1] > limit - set->first[rank])
            lam_armci_fail(call, "a set can hold at most %d mutexes in all", limit);
        set->first[rank + 1] += set->first[rank];
    }
    set->held = lam_armci_allocate(set->first[size], sizeof *set->held);
}

static armcix_mutex_hdl_t create(const char *call, int count, const ARMCI_Group *group)
{
    MPI_Comm comm;
    lam_armci_check_size(call, "the number of mutexes", count);
    MPI_Comm_dup(lam_armci_group_comm(call, group), &comm);
    armcix_mutex_hdl_t set = lam_armci_allocate(1, sizeof *set);
    set->group = lam_armci_group_create(comm);
    number_mutexes(call, set, count);

    int *tails;
    MPI_Win_allocate(count * sizeof *tails, sizeof *tails, MPI_INFO_NULL, comm, &tails,
                     &set->tails);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, set->tails);
    for (int i = 0; i < count; i++)
        tails[i] = NOBODY;
    MPI_Win_sync(set->tails);
    MPI_Barrier(comm);
    return set;
}

static void check_set(const char *call, armcix_mutex_hdl_t set)
{
    if (!set)
        lam_armci_fail(call, "no mutexes have been created");
}

static void destroy(armcix_mutex_hdl_t set)
{
    MPI_Win_unlock_all(set->tails);
    MPI_Win_free(&set->tails);
    lam_armci_group_destroy(&set->group);
    free(set->first);
    free(set->held);
    free(set);
}

static struct place find(const char *call, armcix_mutex_hdl_t set, int mutex, int proc)
{
    check_set(call, set);
    int host = lam_armci_group_rank_of(call, &set->group, proc);
    lam_armci_check_index(call, "the mutex", mutex, set->first[host + 1] - set->first[host]);
    return (struct place){host, set->first[host] + mutex};
}

static int tag_for(struct place place, enum signal signal)
{
    return place.number * SIGNALS + signal;
}

static bool replace_tail(armcix_mutex_hdl_t set, int host, int mutex, int expected, int tail)
{
    int old;
    MPI_Compare_and_swap(&tail, &expected, &old, MPI_INT, host, mutex, set->tails);
    MPI_Win_flush(host, set->tails);
    return old == expected;
}

static void lock(const char *call, armcix_mutex_hdl_t set, int mutex, int proc)
{
    struct place place = find(call, set, mutex, proc);
    if (set->held[place.number])
        lam_armci_fail(call, "this process already holds mutex %d of proc %d", mutex, proc);
    int ahead;
    MPI_Fetch_and_op(&set->group.rank, &ahead, MPI_INT, place.host, mutex, MPI_REPLACE, set->tails);
    MPI_Win_flush(place.host, set->tails);
    if (ahead != NOBODY)
        MPI_Sendrecv(NULL, 0, MPI_BYTE, ahead, tag_for(place, QUEUED), NULL, 0, MPI_BYTE, ahead,
                     tag_for(place, GRANTED), set->group.comm, MPI_STATUS_IGNORE);
    set->held[place.number] = true;
}

static void unlock(const char *call, armcix_mutex_hdl_t set, int mutex, int proc)
{
    struct place place = find(call, set, mutex, proc);
    if (!set->held[place.number])
        lam_armci_fail(call, "this process does not hold mutex %d of proc %d", mutex, proc);
    set->held[place.number] = false;
    lam_armci_fence(LAM_ARMCI_EVERY_PROC);
    if (replace_tail(set, place.host, mutex, set->group.rank, NOBODY))
        return;
    MPI_Status next;
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, tag_for(place, QUEUED), set->group.comm, &next);
    MPI_Send(NULL, 0, MPI_BYTE, next.MPI_SOURCE, tag_for(place, GRANTED), set->group.comm);
}

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group)
{
    return create(__func__, count, group);
}

int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set)
{
    check_set(__func__, set);
    destroy(set);
    return 0;
}

void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    lock(__func__, set, mutex, proc);
}

int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    struct place place = find(__func__, set, mutex, proc);
    if (!replace_tail(set, place.host, mutex, NOBODY, set->group.rank))
        return 1;
    set->held[place.number] = true;
    return 0;
}

void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    unlock(__func__, set, mutex, proc);
}

int ARMCI_Create_mutexes(int count)
{
    if (default_set)
        lam_armci_fail(__func__, "mutexes exist already; call ARMCI_Destroy_mutexes first");
    default_set = create(__func__, count, &lam_armci.all);
    return 0;
}

void lam_armci_mutexes_finish(void)
{
    if (default_set)
        destroy(default_set);
    default_set = NULL;
}

int ARMCI_Destroy_mutexes(void)
{
    check_set(__func__, default_set);
    lam_armci_mutexes_finish();
    return 0;
}

void ARMCI_Lock(int mutex, int proc)
{
    lock(__func__, default_set, mutex, proc);
}

void ARMCI_Unlock(int mutex, int proc)
{
    unlock(__func__, default_set, mutex, proc);
}
