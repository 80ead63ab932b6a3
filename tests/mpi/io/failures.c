/* Errors of files, and what nonblocking and atomic accesses promise.
 *
 * ranks: 3
 * ssi: fcoll=individual | fcoll=two_phase
 */
#include "files.h"
#include "unreliable.h"

#include <malloc.h>

enum { INTS = 50000 };

static int data[INTS];

static void opening_names_the_file_and_the_cause(void)
{
    MPI_File file;
    CHECK_ERROR(MPI_File_open(WORLD, "nowhere/x", SCRATCH, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE, "cannot open nowhere/x: No such file");
    CHECK(file == MPI_FILE_NULL);
    CHECK_ERROR(MPI_File_open(WORLD, ".", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_BAD_FILE,
                "Is a directory");
    CHECK_ERROR(MPI_File_open(WORLD, NAME, MPI_MODE_RDONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file),
                MPI_ERR_AMODE, "joins MPI_MODE_RDONLY");
    CHECK_ERROR(MPI_File_open(WORLD, NAME, rank ? SCRATCH : MPI_MODE_RDWR, MPI_INFO_NULL, &file),
                MPI_ERR_NOT_SAME, "amode must be the same");
    CHECK_ERROR(MPI_File_delete("absent", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "delete absent");
    CHECK_ERROR(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE, "fh is MPI_FILE_NULL");

    MPI_File first = open_file(SCRATCH | MPI_MODE_EXCL, MPI_INFO_NULL);
    CHECK_ERROR(MPI_File_open(WORLD, NAME, SCRATCH | MPI_MODE_EXCL, MPI_INFO_NULL, &file),
                MPI_ERR_FILE_EXISTS, NAME);
    CHECK_ERROR(
        MPI_File_open(WORLD, rank == 2 ? "absent" : NAME, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
        MPI_ERR_NO_SUCH_FILE, "cannot open");
    OK(MPI_File_close(&first));
    CHECK(access(NAME, F_OK) < 0);
}

static void misuse_is_refused(void)
{
    MPI_File file =
        open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL);
    MPI_File reader = open_file(MPI_MODE_RDONLY, MPI_INFO_NULL);
    MPI_Status *none = MPI_STATUS_IGNORE;
    CHECK_ERROR(MPI_File_read(file, data, 1, MPI_INT, none), MPI_ERR_ACCESS, "MPI_MODE_WRONLY");
    CHECK_ERROR(MPI_File_write(reader, data, 1, MPI_INT, none), MPI_ERR_READ_ONLY, NAME);
    CHECK_ERROR(MPI_File_write_at(file, -1, data, 1, MPI_INT, none), MPI_ERR_ARG, "offset is -1");
    CHECK_ERROR(MPI_File_write_at(file, INT64_MAX, data, 1, MPI_INT, none), MPI_ERR_ARG, "beyond");
    CHECK_ERROR(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG, "outside the view");
    CHECK_ERROR(MPI_File_seek(file, 0, 7), MPI_ERR_ARG, "whence is 7");
    CHECK_ERROR(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "is 0 and 2");
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "odd", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP, "\"odd\"");
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL),
                MPI_ERR_TYPE, "no whole number of etypes");
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_ERROR(MPI_File_write(file, data, 3, MPI_BYTE, none), MPI_ERR_TYPE, "has 3 bytes");
    CHECK_ERROR(MPI_File_write_all_end(file, data, none), MPI_ERR_IO, "no such split collective");
    OK(MPI_File_close(&reader));
    OK(MPI_File_close(&file));
}

static int uses_aggregators(MPI_File file)
{
    char module[32];
    int found;
    MPI_Info info;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, "lam_fcoll", &(int){sizeof module}, module, &found);
    MPI_Info_free(&info);
    CHECK(found && strcmp(module, getenv("LAM_MPI_SSI_fcoll")) == 0);
    return strcmp(module, "two_phase") == 0;
}

