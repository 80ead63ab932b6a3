/* What the constructors of communicators share. */
#pragma once

#include "libmpi/p2p/p2p.h"

/* Sends `data`, unless that is NULL, and receives from the same peer, in the lane that is kept for
 * making communicators. */
int lam_creation_swap(void *data, size_t bytes, void *room, size_t room_bytes,
                      struct lam_route peer, struct lam_comm *comm);

/* Checks the group and the string tag, and makes a communicator of the group. */
int lam_comm_of_tagged_group(struct lam_group *group, const char *tag,
                             struct lam_errhandler *errhandler, struct lam_comm **result);

/* MPI_Comm_split with a wider colour. A negative one takes part in no communicator. */
int lam_comm_split_by(struct lam_comm *comm, int64_t color, int key, struct lam_comm **part);

/* Call it before waiting for a process that nothing shows to be using MPI, as one of a session's
 * group. If that is a rank which ends without having opened the library, the job fails. */
int lam_creation_expect(int process);

/* What freeing does before it releases the program's hold: deletes the attributes, and waits for
 * the buffered sends. */
int lam_comm_retire(struct lam_comm *comm);
