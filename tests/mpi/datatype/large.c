/* Messages of 2 GiB and more, from rank 0 to rank 1.
 * rpi: all */
#include "check.h"

#include <sys/mman.h>
#include <unistd.h>

/* Touching new memory is what takes long, so the sender's buffer maps one pattern over and over.
 * Its period divides no power of two, which makes an offset that wraps show. */
enum { PERIOD = 31 << 16 };
static const MPI_Count BYTES = (1LL << 31) + 4096;
static char *pattern, *buffer;

static void map_buffer(void)
{
    const int access = PROT_READ | PROT_WRITE;
    int file = memfd_create("pattern", 0);
    CHECK(ftruncate(file, PERIOD) == 0);
    pattern = mmap(NULL, PERIOD, access, MAP_SHARED, file, 0);
    buffer = mmap(NULL, (size_t)BYTES + PERIOD, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pattern != MAP_FAILED && buffer != MAP_FAILED);
    madvise(buffer, (size_t)BYTES, MADV_HUGEPAGE);
    uint64_t seed = 1;
    for (int i = 0; i < PERIOD; i++)
        pattern[i] = (char)(1 + random_below(&seed, 100));
    for (MPI_Count at = 0; rank == 0 && at < BYTES; at += PERIOD)
        CHECK(mmap(buffer + at, PERIOD, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) !=
              MAP_FAILED);
    close(file);
}

static void verify(const char *data, MPI_Count bytes)
{
    for (MPI_Count at = 0; at < bytes; at += PERIOD)
        CHECK(memcmp(data + at, pattern, (size_t)(bytes - at < PERIOD ? bytes - at : PERIOD)) == 0);
    CHECK_EQ(data[bytes], 0);
}

static void a_broadcast_of_exactly_2_gib_is_exact(void)
{
    if (!buffer)
        map_buffer();
    MPI_Bcast(buffer, 1 << 29, MPI_INT, 0, WORLD);
    if (rank == 1)
        verify(buffer, 1LL << 31);
}

/* The receiver's type puts the last byte first. */
static void more_elements_than_an_int_can_count_arrive_and_are_counted(void)
{
    if (!buffer)
        map_buffer();
    if (rank == 0) {
        MPI_Send_c(buffer, BYTES, MPI_CHAR, 1, 0, WORLD);
        return;
    }
    MPI_Datatype rotated;
    MPI_Type_indexed_c(2, (MPI_Count[]){BYTES - 1, 1}, (MPI_Count[]){1, 0}, MPI_CHAR, &rotated);
    MPI_Type_commit(&rotated);
    MPI_Status status;
    MPI_Recv(buffer, 1, rotated, 0, 0, WORLD, &status);
    CHECK_EQ(buffer[0], pattern[(BYTES - 1) % PERIOD]);
    verify(buffer + 1, BYTES - 1);
    MPI_Count wide;
    int narrow;
    MPI_Get_count_c(&status, MPI_CHAR, &wide);
    MPI_Get_count(&status, MPI_CHAR, &narrow);
    CHECK(wide == BYTES && narrow == MPI_UNDEFINED);
    MPI_Get_elements_c(&status, rotated, &wide);
    CHECK_EQ(wide, BYTES);
    MPI_Type_free(&rotated);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_broadcast_of_exactly_2_gib_is_exact),
        CASE(more_elements_than_an_int_can_count_arrive_and_are_counted),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
