/* The info hints of a communicator. They are promises that the program may read back; matching is
 * as fast without them. */
#include "libmpi/info/hints.h"
#include "api/comm.h"

static const struct lam_hint hints[] = {
    {"mpi_assert_no_any_tag", .initial = "false"},
    {"mpi_assert_no_any_source", .initial = "false"},
    {"mpi_assert_exact_length", .initial = "false"},
    {"mpi_assert_allow_overtaking", .initial = "false"},
    {"mpi_assert_strict_persistent_collective_ordering", .initial = "false"},
    {0},
};

int lam_comm_set_info(struct lam_comm *comm, struct lam_info *info)
{
    if (!info)
        return MPI_SUCCESS;
    if (!comm->hints)
        comm->hints = lam_info_copy(NULL);
    lam_hints_keep(comm->hints, hints, info, false);
    return MPI_SUCCESS;
}

int lam_comm_get_info(struct lam_comm *comm, struct lam_info **info)
{
    *info = lam_hints_report(comm->hints, hints);
    return MPI_SUCCESS;
}