static void an_aggregators_failure_reaches_every_rank(void)
{
    static const int causes[] = {ENOSPC, EDQUOT, EIO};
    static const int classes[] = {MPI_ERR_NO_SPACE, MPI_ERR_QUOTA, MPI_ERR_IO};
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    int affected = rank == 0 || uses_aggregators(file);
    interleave(file, 100, MPI_INT, "native");
    for (int i = 0; i < LENGTH(causes); i++) {
        MPI_Request request;
        int class = affected ? classes[i] : MPI_SUCCESS;
        fails_with = rank == 0 ? causes[i] : 0;
        CHECK_ERROR(MPI_File_write_at_all(file, 0, data, INTS, MPI_INT, MPI_STATUS_IGNORE), class,
                    affected ? "cannot write to " NAME : "");
        OK(MPI_File_iread_at_all(file, 0, data, INTS, MPI_INT, &request));
        CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), class,
                    affected ? "cannot read from " NAME : "");
    }
    fails_with = 0;
    OK(MPI_File_close(&file));
}

static void a_refused_view_leaves_the_shared_pointer_alone(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "odd", MPI_INFO_NULL),
                MPI_ERR_UNSUPPORTED_DATAREP, "\"odd\"");
    OK(MPI_File_write_ordered(file, &(int){10 + rank}, 1, MPI_INT, MPI_STATUS_IGNORE));
    check_contents((int[]){0, 1, 2, 10, 11, 12}, 6 * sizeof(int));
    OK(MPI_File_close(&file));
}

static void a_refused_rank_does_not_hold_up_the_others(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_Status *none = MPI_STATUS_IGNORE;
    int bytes = rank == 0 ? 3 : (int)sizeof rank;
    int class = rank == 0 ? MPI_ERR_TYPE : MPI_SUCCESS;
    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_ERROR(MPI_File_write_ordered(file, &rank, bytes, MPI_BYTE, none), class, "");
    CHECK_ERROR(MPI_File_write_at_all(file, 1 + rank, &rank, bytes, MPI_BYTE, none), class, "");
    CHECK_ERROR(MPI_File_write_at_all_begin(file, 3 + rank, &rank, bytes, MPI_BYTE), class, "");
    if (rank != 0)
        OK(MPI_File_write_at_all_end(file, &rank, none));
    check_contents((int[]){1, 2, 1, 2, 1, 2}, 6 * sizeof(int));
    OK(MPI_File_close(&file));
}

