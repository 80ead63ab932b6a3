/* Groups: ordered sets of processes, which never change once made. */
#ifndef LAM_GROUP_H
#define LAM_GROUP_H

#include "libmpi/core/object.h"
#include "rpi/base/process.h"

struct lam_group {
    struct lam_object object;
    int size;
    int rank;        /* This process's, or MPI_UNDEFINED. */
    int processes[]; /* By rank; see rpi/base/process.h. */
};

#endif
