/* Collectives on more than 2 GiB, and more than 2^31 items.
 *
 * rpi: usysv tcp
 */
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

/* Only the first stretch and the last two are memory of their own, and checked. The 2 GiB mark lies
 * between those two. All other stretches are one piece of memory, mapped again and again. */
enum { STRETCH = 1 << 20, STRETCHES = 2049, MARK_EVERY = 1021 };
static const MPI_Count BYTES = (1LL << 31) + 40009;
static unsigned char *buffer;

static int is_checked(MPI_Count at)
{
    return at / STRETCH == 0 || at / STRETCH >= STRETCHES - 2;
}

static void map_buffer(void)
{
    int access = PROT_READ | PROT_WRITE, filler = memfd_create("filler", 0);
    buffer = mmap(NULL, (size_t)STRETCHES * STRETCH, access,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(buffer != MAP_FAILED && filler >= 0 && ftruncate(filler, STRETCH) == 0);
    for (MPI_Count at = STRETCH; !is_checked(at); at += STRETCH)
        CHECK(mmap(buffer + at, STRETCH, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, filler,
                   0) != MAP_FAILED);
    close(filler);
}

static void mark(int value)
{
    for (MPI_Count at = BYTES - 1; at >= 0; at -= MARK_EVERY)
        if (is_checked(at))
            buffer[at] = (unsigned char)(at % 61 * value);
}

static void check_marks(MPI_Count bytes, int value)
{
    for (MPI_Count at = BYTES - 1; at >= 0; at -= MARK_EVERY)
        if (at < bytes && is_checked(at))
            CHECK_EQ(buffer[at], (unsigned char)(at % 61 * value));
}

static void broadcast_moves_exactly_two_gibibytes(void)
{
    mark(rank + 1);
    MPI_Bcast(buffer, 1 << 29, MPI_INT, 1, WORLD);
    check_marks(1LL << 31, 2);
    CHECK_EQ(buffer[BYTES - 1], (unsigned char)((BYTES - 1) % 61 * (rank + 1)));
}

static void allreduce_takes_a_large_count(void)
{
    mark(rank + 1);
    MPI_Allreduce_c(MPI_IN_PLACE, buffer, BYTES, MPI_UNSIGNED_CHAR, MPI_SUM, WORLD);
    check_marks(BYTES, size * (size + 1) / 2);
}

static void allgather_takes_large_displacements(void)
{
    unsigned char own = (unsigned char)(rank + 7);
    MPI_Count counts[] = {1, 1};
    MPI_Aint displacements[] = {BYTES - 1, 1LL << 31};
    MPI_Allgatherv_c(&own, 1, MPI_BYTE, buffer, counts, displacements, MPI_BYTE, WORLD);
    for (int i = 0; i < LENGTH(displacements); i++)
        CHECK_EQ(buffer[displacements[i]], i + 7);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(broadcast_moves_exactly_two_gibibytes),
        CASE(allreduce_takes_a_large_count),
        CASE(allgather_takes_large_displacements),
    };
    map_buffer();
    return run_cases(argc, argv, cases, LENGTH(cases));
}
