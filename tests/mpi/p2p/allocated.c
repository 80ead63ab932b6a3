/* Long messages from and to memory of MPI_Alloc_mem, which the node's ranks map.
 *
 * ranks: 2 3
 * ssi: rpi_usysv_direct=2 | rpi_usysv_direct=0 | rpi_heap=1m
 */
#include "pattern.h"

#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PIECE = 512 << 10, UNCACHED = 8 << 20, ASKEW = 3 };

static unsigned char *allocated_copy(unsigned char *original, int bytes)
{
    unsigned char *block;
    MPI_Alloc_mem(ASKEW + bytes + 1, MPI_INFO_NULL, &block);
    memcpy(block + ASKEW, original, (size_t)bytes + 1);
    free(original);
    return block + ASKEW;
}

static void release(unsigned char *memory, bool is_allocated)
{
    if (is_allocated)
        MPI_Free_mem(memory - ASKEW);
    else
        free(memory);
}

/* First in turn, so that each sender is free to help, and then all at once. */
static void pass_on(int bytes, bool from_allocated, bool to_allocated)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    unsigned char *out = patterned((size_t)bytes, rank), *in = blank((size_t)bytes);
    out = from_allocated ? allocated_copy(out, bytes) : out;
    in = to_allocated ? allocated_copy(in, bytes) : in;
    if (rank > 0)
        MPI_Recv(in, bytes, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(out, bytes, MPI_BYTE, right, 0, WORLD);
    if (rank == 0)
        MPI_Recv(in, bytes, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    check_pattern(in, (size_t)bytes, left);
    MPI_Sendrecv(out, bytes, MPI_BYTE, left, 0, in, bytes, MPI_BYTE, right, 0, WORLD,
                 MPI_STATUS_IGNORE);
    check_pattern(in, (size_t)bytes, right);
    release(out, from_allocated);
    release(in, to_allocated);
}

static void every_byte_arrives(void)
{
    static const int lengths[] = {(64 << 10) + 1, 2 * PIECE - 1, 3 * PIECE + 5};
    for (int i = 0; i < LENGTH(lengths); i++)
        for (int sides = 1; sides <= 3; sides++)
            pass_on(lengths[i], sides & 1, sides & 2);
}

static void a_message_too_long_for_the_cache_arrives(void)
{
    if (size == 2)
        pass_on(UNCACHED + 77, true, true);
}

static void a_child_changes_only_its_own_copy(void)
{
    unsigned char *memory = allocated_copy(patterned(PIECE, 0), PIECE);
    pid_t child = fork();
    if (child == 0) {
        bool has_copy = memory[PIECE - 1] == pattern_at(PIECE - 1, 0);
        memset(memory, 0, PIECE);
        _exit(!has_copy);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_pattern(memory, PIECE, 0);
    release(memory, true);
    pass_on(PIECE, true, true);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(every_byte_arrives),
        CASE(a_message_too_long_for_the_cache_arrives),
        CASE(a_child_changes_only_its_own_copy),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
