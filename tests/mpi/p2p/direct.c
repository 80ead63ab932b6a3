/* Long messages that the kernel copies, also where a container forbids that halfway through a job.
 *
 * ranks: 2 3
 * ssi: rpi_usysv_direct=2 | rpi_usysv_direct=1 | rpi_usysv_direct=0
 * side: usysv */
#include "forbid.h"
#include "pattern.h"

enum { PIECE = 512 << 10, ROUNDS = 8 };
static const int LENGTHS[] = {(64 << 10) + 1, 2 * PIECE - 1, 2 * PIECE, 2 * PIECE + 1,
                              7 * PIECE + 5};

static void pass_on(int bytes, int seed)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    unsigned char *out = patterned((size_t)bytes, seed + rank), *in = blank((size_t)bytes);
    if (seed % 2) { /* Each sender is then free to help. */
        if (rank > 0)
            MPI_Recv(in, bytes, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, bytes, MPI_BYTE, right, 0, WORLD);
        if (rank == 0)
            MPI_Recv(in, bytes, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Sendrecv(out, bytes, MPI_BYTE, right, 0, in, bytes, MPI_BYTE, left, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    check_pattern(in, (size_t)bytes, seed + left);
    free(out);
    free(in);
}

static void every_byte_arrives(void)
{
    for (int i = 0; i < LENGTH(LENGTHS); i++)
        for (int round = 0; round < (i == 0 ? ROUNDS : 2); round++)
            pass_on(LENGTHS[i], round);
}

static void a_short_room_takes_only_the_start(void)
{
    enum { ROOM = 2 * PIECE + 3, BYTES = 2 * ROOM };
    expect_errors();
    unsigned char *memory = rank == 0 ? patterned(BYTES, 1) : blank(ROOM);
    if (rank == 0)
        MPI_Send(memory, BYTES, MPI_BYTE, 1, 0, WORLD);
    if (rank == 1) {
        CHECK_ERROR(MPI_Recv(memory, ROOM, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE, "");
        check_pattern(memory, ROOM, 1);
    }
    free(memory);
}

static void a_sender_that_may_not_write_does_no_harm(void)
{
    forbid(SYS_process_vm_writev);
    every_byte_arrives();
}

static void a_receiver_that_may_not_read_uses_cells(void)
{
    if (rank == 1)
        forbid(SYS_process_vm_readv);
    every_byte_arrives();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_byte_arrives),
        CASE(a_short_room_takes_only_the_start),
        CASE(a_sender_that_may_not_write_does_no_harm),
        CASE(a_receiver_that_may_not_read_uses_cells),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
