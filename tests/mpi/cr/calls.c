/* The calls of checkpoints, in a job that takes none.
 *
 * ranks: 1 2 */
#include "check.h"

#include <mpi-ext.h>

static int value = 7;

static void bad_arguments_are_named(void)
{
    expect_errors();
    CHECK_ERROR(MPIX_Checkpoint_protect(NULL, &value, 4), MPI_ERR_ARG, "name");
    CHECK_ERROR(MPIX_Checkpoint_protect("", &value, 4), MPI_ERR_ARG, "name is empty");
    CHECK_ERROR(MPIX_Checkpoint_protect("value", &value, -1), MPI_ERR_ARG, "bytes");
    CHECK_ERROR(MPIX_Checkpoint_protect("value", NULL, 4), MPI_ERR_BUFFER, "base is NULL");
    CHECK_ERROR(MPIX_Checkpoint_restore(NULL), MPI_ERR_ARG, "restored");
}

static void a_fresh_start_restores_nothing(void)
{
    int restored = 1;
    MPIX_Checkpoint_protect("value", &value, sizeof value);
    MPIX_Checkpoint_protect("nothing", NULL, 0);
    MPIX_Checkpoint_restore(&restored);
    CHECK(!restored && value == 7);
}

static void restoring_comes_before_safe_points(void)
{
    int restored;
    expect_errors();
    CHECK_EQ(MPIX_Checkpoint(), MPI_SUCCESS);
    CHECK_ERROR(MPIX_Checkpoint_restore(&restored), MPI_ERR_OTHER, "before the first");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(bad_arguments_are_named),
                                             CASE(a_fresh_start_restores_nothing),
                                             CASE(restoring_comes_before_safe_points)};
    return run_cases(argc, argv, cases, LENGTH(cases));
}
