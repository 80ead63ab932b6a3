/* The care that each kind of file system gets, and what happens where it cannot be had.
 *
 * ranks: 2
 * ssi: fcoll=individual | fcoll=two_phase
 */
#include "files.h"
#include "unreliable.h"

#include <linux/magic.h>

#ifndef FUSE_SUPER_MAGIC /* Older kernels' headers lack it. */
#define FUSE_SUPER_MAGIC 0x65735546
#endif

enum { INTS = 100 };

static int data[INTS];

static MPI_File open_as(const char *name, long type)
{
    MPI_File file;
    pretended_type = type;
    OK(MPI_File_open(WORLD, name, SCRATCH, MPI_INFO_NULL, &file));
    pretended_type = 0;
    return file;
}

static int write_own(MPI_File file)
{
    return MPI_File_write_at(file, rank * (MPI_Offset)sizeof data, data, INTS, MPI_INT,
                             MPI_STATUS_IGNORE);
}

/* Writes and reads, alone and together, and checks whether each of these took locks. */
static void check_accesses(MPI_File file, int locks)
{
    int expected[2 * INTS];
    interleave(file, 10, MPI_INT, "native");
    for (int form = 0; form < 4; form++) {
        int writing = form % 2 == 0, together = form >= 2;
        for (int i = 0; i < 2 * INTS; i++)
            expected[i] = form / 2 + i;
        for (int i = 0; i < INTS; i++)
            data[i] = writing ? expected[(i / 10 * size + rank) * 10 + i % 10] : -1;
        locks_taken = flushes = 0;
        if (writing)
            OK((together ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, data, INTS, MPI_INT,
                                                                      MPI_STATUS_IGNORE));
        else
            OK((together ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, data, INTS, MPI_INT,
                                                                    MPI_STATUS_IGNORE));
        if (rank == 0 || !together) { /* Rank 0 is the aggregator. */
            CHECK_EQ(locks_taken > 0, locks);
            CHECK_EQ(flushes > 0, locks && writing);
        }
        CHECK_EQ(data[INTS - 1], expected[(9 * size + rank) * 10 + 9]);
        check_contents(expected, sizeof expected);
    }
    OK(MPI_File_close(&file));
}

static void a_local_file_takes_no_lock(void)
{
    locks_taken = 0;
    MPI_File file = open_as(NAME, EXT4_SUPER_MAGIC);
    CHECK_EQ(locks_taken, 0);
    check_accesses(file, 0);
    CHECK_EQ(locks_taken, 0);
}

static void the_nfs_prefix_asks_for_care(void)
{
    check_accesses(open_as("nfs:" NAME, EXT4_SUPER_MAGIC), 1);
    check_accesses(open_as("NFS:" NAME, EXT4_SUPER_MAGIC), 1);
}

static void one_ranks_unknown_file_system_makes_all_take_locks(void)
{
    check_accesses(open_as(NAME, rank == 1 ? UNKNOWN_TYPE : EXT4_SUPER_MAGIC), 1);
    check_accesses(open_as(NAME, rank == 1 ? UNKNOWN_TYPE : NFS_SUPER_MAGIC), 1);
}

static void the_ufs_prefix_vouches_for_an_unknown_file_system(void)
{
    check_accesses(open_as("ufs:" NAME, UNKNOWN_TYPE), 0);
}

static void nfs_is_bypassed_and_needs_no_lock(void)
{
    direct_calls = 0;
    locks_fail_with = ENOLCK;
    check_accesses(open_as("ufs:" NAME, NFS_SUPER_MAGIC), 0);
    CHECK(direct_calls > 0);
    locks_fail_with = 0;
}

static void a_server_that_wants_alignment_gets_locks_instead(void)
{
    direct_calls_fail_with = EINVAL;
    check_accesses(open_as(NAME, FUSE_SUPER_MAGIC), 1);
    direct_calls_fail_with = 0;
}

static void locks_that_fail_or_stay_on_their_node_are_refused(void)
{
    for (int unseen = 0; unseen < 2; unseen++) {
        MPI_File file = open_as(NAME, EXT4_SUPER_MAGIC), other;
        int atomic;
        locks_are_unseen = unseen;
        locks_fail_with = unseen ? 0 : ENOSYS;
        CHECK_ERROR(MPI_File_open(WORLD, "nfs:" NAME, MPI_MODE_RDWR, MPI_INFO_NULL, &other),
                    MPI_ERR_UNSUPPORTED_OPERATION, NAME ": its locks do not reach every rank");
        OK(MPI_File_open(WORLD, "nfs:" NAME, MPI_MODE_RDONLY, MPI_INFO_NULL, &other));
        OK(MPI_File_close(&other));
        CHECK_ERROR(MPI_File_set_atomicity(file, 1), MPI_ERR_UNSUPPORTED_OPERATION,
                    "atomic mode needs them");
        MPI_File_get_atomicity(file, &atomic);
        CHECK(!atomic);
        locks_are_unseen = locks_fail_with = 0;
        OK(MPI_File_close(&file));
    }
}

static void a_failed_lock_flush_or_unlock_fails_the_write(void)
{
    atomic_int *causes[] = {&locks_fail_with, &flushes_fail_with, &unlocks_fail_with};
    MPI_File file = open_as(NAME, UNKNOWN_TYPE);
    for (int i = 0; i < LENGTH(causes) && rank == 0; i++) {
        *causes[i] = EDQUOT;
        CHECK_ERROR(write_own(file), MPI_ERR_QUOTA, "cannot write to " NAME);
        *causes[i] = 0;
    }
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_local_file_takes_no_lock),
        CASE(the_nfs_prefix_asks_for_care),
        CASE(one_ranks_unknown_file_system_makes_all_take_locks),
        CASE(the_ufs_prefix_vouches_for_an_unknown_file_system),
        CASE(nfs_is_bypassed_and_needs_no_lock),
        CASE(a_server_that_wants_alignment_gets_locks_instead),
        CASE(locks_that_fail_or_stay_on_their_node_are_refused),
        CASE(a_failed_lock_flush_or_unlock_fails_the_write),
    };
    direct_is_pretended = 1;
    return run_cases(argc, argv, cases, LENGTH(cases));
}
