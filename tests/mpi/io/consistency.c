/* What the standard promises to ranks that share a file. Each case first fills the caches that
 * could break the promise. `make check-nfs` runs this on two clients of a server, and may set
 * LOCKS_ARE_LOCAL for a mount of that kind, or UNKNOWN_FILE_SYSTEM to disguise its type.
 *
 * ranks: 3
 */
#include "files.h"
#include "unreliable.h"

/* A block is much less than a page, and the ranks' blocks alternate. */
enum { BLOCK = 150, RECORDS = 6, MOST_INTS = 3 * BLOCK * RECORDS };
enum { KEPT = MPI_MODE_CREATE | MPI_MODE_RDWR };

#define NO_STATUS MPI_STATUS_IGNORE

static int expected[MOST_INTS], found[MOST_INTS], ints;

/* Makes `expected` differ everywhere from what it was. */
static void next_contents(void)
{
    static int last;
    ints = size * BLOCK * RECORDS;
    for (int i = 0; i < ints; i++)
        expected[i] = ++last;
}

static MPI_Offset bytes_of(int count)
{
    return count * (MPI_Offset)sizeof(int);
}

static void write_whole(MPI_File file, int writer)
{
    next_contents();
    if (rank == writer)
        OK(MPI_File_write_at(file, 0, expected, ints, MPI_INT, NO_STATUS));
}

static void check_read(MPI_File file, int count)
{
    MPI_Status status;
    OK(MPI_File_read_at(file, 0, found, MOST_INTS, MPI_INT, &status));
    CHECK_EQ(count_of(&status, MPI_INT), count);
    for (int i = 0; i < count; i++)
        CHECK_EQ(found[i], expected[i]);
}

static void check_size(MPI_File file, MPI_Offset bytes)
{
    MPI_Offset actual;
    OK(MPI_File_get_size(file, &actual));
    CHECK_EQ(actual, bytes);
}

static void sync_barrier_sync(MPI_File file)
{
    OK(MPI_File_sync(file));
    MPI_Barrier(WORLD);
    OK(MPI_File_sync(file));
}

static void delete_file(const char *name)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        OK(MPI_File_delete(name, MPI_INFO_NULL));
    MPI_Barrier(WORLD);
}

enum form { AT, AT_ALL, NONBLOCKING, SPLIT, ORDERED, SHARED, VIEW, VIEW_ALL, FORMS };

static void write_block(MPI_File file, enum form form, int first)
{
    const int *block = &expected[first];
    MPI_Request request;
    if (form == AT) {
        OK(MPI_File_write_at(file, bytes_of(first), block, BLOCK, MPI_INT, NO_STATUS));
    } else if (form == AT_ALL) {
        OK(MPI_File_write_at_all(file, bytes_of(first), block, BLOCK, MPI_INT, NO_STATUS));
    } else if (form == NONBLOCKING) {
        OK(MPI_File_iwrite_at(file, bytes_of(first), block, BLOCK, MPI_INT, &request));
        OK(MPI_Wait(&request, NO_STATUS));
    } else if (form == SPLIT) {
        OK(MPI_File_write_at_all_begin(file, bytes_of(first), block, BLOCK, MPI_INT));
        OK(MPI_File_write_at_all_end(file, block, NO_STATUS));
    } else if (form == ORDERED) {
        OK(MPI_File_write_ordered(file, block, BLOCK, MPI_INT, NO_STATUS));
    } else {
        for (int turn = 0; turn < size; turn++) {
            if (turn == rank)
                OK(MPI_File_write_shared(file, block, BLOCK, MPI_INT, NO_STATUS));
            MPI_Barrier(WORLD);
        }
    }
}

static void write_own_blocks(MPI_File file, enum form form)
{
    int mine[RECORDS][BLOCK];
    next_contents();
    for (int record = 0; record < RECORDS; record++) {
        int first = (record * size + rank) * BLOCK;
        memcpy(mine[record], &expected[first], sizeof mine[record]);
        if (form < VIEW)
            write_block(file, form, first);
    }
    if (form < VIEW)
        return;
    /* The aggregators' windows, too, are then less than a page. */
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "4096");
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
    interleave(file, BLOCK, MPI_INT, "native");
    OK((form == VIEW ? MPI_File_write : MPI_File_write_all)(file, mine, RECORDS * BLOCK, MPI_INT,
                                                            NO_STATUS));
}

