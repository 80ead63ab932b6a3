/* Long collectives give the same bits on memory of MPI_Alloc_mem, which ranks read from each other,
 * as on memory of malloc().
 *
 * ranks: 2 5
 * ssi: coll_crowded=0 coll_shm_time_heaps=0 | coll_crowded=1 coll_shm_time_heaps=0
 * ssi: coll_shm_time_heaps=1
 */
#include "check.h"

#include <stdbool.h>

enum { MOST_RANKS = 5, LONGEST = 33001, ITEMS = MOST_RANKS * LONGEST };

typedef void operation(double *data, double *result, int count);

static void bcast(double *data, double *result, int count)
{
    if (rank == 1)
        memcpy(result, data, (size_t)count * sizeof *data);
    MPI_Bcast(result, count, MPI_DOUBLE, 1, WORLD);
}

static void allgather(double *data, double *result, int count)
{
    MPI_Allgather(data, count, MPI_DOUBLE, result, count, MPI_DOUBLE, WORLD);
}

static void allgatherv_in_place(double *data, double *result, int count)
{
    int counts[MOST_RANKS], starts[MOST_RANKS];
    for (int i = 0; i < size; i++) {
        counts[i] = count / (i + 1);
        starts[i] = (size - 1 - i) * count;
    }
    memcpy(result + starts[rank], data, (size_t)counts[rank] * sizeof *data);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, result, counts, starts, MPI_DOUBLE, WORLD);
}

static void alltoall_with_gaps_in_the_result(double *data, double *result, int count)
{
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_FLOAT, 0, sizeof(double), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Alltoall(data, count, MPI_FLOAT, result, count, spaced, WORLD);
    MPI_Type_free(&spaced);
}

static void alltoall_in_place(double *data, double *result, int count)
{
    memcpy(result, data, (size_t)size * (size_t)count * sizeof *data);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DOUBLE, result, count, MPI_DOUBLE, WORLD);
}

static void allreduce(double *data, double *result, int count)
{
    MPI_Allreduce(data, result, count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void iallreduce_in_place(double *data, double *result, int count)
{
    MPI_Request request;
    memcpy(result, data, (size_t)count * sizeof *data);
    MPI_Iallreduce(MPI_IN_PLACE, result, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void subtract(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)right)[i] = ((double *)left)[i] - ((double *)right)[i];
}

static void allreduce_in_order(double *data, double *result, int count)
{
    MPI_Op op;
    MPI_Op_create(subtract, 0, &op);
    MPI_Allreduce(data, result, count, MPI_DOUBLE, op, WORLD);
    MPI_Op_free(&op);
}

/* The data is overwritten as soon as the call has returned. */
static void run(operation *call, double *memory, int count)
{
    size_t items = (size_t)size * (size_t)count;
    for (size_t i = 0; i < items; i++)
        memory[i] = 1.0 / (double)(i * 7 % 1000 + 3 + (size_t)rank * 131);
    memset(memory + ITEMS, 0, items * sizeof *memory);
    call(memory, memory + ITEMS, count);
    memset(memory, 0xff, items * sizeof *memory);
}

static void compare(bool is_private, int rounds)
{
    static operation *const calls[] = {
        bcast,     allgather,           allgatherv_in_place, alltoall_with_gaps_in_the_result,
        allreduce, iallreduce_in_place, allreduce_in_order,  alltoall_in_place};
    static const int counts[] = {4099, LONGEST};
    static double plain[2 * ITEMS], other[2 * ITEMS];
    double *allocated;
    MPI_Alloc_mem(sizeof plain, MPI_INFO_NULL, &allocated);
    double *tried = is_private ? other : allocated;
    for (int i = 0; i < LENGTH(calls); i++) {
        for (int k = 0; k < LENGTH(counts); k++) {
            run(calls[i], plain, counts[k]);
            /* A communicator that has found no heaps lets a call or so pass before it looks again.
             */
            for (int round = 0; round < rounds; round++) {
                run(calls[i], tried, counts[k]);
                CHECK(memcmp(tried + ITEMS, plain + ITEMS,
                             (size_t)size * (size_t)counts[k] * sizeof *plain) == 0);
            }
        }
    }
    MPI_Free_mem(allocated);
}

static void results_are_the_same(void)
{
    compare(false, 3);
}

static void one_rank_may_have_other_memory(void)
{
    compare(rank == size - 1, 1);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(results_are_the_same),
        CASE(one_rank_may_have_other_memory),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
