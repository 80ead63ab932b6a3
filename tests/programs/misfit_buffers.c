/* Buffers for --check, on 2 ranks. A comment in angle brackets is part of the finding for the next
 * line, and any other call must pass. A broadcast to nobody else touches no memory. */
#include <complex.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <ucontext.h>

#define USE(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)

struct cell {
    int ids[2];
    double mass;
    char flag;
};

static int rank, counts[5];
static struct cell cells[3];

static MPI_Datatype commit(MPI_Datatype *type)
{
    MPI_Type_commit(type);
    return *type;
}

static MPI_Datatype pair(MPI_Datatype first, MPI_Aint distance, MPI_Datatype second)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, distance},
                           (MPI_Datatype[]){first, second}, &type);
    return commit(&type);
}

static MPI_Aint distance(const void *from, const void *to)
{
    MPI_Aint start, end;
    MPI_Get_address(from, &start);
    MPI_Get_address(to, &end);
    return end - start;
}

static void on_heap(void)
{
    int *block = malloc(10 * sizeof *block), *given;
    USE(block, 10, MPI_INT);
    /* <11 MPI_INT in buffer reach 4 bytes past the end of a block of the heap, which has 40> */
    USE(block, 11, MPI_INT);
    /* <reach 1 byte past the end> */
    USE(block + 9, 5, MPI_BYTE);
    block = realloc(block, 1 << 20);
    USE(block, 1 << 18, MPI_INT);
    free(block);
    block = calloc(1, 1);
    USE(block, (int)malloc_usable_size(block), MPI_BYTE);
    free(block);
    MPI_Alloc_mem(1 << 16, MPI_INFO_NULL, &given);
    /* <a block of the heap, which has 65536> */
    USE(given + 1, 1 << 14, MPI_INT);
    MPI_Free_mem(given);
}

static void in_statics(void)
{
    static float weights[4];
    USE(counts, 5, MPI_UNSIGNED);
    /* <past the end of counts, which has 20> */
    USE(counts + 1, 5, MPI_INT);
    /* <buffer is taken for MPI_INT, but weights is float> */
    USE(weights, 4, MPI_INT);
    USE(weights, 2, MPI_C_FLOAT_COMPLEX);
    USE(cells, sizeof cells, MPI_CHAR);
    USE(cells, sizeof cells / (sizeof(int)), MPI_INT);
    USE(cells[1].ids, 2, MPI_INT);
    /* <buffer is taken for MPI_INT, but cells.mass is double> */
    USE(cells[1].ids, 3, MPI_INT);
}

static __attribute__((noinline)) void in_outer_frame(void *buffer)
{
    USE(buffer, 6, MPI_DOUBLE);
    /* <past the end of grid, which has 48> */
    USE(buffer, 7, MPI_DOUBLE);
    /* <taken for MPI_FLOAT, but grid is double> */
    USE(buffer, 6, MPI_FLOAT);
}

static void *on_stack(void *unused)
{
    double grid[2][3] = {0};
    long total = 0;
    double complex wave = 0;
    char raw[16] = {0};
    union {
        int number;
        float real;
    } either = {0};
    int *pointer = counts;
    in_outer_frame(grid);
    /* <taken for MPI_INT, but total is long> */
    USE(&total, 1, MPI_INT);
    USE(&total, 1, MPI_UINT64_T);
    __int128 wide[2] = {0};
    USE(wide + 1, 2, MPI_UINT64_T);
    USE(&wave, 2, MPI_DOUBLE);
    USE(raw, 2, MPI_DOUBLE);
    USE(&either, 1, MPI_FLOAT);
    USE(&pointer, 1, MPI_AINT);
    /* <but pointer is a pointer> */
    USE(&pointer, 5, MPI_INT);
    return unused;
}

static void in_shared_slots(void)
{
    {
        float reals[64] = {0};
        USE(reals, 64, MPI_FLOAT);
    }
    USE(((int[128]){0}), 128, MPI_INT);
    {
        short numbers[512] = {0};
        USE(numbers, 512, MPI_SHORT);
    }
}

