/* The info hints of a communicator. They are promises that the program may read back; matching is
 * as fast without them. */
#include "api/comm.h"
#include "libmpi/info/info.h"

static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

static void keep(struct lam_comm *comm, const char *key, const char *value)
{
    if (!comm->hints)
        comm->hints = lam_info_copy(NULL);
    lam_info_store(comm->hints, key, value);
}

void lam_comm_take_hints(struct lam_comm *comm, const struct lam_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < LAM_LENGTH(assertions); i++) {
        const char *value = lam_info_find(info, assertions[i]);
        if (value && (strcmp(value, "true") == 0 || strcmp(value, "false") == 0))
            keep(comm, assertions[i], value);
    }
}

int lam_comm_set_info(struct lam_comm *comm, struct lam_info *info)
{
    lam_comm_take_hints(comm, info);
    return MPI_SUCCESS;
}

int lam_comm_get_info(struct lam_comm *comm, struct lam_info **info)
{
    *info = lam_info_copy(comm->hints);
    for (size_t i = 0; i < LAM_LENGTH(assertions); i++)
        if (!lam_info_find(*info, assertions[i]))
            lam_info_store(*info, assertions[i], "false");
    lam_info_store_memory_kinds(*info);
    return MPI_SUCCESS;
}
