/* Messages of 2 GiB and more.
 * rpi: all */
#include "check.h"

#include <sys/mman.h>

static const MPI_Count BYTES = (1LL << 31) + 4096;

/* Both cases use the same memory, because touching it for the first time is what takes long. */
static uint32_t *words;

static void fill(MPI_Count bytes, uint32_t salt)
{
    for (uint32_t i = 0; i < bytes / 4; i++)
        words[i] = i ^ salt;
}

static void verify(MPI_Count bytes, uint32_t salt)
{
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < bytes / 4; i++)
        wrong |= words[i] ^ i ^ salt;
    CHECK_EQ(wrong, 0);
}

static void a_broadcast_of_exactly_2_gib_is_exact(void)
{
    if (rank == 0)
        fill(BYTES, 0x55555555);
    MPI_Bcast(words, 1 << 29, MPI_INT, 0, WORLD);
    if (rank == 0)
        return;
    verify(1LL << 31, 0x55555555);
    CHECK_EQ(words[1 << 29], 0);
}

/* The receiver's type is cut in two, and puts the second part first. */
static void more_elements_than_an_int_can_count_arrive_and_are_counted(void)
{
    if (rank == 0) {
        fill(BYTES, 0x33333333);
        MPI_Send_c(words, BYTES, MPI_CHAR, 1, 0, WORLD);
        return;
    }
    MPI_Datatype rotated;
    MPI_Type_indexed_c(2, (MPI_Count[]){BYTES - 4, 4}, (MPI_Count[]){4, 0}, MPI_CHAR, &rotated);
    MPI_Type_commit(&rotated);
    MPI_Status status;
    MPI_Recv(words, 1, rotated, 0, 0, WORLD, &status);
    CHECK_EQ(words[0], (BYTES / 4 - 1) ^ 0x33333333);
    words++;
    verify(BYTES - 4, 0x33333333);
    words--;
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
    words = mmap(NULL, (size_t)BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(words != MAP_FAILED);
    madvise(words, (size_t)BYTES, MADV_HUGEPAGE);
    return run_cases(argc, argv, cases, LENGTH(cases));
}