/* A temporary may have the slot of a variable that is not in use yet. */
static __attribute__((noinline)) void in_temporaries(void)
{
    double later, sum;
    for (int i = 0; i <= rank; i++)
        USE(&(int){1}, 1, MPI_INT); /* Neither later nor sum. */
    later = 1;
    MPI_Allreduce(&later, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    /* <recvbuf is taken for MPI_INT, but sum is double> */
    MPI_Allreduce(counts, /* The name is on a later line of the call. */

                  &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
}

static void coroutine(void)
{
    double value = 0;
    USE(&value, 1, MPI_DOUBLE);
}

static void on_a_stack_in_a_variable(void)
{
    static long stack[1 << 16];
    ucontext_t ours, theirs;
    getcontext(&theirs);
    theirs.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    theirs.uc_link = &ours;
    makecontext(&theirs, coroutine, 0);
    swapcontext(&ours, &theirs);
}

static void of_variable_length(int length)
{
    int row[length];
    USE(row, length, MPI_INT);
#if !defined(__OPTIMIZE__) && !defined(__clang__)
    /* <gcc -O0: past the end of row, which has 12> */
    USE(row, length + 1, MPI_INT);
#endif
}

static void with_derived_types(void)
{
    int matrix[4][4] = {0}, *apart = malloc(sizeof *apart);
    double alone = 0;
    MPI_Datatype column, fields = pair(MPI_2INT, offsetof(struct cell, mass), MPI_DOUBLE), cell;
    MPI_Type_vector(4, 1, 4, MPI_INT, &column);
    USE(&matrix[0][3], 1, commit(&column));
    /* <1 of a derived type in buffer reach 4 bytes past the end of matrix> */
    USE(&matrix[1][0], 1, column);
    MPI_Type_create_resized(fields, 0, sizeof *cells, &cell);
    USE(cells, 3, commit(&cell));
    struct cell *few = calloc(3, sizeof *few);
    /* <past the end of a block of the heap, which has 72> */
    USE(few, 4, cell);
    free(few);
    /* <taken for MPI_INT, but cells.flag is char> */
    USE(cells, 2, fields);
    MPI_Datatype right = pair(MPI_DOUBLE, distance(&alone, apart), MPI_INT);
    MPI_Datatype wrong = pair(MPI_DOUBLE, distance(&alone, apart), MPI_LONG);
    USE(&alone, 1, right);
    /* <1 MPI_LONG in buffer reach 4 bytes past the end of a block> */
    USE(&alone, 1, wrong);
    for (MPI_Datatype *type = (MPI_Datatype[]){column, fields, cell, right, wrong, 0}; *type;)
        MPI_Type_free(type++);
    free(apart);
}

static MPI_Datatype leaping(const int *from, const int *to)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, distance(from, to), &type);
    return commit(&type);
}

static void over_separate_blocks(void)
{
    int *rows[3], places[3], first = 0, second = 0;
    for (int i = 0; i < 3; i++) {
        rows[i] = calloc(2, sizeof(int));
        places[i] = (int)(distance(rows[0], rows[i]) / (MPI_Aint)sizeof(int));
    }
    MPI_Datatype indexed, blocks, strided, too_long;
    MPI_Type_indexed(3, (int[]){2, 2, 2}, places, MPI_INT, &indexed);
    USE(rows[0], 1, commit(&indexed));
    MPI_Type_create_indexed_block(3, 2, places, MPI_INT, &blocks);
    USE(rows[0], 1, commit(&blocks));
    MPI_Type_vector(2, 2, places[1], MPI_INT, &strided);
    USE(rows[0], 1, commit(&strided));
    MPI_Type_indexed(3, (int[]){2, 3, 2}, places, MPI_INT, &too_long);
    /* <a buffer is too small> */
    USE(rows[0], 1, commit(&too_long));
    MPI_Datatype up = leaping(rows[0], rows[1]), down = leaping(rows[1], rows[0]);
    MPI_Datatype locals = leaping(&first, &second), to_static = leaping(rows[0], counts);
    USE(rows[0], 2, up);
    USE(rows[1], 2, down);
    USE(&first, 2, locals);
    USE(rows[0], 2, to_static);
    free(rows[1]);
    /* <a buffer is too small> */
    USE(rows[0], 2, up);
    MPI_Datatype all[] = {indexed, blocks, strided, too_long, up, down, locals, to_static, 0};
    for (MPI_Datatype *type = all; *type;)
        MPI_Type_free(type++);
    free(rows[0]);
    free(rows[2]);
}

static void in_other_calls(void)
{
    /* The allocator leaves room behind so small a block, so these calls do no harm. */
    int one = 0, *room = malloc(sizeof *room);
    MPI_Send(&one, 100, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Gather(&one, 1, MPI_INT, rank == 0 ? counts : room, 1, MPI_INT, 0, MPI_COMM_WORLD);
    /* <2 MPI_INT in recvbuf reach 4 bytes> */
    MPI_Allgather(&one, 1, MPI_INT, room, 1, MPI_INT, MPI_COMM_WORLD);
    int lengths[] = {1, 1}, places[] = {0, 1};
    /* <1 MPI_INT in recvbuf reach 4 bytes> */
    MPI_Allgatherv(&one, 1, MPI_INT, room, lengths, places, MPI_INT, MPI_COMM_WORLD);
    /* <2 MPI_INT in buf reach 4 bytes> */
    MPI_Sendrecv_replace(room, 2, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    /* <8 MPI_PACKED in outbuf reach 4 bytes> */
    MPI_Pack(counts, 2, MPI_INT, room, 8, &(int){0}, MPI_COMM_WORLD);
    free(room);
}

int main(void)
{
    int *early = malloc(sizeof *early), level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* <a block of the heap, which has 4> */
    USE(early, 2, MPI_INT);
    free(early);
    on_heap();
    in_statics();
    pthread_t thread;
    if (rank == 0)
        on_stack(NULL);
    else if (pthread_create(&thread, NULL, on_stack, NULL) == 0)
        pthread_join(thread, NULL);
    in_shared_slots();
    in_temporaries();
    on_a_stack_in_a_variable();
    of_variable_length(3);
    with_derived_types();
    over_separate_blocks();
    in_other_calls();
    return MPI_Finalize();
}