static void writes_spare_their_neighbours_in_a_new_file(void)
{
    for (enum form form = 0; form < FORMS; form++) {
        MPI_File file = open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL);
        write_own_blocks(file, form);
        OK(MPI_File_close(&file));
        check_contents(expected, bytes_of(ints));
        delete_file(NAME);
    }
}

static void writes_spare_their_neighbours_in_pages_that_were_read(void)
{
    ints = 0;
    for (enum form form = 0; form < FORMS; form++) {
        MPI_File file = open_file(KEPT, MPI_INFO_NULL);
        check_read(file, ints);
        sync_barrier_sync(file);
        write_own_blocks(file, form);
        OK(MPI_File_close(&file));
        check_contents(expected, bytes_of(ints));
    }
    delete_file(NAME);
}

static void writes_spare_those_of_another_open(void)
{
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_SELF, NAME, KEPT, MPI_INFO_NULL, &file));
    write_own_blocks(file, AT);
    MPI_Barrier(WORLD);
    OK(MPI_File_close(&file));
    check_contents(expected, bytes_of(ints));
    delete_file(NAME);
}

static void a_file_that_another_rank_has_deleted_can_be_created_again(void)
{
    MPI_File file = open_file(KEPT, MPI_INFO_NULL);
    OK(MPI_File_close(&file));
    delete_file(NAME);
    if (rank == size - 1) {
        OK(MPI_File_open(MPI_COMM_SELF, NAME, KEPT, MPI_INFO_NULL, &file));
        check_size(file, 0);
        OK(MPI_File_close(&file));
    }
    MPI_Barrier(WORLD);
    delete_file(NAME);
}

static void a_sync_shows_new_and_changed_data(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_File reader = open_file(MPI_MODE_RDONLY, MPI_INFO_NULL);
    check_read(file, 0);
    check_read(reader, 0);
    for (int writer = 0; writer < size; writer++) {
        sync_barrier_sync(file);
        write_whole(file, writer);
        sync_barrier_sync(file);
        check_read(file, ints);
        OK(MPI_File_sync(reader));
        check_read(reader, ints);
    }
    OK(MPI_File_close(&reader));
    OK(MPI_File_close(&file));
}

static void sieved_and_aggregated_reads_see_new_data(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "collective_buffering", "true");
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL), reader = open_file(MPI_MODE_RDWR, info);
    MPI_Info_free(&info);
    interleave(reader, BLOCK, MPI_INT, "native");
    for (int round = 0; round < 4; round++) {
        write_whole(file, round % size);
        sync_barrier_sync(file);
        OK(MPI_File_sync(reader));
        OK((round < 2 ? MPI_File_read_at : MPI_File_read_at_all)(reader, 0, found, RECORDS * BLOCK,
                                                                 MPI_INT, NO_STATUS));
        for (int i = 0; i < RECORDS * BLOCK; i++)
            CHECK_EQ(found[i], expected[(i / BLOCK * size + rank) * BLOCK + i % BLOCK]);
        sync_barrier_sync(reader);
    }
    OK(MPI_File_close(&reader));
    OK(MPI_File_close(&file));
}

static void an_open_sees_what_was_closed(void)
{
    for (int writer = 0; writer < size; writer++) {
        MPI_File file = open_file(KEPT, MPI_INFO_NULL);
        write_whole(file, writer);
        OK(MPI_File_close(&file));
        file = open_file(MPI_MODE_RDONLY, MPI_INFO_NULL);
        check_read(file, ints);
        OK(MPI_File_close(&file));
    }
    delete_file(NAME);
}

static void atomic_mode_needs_no_sync_and_never_mixes(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    if (getenv("LOCKS_ARE_LOCAL")) {
        CHECK_ERROR(MPI_File_set_atomicity(file, 1), MPI_ERR_UNSUPPORTED_OPERATION,
                    "its locks do not reach every rank");
        OK(MPI_File_close(&file));
        return;
    }
    OK(MPI_File_set_atomicity(file, 1));
    for (int writer = 0; writer < size; writer++) {
        write_whole(file, writer);
        MPI_Barrier(WORLD);
        check_read(file, ints);
        MPI_Barrier(WORLD);
    }
    MPI_Datatype spaced;
    MPI_Type_vector(RECORDS, 1, BLOCK, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&spaced);
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < RECORDS; i++)
            found[i] = round * size + rank;
        OK(MPI_File_write_at(file, 0, found, RECORDS, MPI_INT, NO_STATUS));
        OK(MPI_File_read_at(file, 0, found, RECORDS, MPI_INT, NO_STATUS));
        for (int i = 0; i < RECORDS; i++)
            CHECK_EQ(found[i], found[0]);
    }
    OK(MPI_File_close(&file));
}

