/* Buffers that span allocations, or come near their ends. Two ranks run it. */
#include "tests/gpu/gpu.h"

/* A driver puts allocations of such sizes right behind each other. */
static const size_t sizes[] = {512, 256 * KIB};

static MPI_Datatype type_of_arrays(const struct block *arrays, int count)
{
    MPI_Aint places[count];
    int lengths[count];
    for (int i = 0; i < count; i++) {
        MPI_Get_address(arrays[i].at, &places[i]);
        lengths[i] = arrays[i].bytes;
    }
    MPI_Datatype type;
    MPI_Type_create_hindexed(count, lengths, places, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Each rank sends its arrays to the other, and takes them into the same ones. */
static void swap_arrays(const struct block *arrays, int count)
{
    MPI_Datatype type = type_of_arrays(arrays, count);
    for (int sender = 0; sender < 2; sender++) {
        for (int i = 0; i < count; i++)
            fill(arrays[i].at, arrays[i].bytes, rank * count + i);
        MPI_Request request;
        if (rank == sender)
            MPI_Isend(MPI_BOTTOM, 1, type, 1 - rank, 0, WORLD, &request);
        else
            MPI_Irecv(MPI_BOTTOM, 1, type, 1 - rank, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            CHECK(is_pattern(arrays[i].at, arrays[i].bytes, sender * count + i));
    }
    MPI_Type_free(&type);
}

static void a_datatype_may_join_arrays_that_touch(void)
{
    use_gpu(0);
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        struct block arrays[3];
        for (int k = 0; k < LENGTH(arrays); k++)
            arrays[k] = allocate(i % 2 ? POOLED : DEVICE, sizes[i / 2]);
        CHECK(!mock || arrays[1].at == arrays[0].at + arrays[0].bytes);
        swap_arrays(arrays, LENGTH(arrays));
        for (int k = 0; k < LENGTH(arrays); k++)
            release(arrays[k]);
    }
}

static void arrays_that_touch_are_packed_on_the_device(void)
{
    use_gpu(0);
    size_t bytes = sizes[1];
    struct block arrays[] = {filled(DEVICE, bytes, 1), filled(DEVICE, bytes, 2)};
    struct block packed = allocate(DEVICE, 2 * bytes);
    MPI_Datatype type = type_of_arrays(arrays, 2);
    int position = 0;
    MPI_Pack(MPI_BOTTOM, 1, type, packed.at, packed.bytes, &position, WORLD);
    CHECK(is_pattern(packed.at, bytes, 1) && is_pattern(packed.at + bytes, bytes, 2));
    MPI_Type_free(&type);
    release(arrays[0]);
    release(arrays[1]);
    release(packed);
}

/* The device's addresses lie between those of static data and of the stack. */
static void a_datatype_may_start_and_end_on_the_host(void)
{
    static char header[8];
    char trailer[8];
    use_gpu(0);
    struct block arrays[] = {
        {HOST, sizeof header, header}, allocate(DEVICE, KIB), {HOST, sizeof trailer, trailer}};
    swap_arrays(arrays, LENGTH(arrays));
    release(arrays[1]);
}

/* In a line of two ranks, each lacks one neighbour, whose block would lie outside the array. */
static void the_block_of_a_missing_neighbour_may_be_anywhere(void)
{
    MPI_Comm line;
    use_gpu(0);
    MPI_Cart_create(WORLD, 1, (int[]){2}, (int[]){false}, false, &line);
    struct block out = filled(DEVICE, KIB, rank), in = allocate(DEVICE, KIB);
    int counts[] = {KIB, KIB};
    MPI_Aint places[] = {0, 0};
    places[rank] = 100;
    MPI_Datatype types[] = {MPI_BYTE, MPI_BYTE};
    MPI_Neighbor_alltoallw(out.at, counts, places, types, in.at, counts, places, types, line);
    CHECK(is_pattern(in.at, KIB, 1 - rank));
    MPI_Comm_free(&line);
    release(out);
    release(in);
}

static void structs_may_not_run_on_into_the_next_allocation(void)
{
    MPI_Datatype pair;
    use_gpu(0);
    expect_errors();
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                           (MPI_Datatype[]){MPI_INT32_T, MPI_FLOAT}, &pair);
    MPI_Type_commit(&pair);
    struct block array = allocate(DEVICE, KIB), next = allocate(DEVICE, KIB);
    CHECK_ERROR(MPI_Sendrecv_replace(array.at, KIB / 8 + 1, pair, rank, 0, rank, 0, WORLD,
                                     MPI_STATUS_IGNORE),
                MPI_ERR_BUFFER, "reaches from");
    MPI_Type_free(&pair);
    release(array);
    release(next);
}

static void reserved_addresses_are_no_memory(void)
{
    CUdeviceptr start;
    use_gpu(0);
    expect_errors();
    size_t bytes = granule_bytes();
    CUDA(cuMemAddressReserve(&start, 2 * bytes, 0, 0, 0));
    map_granules(start, bytes);
    CHECK_ERROR(MPI_Sendrecv_replace((char *)start + bytes - 1, 2, MPI_BYTE, rank, 0, rank, 0,
                                     WORLD, MPI_STATUS_IGNORE),
                MPI_ERR_BUFFER, "only partly mapped");
    CUDA(cuMemUnmap(start, bytes));
    CUDA(cuMemAddressFree(start, 2 * bytes));
}

static void one_element_may_not_overrun_either(void)
{
    MPI_Win win;
    int64_t *counter, one = 1;
    use_gpu(0);
    MPI_Win_allocate(sizeof *counter, 1, MPI_INFO_NULL, WORLD, &counter, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    struct block half = allocate(DEVICE, sizeof *counter / 2);
    MPI_Win_lock_all(0, win);
    CHECK_ERROR(MPI_Fetch_and_op(&one, half.at, MPI_INT64_T, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER,
                "result_addr");
    CHECK_ERROR(MPI_Compare_and_swap(&one, half.at, counter, MPI_INT64_T, 0, 0, win),
                MPI_ERR_BUFFER, "compare_addr");
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    release(half);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_datatype_may_join_arrays_that_touch),
        CASE(arrays_that_touch_are_packed_on_the_device),
        CASE(a_datatype_may_start_and_end_on_the_host),
        CASE(the_block_of_a_missing_neighbour_may_be_anywhere),
        CASE(structs_may_not_run_on_into_the_next_allocation),
        CASE(reserved_addresses_are_no_memory),
        CASE(one_element_may_not_overrun_either),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
