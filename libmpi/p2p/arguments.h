/* The checks that the kinds of p2p.api use. */
#pragma once

#include "libmpi/datatype/shown.h"
#include "libmpi/p2p/bsend.h"

/* A ready send is a standard one. */
enum lam_send_mode { LAM_SEND_STANDARD, LAM_SEND_SYNCHRONOUS, LAM_SEND_BUFFERED };

struct lam_partitioned_buffer {
    struct lam_buffer whole;
    int partitions;
};

int lam_arg_bad_route(struct lam_route route, const struct lam_comm *comm, bool wildcards,
                      const char *rank_name, const char *tag_name) __attribute__((cold));

static inline bool lam_arg_rank_is_valid(int rank, const struct lam_comm *comm, bool wildcards)
{
    return LAM_LIKELY((unsigned)rank < (unsigned)comm->remote->size) || rank == MPI_PROC_NULL ||
           (wildcards && rank == MPI_ANY_SOURCE);
}

static inline int lam_arg_route(int rank, int tag, const struct lam_comm *comm, bool wildcards,
                                const char *rank_name, const char *tag_name,
                                struct lam_route *route)
{
    *route = (struct lam_route){rank, tag};
    if (LAM_LIKELY(lam_arg_rank_is_valid(rank, comm, wildcards) &&
                   (tag >= 0 || (wildcards && tag == MPI_ANY_TAG))))
        return MPI_SUCCESS;
    return lam_arg_bad_route(*route, comm, wildcards, rank_name, tag_name);
}

int lam_arg_message(const MPI_Message *message, const char *name);

/* Some headers of the standard ABI declare `count` an int, unless the call is the `large` twin, and
 * others an MPI_Count. The upper half of an int's register may hold anything, so only a count that
 * both callers can mean is accepted there. */
int lam_arg_partitioned(const void *base, int partitions, int64_t count, MPI_Datatype type,
                        bool large, struct lam_partitioned_buffer *buffer);

/* lam_show_buffer(), for all the partitions. */
void lam_show_partitioned(enum lam_direction direction, const void *base, int partitions,
                          int64_t count, MPI_Datatype type, bool large) __attribute__((cold));