static void every_rank_sees_a_new_size(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_Offset position;
    check_size(file, 0);
    OK(MPI_File_set_size(file, 5000));
    check_size(file, 5000);
    OK(MPI_File_set_size(file, 10));
    OK(MPI_File_seek(file, 0, MPI_SEEK_END));
    OK(MPI_File_get_position(file, &position));
    CHECK_EQ(position, 10);

    /* To rank 0, this is the size that the file has already. */
    sync_barrier_sync(file);
    write_whole(file, size - 1);
    OK(MPI_File_set_size(file, 10));
    check_size(file, 10);
    check_contents(expected, 10);
    OK(MPI_File_close(&file));
}

static void preallocation_keeps_the_data(void)
{
    for (int amode = 0; amode < 2; amode++) {
        MPI_File file = open_file(amode ? KEPT : MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL);
        next_contents();
        memset(&expected[ints / 2], 0, bytes_of(ints - ints / 2));
        if (rank == size - 1)
            OK(MPI_File_write_at(file, 0, expected, ints / 2, MPI_INT, NO_STATUS));
        OK(MPI_File_preallocate(file, bytes_of(ints)));
        OK(MPI_File_preallocate(file, 10));
        check_size(file, bytes_of(ints));
        OK(MPI_File_close(&file));
        check_contents(expected, bytes_of(ints));
        delete_file(NAME);
    }
}

static void appending_starts_at_the_true_end(void)
{
    next_contents();
    for (int turn = 0; turn < 2 * size; turn++) {
        MPI_File file;
        if (turn % size == rank) {
            OK(MPI_File_open(MPI_COMM_SELF, NAME, KEPT | MPI_MODE_APPEND, MPI_INFO_NULL, &file));
            OK((turn < size ? MPI_File_write : MPI_File_write_shared)(
                file, expected + (ptrdiff_t)turn * BLOCK, BLOCK, MPI_INT, NO_STATUS));
            OK(MPI_File_close(&file));
        }
        MPI_Barrier(WORLD);
    }
    check_contents(expected, bytes_of(2 * size * BLOCK));
    delete_file(NAME);
}

static void check_absent(const char *name)
{
    MPI_File file;
    CHECK_ERROR(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE, name);
    MPI_Barrier(WORLD);
}

static void a_name_that_was_absent_is_found(void)
{
    MPI_File file;
    check_absent("new/absent");
    if (rank == 0)
        CHECK(mkdir("new", 0700) == 0);
    OK(MPI_File_open(WORLD, "new/absent", SCRATCH, MPI_INFO_NULL, &file));
    OK(MPI_File_close(&file));
    check_absent("new/absent");
    OK(MPI_File_open(WORLD, "new/absent", SCRATCH | MPI_MODE_EXCL, MPI_INFO_NULL, &file));
    OK(MPI_File_close(&file));

    check_absent("other");
    if (rank == size - 1) {
        OK(MPI_File_open(MPI_COMM_SELF, "other", KEPT, MPI_INFO_NULL, &file));
        OK(MPI_File_close(&file));
    }
    delete_file("other");
}

static void a_name_that_was_reused_gives_the_new_file(void)
{
    for (int round = 0; round < 2; round++) {
        MPI_File file = open_file(KEPT, MPI_INFO_NULL);
        write_own_blocks(file, AT);
        OK(MPI_File_close(&file));
        check_contents(expected, bytes_of(ints));
        if (rank == 0)
            CHECK(rename(NAME, "previous") == 0);
    }
    delete_file("previous");
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(writes_spare_their_neighbours_in_a_new_file),
        CASE(writes_spare_their_neighbours_in_pages_that_were_read),
        CASE(writes_spare_those_of_another_open),
        CASE(a_file_that_another_rank_has_deleted_can_be_created_again),
        CASE(a_sync_shows_new_and_changed_data),
        CASE(sieved_and_aggregated_reads_see_new_data),
        CASE(an_open_sees_what_was_closed),
        CASE(atomic_mode_needs_no_sync_and_never_mixes),
        CASE(every_rank_sees_a_new_size),
        CASE(preallocation_keeps_the_data),
        CASE(appending_starts_at_the_true_end),
        CASE(a_name_that_was_absent_is_found),
        CASE(a_name_that_was_reused_gives_the_new_file),
    };
    if (getenv("UNKNOWN_FILE_SYSTEM"))
        pretended_type = UNKNOWN_TYPE;
    return run_cases(argc, argv, cases, LENGTH(cases));
}
