/* Reading and writing files in every way. mixes.h says how they are checked. */
#include "tests/gpu/mixes.h"

/* clang-format off */
enum way {
    AT, AT_ALL, OWN, OWN_ALL, SHARED, ORDERED,
    I_AT, I_AT_ALL, I_OWN, I_OWN_ALL, I_SHARED,
    SPLIT_AT_ALL, SPLIT_OWN_ALL, SPLIT_ORDERED, WAYS
};

/* Defines read_in_way() or write_in_way(). */
#define DEFINE_ACCESS(verb)                                                                      \
    static void verb##_in_way(enum way way, MPI_Offset at, void *data, int n, MPI_Datatype type) \
    {                                                                                            \
        MPI_Request request = MPI_REQUEST_NULL;                                                  \
        MPI_Status status;                                                                       \
        before_access(way, at);                                                                  \
        switch (way) {                                                                           \
        case AT:        MPI_File_##verb##_at(file, at, data, n, type, &status); break;           \
        case AT_ALL:    MPI_File_##verb##_at_all(file, at, data, n, type, &status); break;       \
        case OWN:       MPI_File_##verb(file, data, n, type, &status); break;                    \
        case OWN_ALL:   MPI_File_##verb##_all(file, data, n, type, &status); break;              \
        case SHARED:    MPI_File_##verb##_shared(file, data, n, type, &status); break;           \
        case ORDERED:   MPI_File_##verb##_ordered(file, data, n, type, &status); break;          \
        case I_AT:      MPI_File_i##verb##_at(file, at, data, n, type, &request); break;         \
        case I_AT_ALL:  MPI_File_i##verb##_at_all(file, at, data, n, type, &request); break;     \
        case I_OWN:     MPI_File_i##verb(file, data, n, type, &request); break;                  \
        case I_OWN_ALL: MPI_File_i##verb##_all(file, data, n, type, &request); break;            \
        case I_SHARED:  MPI_File_i##verb##_shared(file, data, n, type, &request); break;         \
        case SPLIT_AT_ALL:                                                                       \
            MPI_File_##verb##_at_all_begin(file, at, data, n, type);                             \
            MPI_File_##verb##_at_all_end(file, data, &status);                                   \
            break;                                                                               \
        case SPLIT_OWN_ALL:                                                                      \
            MPI_File_##verb##_all_begin(file, data, n, type);                                    \
            MPI_File_##verb##_all_end(file, data, &status);                                      \
            break;                                                                               \
        default:                                                                                 \
            MPI_File_##verb##_ordered_begin(file, data, n, type);                                \
            MPI_File_##verb##_ordered_end(file, data, &status);                                  \
        }                                                                                        \
        if (request != MPI_REQUEST_NULL)                                                         \
            MPI_Wait(&request, &status);                                                         \
        note_status(&status, type);                                                              \
        for_each_buffer(look);                                                                   \
        after_access(way);                                                                       \
    }
/* clang-format on */

static MPI_File file = MPI_FILE_NULL;

/* With the shared pointer the ranks take turns, so that each gets its own part of the file. */
static void before_access(enum way way, MPI_Offset at)
{
    MPI_File_seek(file, at, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    if ((way == SHARED || way == I_SHARED) && rank > 0)
        MPI_Recv(NULL, 0, ITEM, left, 0, WORLD, MPI_STATUS_IGNORE);
}

static void after_access(enum way way)
{
    if ((way == SHARED || way == I_SHARED) && right > 0)
        MPI_Send(NULL, 0, ITEM, right, 0, WORLD);
}

DEFINE_ACCESS(read)
DEFINE_ACCESS(write)

static void open_file(void)
{
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, "gpu-test.data",
                  MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
}

/* The file is opened once for all trials, since closing it waits for the disk. */
static void empty_file(MPI_Datatype file_type, int first_item, const char *representation)
{
    if (file == MPI_FILE_NULL)
        open_file();
    MPI_Barrier(WORLD);
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, first_item * sizeof(item), ITEM, file_type, representation,
                      MPI_INFO_NULL);
}

SCENARIO(each_way_writes_and_reads, MEDIUM, WAYS)
{
    item *out = buffer(SOURCE, n), *seen = buffer(ON_HOST, n), *in = buffer(SINK, n);
    empty_file(ITEM, 0, "native");
    write_in_way(variant, rank * n, out, n, ITEM);
    MPI_File_read_at(file, rank * n, seen, n, ITEM, MPI_STATUS_IGNORE);
    read_in_way(variant, rank * n, in, n, ITEM);
}

SCENARIO(long_transfers_arrive_whole, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    empty_file(ITEM, 0, "native");
    write_in_way(AT_ALL, rank * n, out, n, ITEM);
    read_in_way(I_AT, rank * n, in, n, ITEM);
}

SCENARIO(the_end_of_the_file_leaves_the_rest_untouched, MEDIUM, 4)
{
    item *out = buffer(ON_HOST, n), *in = buffer(SINK, 2 * n + 1);
    empty_file(ITEM, 0, "native");
    write_in_way(AT, rank * n, out, n, ITEM);
    MPI_Barrier(WORLD);
    read_in_way((enum way[]){AT, AT_ALL, I_OWN, SPLIT_AT_ALL}[variant], rank * n, in,
                rank == size - 1 ? 2 * n + 1 : n, ITEM);
}

/* The ranks' rows interleave in the file, so a collective access passes them between ranks. */
SCENARIO(views_and_gaps_meet, MEDIUM, 4)
{
    enum { WIDTH = 50 };
    int rows = (n + WIDTH - 1) / WIDTH;
    item *out = buffer(SOURCE, rows * (WIDTH + 1)), *in = buffer(SINK, rows * (WIDTH + 1));
    MPI_Datatype row, in_memory, in_file;
    MPI_Type_contiguous(WIDTH, ITEM, &row);
    MPI_Type_create_resized(row, 0, (WIDTH + 1) * sizeof(item), &in_memory);
    MPI_Type_create_resized(row, 0, size * WIDTH * sizeof(item), &in_file);
    MPI_Type_commit(&in_memory);
    MPI_Type_commit(&in_file);
    empty_file(in_file, rank * WIDTH, variant / 2 ? "external32" : "native");
    write_in_way(AT_ALL, 0, out, rows, in_memory);
    read_in_way(variant % 2 ? I_AT_ALL : AT, 0, in, rows, in_memory);
    MPI_Type_free(&row);
    MPI_Type_free(&in_memory);
    MPI_Type_free(&in_file);
}

static void the_file_closes(void)
{
    CHECK_EQ(MPI_File_close(&file), MPI_SUCCESS);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_way_writes_and_reads),
        CASE(long_transfers_arrive_whole),
        CASE(the_end_of_the_file_leaves_the_rest_untouched),
        CASE(views_and_gaps_meet),
        CASE(the_file_closes),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
