/* What may be asked before MPI_Init, during MPI_Finalize and after it.
 * ranks: 1 3 */
#include "check.h"

static int callbacks;

static void check_stage(int expected_initialized, int expected_finalized)
{
    int initialized, finalized, version;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    CHECK(initialized == expected_initialized && finalized == expected_finalized);
    MPI_Get_version(&version, &(int){0});
    CHECK_EQ(version, MPI_VERSION);
    MPI_Info info;
    MPI_Info_create(&info);
    CHECK_EQ(MPI_Info_free(&info), MPI_SUCCESS);
}

/* `state` says which callback this must be. MPI is still whole here. */
static int at_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value;
    check_stage(1, 0);
    CHECK_EQ(callbacks++, *(int *)state);
    int sum;
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQ(sum, size);
    return MPI_SUCCESS;
}

int main(void)
{
    check_stage(0, 0);
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    CHECK_EQ(provided, MPI_THREAD_SERIALIZED);
    MPI_Comm_size(WORLD, &size);
    check_stage(1, 0);
    expect_errors();
    CHECK_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "initialized already");

    int turns[] = {1, 0, 2};
    for (int i = 0, key; i < LENGTH(turns); i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, &turns[i]);
        MPI_Comm_set_attr(i < 2 ? MPI_COMM_SELF : WORLD, key, NULL);
    }
    CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
    CHECK_EQ(callbacks, LENGTH(turns));
    check_stage(1, 1);
    return 0;
}