static void a_full_disk_is_reported(void)
{
    MPI_File file;
    OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
    interleave(file, 100, MPI_INT, "native");
    CHECK_ERROR(MPI_File_write_all(file, data, INTS, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE,
                "/dev/full: No space left");
    OK(MPI_File_close(&file));
}

static MPI_File blamed;
static int raised;

static void note_error(MPI_File *file, int *code, ...)
{
    blamed = *file;
    raised = *code;
    *code = MPI_SUCCESS;
}

static void errors_go_to_the_files_handler(void)
{
    MPI_Errhandler handler, found;
    MPI_Request request;
    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    OK(MPI_File_delete("absent", MPI_INFO_NULL));
    CHECK(blamed == MPI_FILE_NULL && raised == MPI_ERR_NO_SUCH_FILE);
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_File_get_errhandler(file, &found);
    CHECK(found == handler);
    MPI_Errhandler_free(&found);
    MPI_Errhandler_free(&handler);
    MPI_File_call_errhandler(file, MPI_ERR_IO);
    CHECK(blamed == file && raised == MPI_ERR_IO);
    blamed = MPI_FILE_NULL;
    fails_with = EDQUOT;
    MPI_File_iwrite(file, data, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    fails_with = 0;
    CHECK(blamed == file && raised == MPI_ERR_QUOTA);
    OK(MPI_File_close(&file));
}

static void a_failure_that_nobody_waited_for_reaches_the_sync_or_the_close(void)
{
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL), handle = file;
    fails_with = rank == 1 ? ENOSPC : 0;
    OK(MPI_File_iwrite(file, data, 1, MPI_INT, &request));
    OK(MPI_Request_free(&request));
    CHECK_ERROR(MPI_File_sync(file), MPI_ERR_NO_SPACE, NAME);
    OK(MPI_File_sync(file));

    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    fails_with = EDQUOT;
    raised = MPI_SUCCESS;
    OK(MPI_File_write_at_all_begin(file, rank, data, 1, MPI_BYTE));
    OK(MPI_File_close(&file));
    fails_with = 0;
    CHECK(blamed == handle && raised == MPI_ERR_QUOTA);

    /* The next error is no longer the file's. */
    raised = MPI_SUCCESS;
    expect_errors();
    CHECK_ERROR(MPI_Send(data, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK, "");
    CHECK_EQ(raised, MPI_SUCCESS);
}

static void nonblocking_calls_return_while_the_disk_is_busy(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_Request requests[3];
    int done;
    interleave(file, 100, MPI_INT, "native");
    stalls = 1;
    OK(MPI_File_iwrite_all(file, data, INTS, MPI_INT, &requests[0]));
    OK(MPI_File_iwrite_all(file, data, INTS, MPI_INT, &requests[1]));
    OK(MPI_File_iwrite(file, data, INTS, MPI_INT, &requests[2]));
    MPI_Barrier(WORLD);
    MPI_Testany(3, requests, &(int){0}, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(WORLD);
    stalls = 0;
    OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));

    /* A write that needs no other rank reaches the file with no further call. */
    struct stat status;
    MPI_Barrier(WORLD);
    OK(MPI_File_iwrite(file, data, rank == size - 1 ? 100 : 0, MPI_INT, &requests[0]));
    do
        CHECK(stat(NAME, &status) == 0);
    while (status.st_size < (off_t)((3 * INTS + 100) * sizeof(int)) * size);
    OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void memory_stays_within_the_buffer_size(void)
{
    enum { BUFFER = 1 << 20, PIECES = 400000 };
    static char bytes[8 * PIECES];
    MPI_Info info;
    MPI_Request request;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "1048576");
    MPI_File file = open_file(SCRATCH, info);
    MPI_Info_free(&info);
    interleave(file, 8, MPI_BYTE, "native");
    size_t before = heap_bytes();
    OK(MPI_File_iwrite_all(file, bytes, uses_aggregators(file) ? sizeof bytes : 800, MPI_BYTE,
                           &request));
    for (int done = 0; !done;) {
        CHECK(heap_bytes() < before + (size_t)2 * BUFFER);
        OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    }
    OK(MPI_File_close(&file));
}

static void atomic_accesses_never_mix(void)
{
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    MPI_Datatype spaced;
    int atomic;
    MPI_Type_vector(200, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
    MPI_Type_free(&spaced);
    OK(MPI_File_set_atomicity(file, 1));
    MPI_File_get_atomicity(file, &atomic);
    CHECK(atomic);
    for (int round = 0; round < 50; round++) {
        for (int i = 0; i < 200; i++)
            data[i] = round * size + rank;
        OK(round % 5 ? MPI_File_write_at(file, 0, data, 200, MPI_INT, MPI_STATUS_IGNORE)
                     : MPI_File_write_at_all(file, 0, data, 200, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(file, 0, data, 200, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < 200; i++)
            CHECK_EQ(data[i], data[0]);
    }
    CHECK(locks_taken > 0);
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(opening_names_the_file_and_the_cause),
        CASE(misuse_is_refused),
        CASE(an_aggregators_failure_reaches_every_rank),
        CASE(a_refused_view_leaves_the_shared_pointer_alone),
        CASE(a_refused_rank_does_not_hold_up_the_others),
        CASE(a_full_disk_is_reported),
        CASE(errors_go_to_the_files_handler),
        CASE(a_failure_that_nobody_waited_for_reaches_the_sync_or_the_close),
        CASE(nonblocking_calls_return_while_the_disk_is_busy),
        CASE(memory_stays_within_the_buffer_size),
        CASE(atomic_accesses_never_mix),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
