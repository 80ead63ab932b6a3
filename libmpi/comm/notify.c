/* Addresses a notice to a communicator's members. */
#include "libmpi/comm/notify.h"

#include "libmpi/comm/comm.h"
#include "libmpi/error/error.h"

#include <stdlib.h>

static void add_members(struct lam_members *spans, size_t *count, const struct lam_group *group)
{
    for (int rank = 0; rank < group->size; rank++) {
        struct lam_name name = lam_process_name(&lam_engine, group->processes[rank]);
        struct lam_members *last = *count > 0 ? &spans[*count - 1] : NULL;
        if (last && last->job == name.job && last->first + last->count == name.rank)
            last->count++;
        else
            spans[(*count)++] = (struct lam_members){name.job, name.rank, 1};
    }
}

int lam_comm_try_notify(const struct lam_comm *comm, const struct lam_notice *notice,
                        struct lam_error *error)
{
    size_t count = 0;
    struct lam_members *spans =
        lam_allocate((size_t)comm->size + (size_t)comm->remote->size, sizeof *spans);
    add_members(spans, &count, comm->group);
    if (comm->local)
        add_members(spans, &count, comm->remote);
    int rc = lam_runtime_notify(notice, spans, count, error);
    free(spans);
    return rc;
}

int lam_comm_notify(const struct lam_comm *comm, const struct lam_notice *notice)
{
    struct lam_error error;
    int rc = lam_comm_try_notify(comm, notice, &error);
    return rc < 0 ? lam_fail(MPI_ERR_UNSUPPORTED_OPERATION, "%s", error.text) : MPI_SUCCESS;
}
