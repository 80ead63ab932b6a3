/* Operations that the program defines, and the errors of all operations.
 * ranks: 1 */
#include "check.h"

#include <limits.h>

static void subtract(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

static void the_input_is_the_left_operand(void)
{
    MPI_Op op;
    int inout[] = {1, 2}, commutative;
    MPI_Op_create(subtract, 0, &op);
    MPI_Reduce_local((int[]){10, 20}, inout, 2, MPI_INT, op);
    CHECK(inout[0] == 9 && inout[1] == 18);
    MPI_Op_commutative(op, &commutative);
    CHECK_EQ(commutative, 0);
    MPI_Op_commutative(MPI_MAXLOC, &commutative);
    CHECK_EQ(commutative, 1);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

/* These only count what they are given, so the buffers need not exist. */
static char left[1], right[1];
static MPI_Count seen, calls;

static void tally_wide(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_SHORT && *count > 0);
    CHECK_EQ((uintptr_t)in - (uintptr_t)left, 2 * seen);
    CHECK_EQ((uintptr_t)inout - (uintptr_t)right, 2 * seen);
    seen += *count;
    calls++;
}

static void tally(void *in, void *inout, int *count, MPI_Datatype *type)
{
    tally_wide(in, inout, &(MPI_Count){*count}, type);
}

static void a_count_past_an_int_is_split_only_for_a_function_that_takes_an_int(void)
{
    const MPI_Count count = 2LL * INT_MAX + 5;
    MPI_Op ops[2];
    MPI_Op_create_c(tally_wide, 1, &ops[0]);
    MPI_Op_create(tally, 1, &ops[1]);
    for (int i = 0; i < 2; i++) {
        seen = calls = 0;
        MPI_Reduce_local_c(left, right, count, MPI_SHORT, ops[i]);
        CHECK_EQ(seen, count);
        CHECK_EQ(calls, i == 0 ? 1 : 3);
        MPI_Op_free(&ops[i]);
    }
}

static void bad_arguments_are_named(void)
{
    expect_errors();
    MPI_Op op = MPI_SUM;
    int in = 0, inout = 0;
    CHECK_ERROR(MPI_Op_free(&op), MPI_ERR_OP, "MPI_SUM is predefined");
    CHECK_ERROR(MPI_Op_create(NULL, 1, &op), MPI_ERR_ARG, "user_fn");
    CHECK_ERROR(MPI_Op_commutative(MPI_OP_NULL, &in), MPI_ERR_OP, "op");
    CHECK_ERROR(MPI_Reduce_local(&in, &inout, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP, "one-sided");
    CHECK_ERROR(MPI_Reduce_local(&in, &inout, 1, MPI_INT, MPI_NO_OP), MPI_ERR_OP, "MPI_NO_OP");
    CHECK_ERROR(MPI_Reduce_local(&in, &in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "same buffer");
    CHECK_ERROR(MPI_Reduce_local(MPI_IN_PLACE, &in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "inbuf");
    CHECK_ERROR(MPI_Reduce_local(&in, &inout, -1, MPI_INT, MPI_SUM), MPI_ERR_COUNT, "count is -1");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(the_input_is_the_left_operand),
        CASE(a_count_past_an_int_is_split_only_for_a_function_that_takes_an_int),
        CASE(bad_arguments_are_named),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
