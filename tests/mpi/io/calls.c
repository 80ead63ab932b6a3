/* Every way to read and write, file pointers, and a file's size and hints.
 *
 * ranks: 1 3
 * rpi: usysv tcp
 */
#include "files.h"

#include <dirent.h>
#include <unistd.h>

enum { FORMS = 30, MOST_RANKS = 3 };

static MPI_File file;
static MPI_Request request;
static MPI_Status status;

/* Each form moves one int. The first ten name the place, the next ten follow the rank's pointer,
 * and the last ten the shared one. Those that are not collective take turns there. */
#define EACH_FORM(verb, form, at, value) \
    switch (form) {                      \
        FORMS_OF(verb, , 0, at, value)   \
        FORMS_OF(verb, _c, 5, at, value) \
    }

/* clang-format off */
#define FORMS_OF(verb, c, first, at, value)                                                       \
    case first + 0: OK(MPI_File_##verb##_at##c(file, at, value, 1, MPI_INT, &status)); break;     \
    case first + 1: OK(MPI_File_##verb##_at_all##c(file, at, value, 1, MPI_INT, &status)); break; \
    case first + 2: OK(MPI_File_i##verb##_at##c(file, at, value, 1, MPI_INT, &request)); break;   \
    case first + 3: OK(MPI_File_i##verb##_at_all##c(file, at, value, 1, MPI_INT, &request)); break; \
    case first + 4: OK(MPI_File_##verb##_at_all_begin##c(file, at, value, 1, MPI_INT));           \
                    OK(MPI_File_##verb##_at_all_end(file, value, &status)); break;                \
    case first + 10: OK(MPI_File_##verb##c(file, value, 1, MPI_INT, &status)); break;             \
    case first + 11: OK(MPI_File_##verb##_all##c(file, value, 1, MPI_INT, &status)); break;       \
    case first + 12: OK(MPI_File_i##verb##c(file, value, 1, MPI_INT, &request)); break;           \
    case first + 13: OK(MPI_File_i##verb##_all##c(file, value, 1, MPI_INT, &request)); break;     \
    case first + 14: OK(MPI_File_##verb##_all_begin##c(file, value, 1, MPI_INT));                 \
                     OK(MPI_File_##verb##_all_end(file, value, &status)); break;                  \
    case first + 20: IN_TURN(MPI_File_##verb##_shared##c(file, value, 1, MPI_INT, &status)); break; \
    case first + 21: IN_TURN(MPI_File_i##verb##_shared##c(file, value, 1, MPI_INT, &request)); break; \
    case first + 22:                                                                              \
    case first + 23: OK(MPI_File_##verb##_ordered##c(file, value, 1, MPI_INT, &status)); break;   \
    case first + 24: OK(MPI_File_##verb##_ordered_begin##c(file, value, 1, MPI_INT));             \
                     OK(MPI_File_##verb##_ordered_end(file, value, &status)); break;
/* clang-format on */

#define IN_TURN(call)                                           \
    for (int turn = 0; turn < size; turn++, MPI_Barrier(WORLD)) \
        if (turn == rank)                                       \
    OK(call)

static void run_forms(int writing)
{
    interleave(file, 1, MPI_INT, "native");
    OK(MPI_File_seek(file, 10, MPI_SEEK_SET));
    for (int form = 0; form < FORMS; form++) {
        if (form == 20) {
            OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
            OK(MPI_File_seek_shared(file, (MPI_Offset)20 * size, MPI_SEEK_SET));
        }
        int value = writing ? form * size + rank : -1;
        request = MPI_REQUEST_NULL;
        if (writing)
            EACH_FORM(write, form, form, &value)
        else
            EACH_FORM(read, form, form, &value)
        if (request != MPI_REQUEST_NULL)
            OK(MPI_Wait(&request, &status));
        CHECK_EQ(count_of(&status, MPI_INT), 1);
        CHECK_EQ(value, form * size + rank);
    }
}

static void every_form_finds_its_place(void)
{
    int expected[FORMS * MOST_RANKS];
    for (int i = 0; i < FORMS * size; i++)
        expected[i] = i;
    file = open_file(SCRATCH, MPI_INFO_NULL);
    run_forms(1);
    OK(MPI_File_sync(file));
    check_contents(expected, (size_t)(FORMS * size) * sizeof(int));
    run_forms(0);
    OK(MPI_File_close(&file));
    CHECK(file == MPI_FILE_NULL);
}

static MPI_Offset position(int (*get)(MPI_File, MPI_Offset *))
{
    MPI_Offset offset;
    OK(get(file, &offset));
    return offset;
}

static void pointers_count_etypes_of_the_view(void)
{
    int values[8];
    MPI_Offset byte;
    file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_set_size(file, (MPI_Offset)sizeof(int) * (6 * size + 1)));
    interleave(file, 2, MPI_INT, "native");
    OK(MPI_File_seek(file, -2, MPI_SEEK_END));
    CHECK_EQ(position(MPI_File_get_position), rank == 0 ? 5 : 4);
    OK(MPI_File_read(file, values, 8, MPI_INT, &status));
    CHECK_EQ(count_of(&status, MPI_INT), 2);
    OK(MPI_File_seek(file, -1, MPI_SEEK_CUR));
    CHECK_EQ(position(MPI_File_get_position), rank == 0 ? 6 : 5);
    OK(MPI_File_get_byte_offset(file, 3, &byte));
    CHECK_EQ(byte, (2 * size + 2 * rank + 1) * sizeof(int));

    MPI_Datatype etype, filetype;
    char datarep[MPI_MAX_DATAREP_STRING];
    int bytes;
    OK(MPI_File_get_view(file, &byte, &etype, &filetype, datarep));
    MPI_Type_size(filetype, &bytes);
    CHECK(byte == 0 && etype == MPI_INT && bytes == 8 && strcmp(datarep, "native") == 0);
    MPI_Type_free(&filetype);
    OK(MPI_File_close(&file));
}

static int entries_here(void)
{
    int count = 0;
    DIR *directory = opendir(".");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void racing_shared_writes_lose_nothing_and_leave_nothing(void)
{
    enum { EACH = 200 };
    int seen[MOST_RANKS] = {0}, value, before = entries_here();
    MPI_Barrier(WORLD);
    file = open_file(SCRATCH, MPI_INFO_NULL);
    for (int i = 0; i < EACH; i++)
        OK(MPI_File_write_shared(file, &(int){i * size + rank}, 1, MPI_INT, &status));
    OK(MPI_File_seek_shared(file, -4, MPI_SEEK_END));
    CHECK_EQ(position(MPI_File_get_position_shared), (EACH * size - 1) * sizeof(int));
    for (int i = 0; i < EACH * size; i++) {
        OK(MPI_File_read(file, &value, 1, MPI_INT, &status));
        CHECK_EQ(value / size, seen[value % size]++);
    }
    CHECK_EQ(entries_here(), before + 1);
    OK(MPI_File_close(&file));
    CHECK_EQ(entries_here(), before);
}

static void appending_and_sequential_files_go_on_from_the_end(void)
{
    file = open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL);
    OK(MPI_File_write_at_all(file, 0, "ab", 2, MPI_CHAR, &status));
    OK(MPI_File_close(&file));
    OK(MPI_File_open(WORLD, "ufs:" NAME, MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL,
                     MPI_INFO_NULL, &file));
    CHECK_ERROR(MPI_File_write(file, "x", 1, MPI_CHAR, &status), MPI_ERR_UNSUPPORTED_OPERATION,
                "MPI_MODE_SEQUENTIAL");
    OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native",
                         MPI_INFO_NULL));
    OK(MPI_File_write_ordered(file, &"cde"[rank], 1, MPI_CHAR, &status));
    OK(MPI_File_close(&file));
    check_contents("abcde", 2 + (size_t)size);
    if (rank == 0)
        OK(MPI_File_delete(NAME, MPI_INFO_NULL));
}

static void check_hint(const char *key, const char *expected)
{
    char value[64];
    int found;
    MPI_Info info;
    OK(MPI_File_get_info(file, &info));
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    CHECK(found && strcmp(value, expected) == 0);
    MPI_Info_free(&info);
}

static void permissions_that_are_no_mode_are_ignored(void)
{
    const char *const values[] = {"-1", "7777777777777777777777777", "rwx"};
    mode_t mask = umask(022);
    MPI_Info info;
    MPI_Info_create(&info);
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        struct stat facts;
        MPI_Info_set(info, "file_perm", values[i]);
        file = open_file(SCRATCH, info);
        CHECK(stat(NAME, &facts) == 0 && (facts.st_mode & 07777) == 0644);
        OK(MPI_File_close(&file));
    }
    MPI_Info_free(&info);
    umask(mask);
}

static void a_file_tells_its_size_mode_group_and_hints(void)
{
    MPI_Info info;
    MPI_Group group;
    MPI_Offset far = (MPI_Offset)5 << 30;
    struct stat facts;
    int number;
    MPI_Info_create(&info);
    MPI_Info_set(info, "file_perm", " 0600 ");
    MPI_Info_set(info, "cb_nodes", "many");
    file = open_file(SCRATCH, info);
    CHECK(stat(NAME, &facts) == 0 && (facts.st_mode & 0777) == 0600);
    MPI_Info_set(info, "cb_nodes", " 1 ");
    MPI_Info_set(info, "collective_buffering", " true ");
    OK(MPI_File_set_info(file, info));
    MPI_Info_free(&info);
    check_hint("cb_nodes", "1");
    check_hint("filename", NAME);
    check_hint("lam_fcoll", "auto");
    MPI_File_get_amode(file, &number);
    CHECK_EQ(number, SCRATCH);
    MPI_File_get_group(file, &group);
    MPI_Group_size(group, &number);
    MPI_Group_free(&group);
    CHECK(number == size && MPI_File_fromint(MPI_File_toint(file)) == file);

    OK(MPI_File_preallocate(file, 1000));
    OK(MPI_File_preallocate(file, 10));
    CHECK_EQ(position(MPI_File_get_size), 1000);
    MPI_Barrier(WORLD);
    OK(MPI_File_write_at_all(file, far + (MPI_Offset)4 * rank, &rank, 1, MPI_INT, &status));
    CHECK_EQ(position(MPI_File_get_size), far + (MPI_Offset)4 * size);
    OK(MPI_File_read_at(file, far + (MPI_Offset)4 * (size - 1), &number, 1, MPI_INT, &status));
    CHECK_EQ(number, size - 1);
    CHECK(chdir("/") == 0);
    OK(MPI_File_close(&file));
}

static int count_threads(void)
{
    struct stat tasks;
    CHECK(stat("/proc/self/task", &tasks) == 0);
    return (int)tasks.st_nlink - 2;
}

/* This comes first, since a thread stays once it is there. */
static void only_rank_0_gets_a_thread_for_the_shared_pointer(void)
{
    MPI_Barrier(WORLD);
    int before = count_threads();
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    CHECK_EQ(count_threads(), before + (rank == 0 && size > 1));
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(only_rank_0_gets_a_thread_for_the_shared_pointer),
        CASE(every_form_finds_its_place),
        CASE(pointers_count_etypes_of_the_view),
        CASE(racing_shared_writes_lose_nothing_and_leave_nothing),
        CASE(appending_and_sequential_files_go_on_from_the_end),
        CASE(permissions_that_are_no_mode_are_ignored),
        CASE(a_file_tells_its_size_mode_group_and_hints),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
