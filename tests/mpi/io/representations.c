/* external32, and representations that the program registers. */
#include "files.h"

#include <stddef.h>

static void external32_is_big_endian_with_the_standards_sizes(void)
{
    long values[] = {rank + 1, -rank - 2, 0x01020300 + rank}, found[4] = {0, 0, 0, 77};
    MPI_Datatype four;
    MPI_Status status;
    MPI_Aint extent;
    MPI_Count large;
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    interleave(file, 1, MPI_LONG, "external32");
    OK(MPI_File_write_all(file, values, 3, MPI_LONG, &status));
    CHECK_EQ(count_of(&status, MPI_LONG), 3);
    check_contents("\0\0\0\1\0\0\0\2\xff\xff\xff\xfe\xff\xff\xff\xfd\1\2\3\0\1\2\3\1", 24);

    MPI_Type_contiguous(4, MPI_LONG, &four);
    MPI_Type_commit(&four);
    MPI_File_get_type_extent(file, MPI_LONG, &extent);
    MPI_File_get_type_extent_c(file, four, &large);
    CHECK(extent == 4 && large == 16);
    OK(MPI_File_read_at_all(file, 0, found, 1, four, &status));
    CHECK_EQ(count_of(&status, MPI_LONG), 3);
    CHECK(memcmp(found, values, sizeof values) == 0 && found[3] == 77);
    MPI_Type_free(&four);

    values[0] = 1L << 40;
    CHECK_ERROR(MPI_File_write(file, values, 1, MPI_LONG, &status), MPI_ERR_CONVERSION, "not fit");
    OK(MPI_File_close(&file));
}

static void predefined_names_may_be_in_capitals(void)
{
    MPI_Aint extent;
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "NATIVE", MPI_INFO_NULL));
    MPI_File_get_type_extent(file, MPI_LONG, &extent);
    CHECK_EQ(extent, sizeof(long));
    OK(MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "EXTERNAL32", MPI_INFO_NULL));
    MPI_File_get_type_extent(file, MPI_LONG, &extent);
    CHECK_EQ(extent, 4);
    OK(MPI_File_close(&file));
    MPI_Pack_external_size("EXTERNAL32", 2, MPI_LONG, &extent);
    CHECK_EQ(extent, 8);
}

static void a_cut_item_of_mixed_types_gives_its_whole_elements(void)
{
    struct mixed {
        short tag;
        long values[2];
    } items[] = {{1, {2, 3}}, {4, {5, 6}}};
    static const int element_ends[] = {2, 6, 10, 12, 16, 20};
    MPI_Datatype mixed;
    MPI_Status status;
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, offsetof(struct mixed, values)},
                           (MPI_Datatype[]){MPI_SHORT, MPI_LONG}, &mixed);
    MPI_Type_commit(&mixed);
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 0, items, rank == 0 ? 2 : 0, mixed, &status));
    for (int bytes = 20; bytes >= 0; bytes--) {
        struct mixed found[2] = {{0}};
        int elements;
        OK(MPI_File_set_size(file, bytes));
        OK(MPI_File_read_at(file, 0, found, 2, mixed, &status));
        MPI_Get_elements(&status, mixed, &elements);
        for (int i = 0; i < LENGTH(element_ends); i++) {
            const struct mixed *item = &found[i / 3];
            CHECK_EQ(i < elements, element_ends[i] <= bytes);
            CHECK_EQ(i % 3 ? item->values[i % 3 - 1] : item->tag, i < elements ? i + 1 : 0);
        }
    }
    MPI_Type_free(&mixed);
    OK(MPI_File_close(&file));
}

static void byte_displacements_are_not_scaled(void)
{
    MPI_Datatype portable, in_bytes;
    MPI_Aint extent;
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    MPI_Type_vector(2, 1, 3, MPI_LONG, &portable);
    MPI_Type_create_hvector(2, 1, 24, MPI_LONG, &in_bytes);
    MPI_File_get_type_extent(file, portable, &extent);
    CHECK_EQ(extent, 16);
    MPI_File_get_type_extent(file, in_bytes, &extent);
    CHECK_EQ(extent, 28);
    MPI_Type_free(&portable);
    MPI_Type_free(&in_bytes);
    OK(MPI_File_close(&file));
}

/* This representation keeps an int as one decimal digit. */
static int digit_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    *extent = 1;
    return type == MPI_INT && state == &rank ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int to_digits_c(void *memory, MPI_Datatype type, MPI_Count count, void *digits,
                       MPI_Offset first, void *state)
{
    for (MPI_Count i = 0; i < count; i++) {
        int value = ((int *)memory)[first + i];
        if (value > 9 || type != MPI_INT || state != &rank)
            return MPI_ERR_OTHER;
        ((char *)digits)[i] = (char)('0' + value);
    }
    return MPI_SUCCESS;
}

static int to_digits(void *memory, MPI_Datatype type, int count, void *digits, MPI_Offset first,
                     void *state)
{
    return to_digits_c(memory, type, count, digits, first, state);
}

static int from_digits(void *memory, MPI_Datatype type, int count, void *digits, MPI_Offset first,
                       void *state)
{
    for (int i = 0; i < count; i++)
        ((int *)memory)[first + i] = ((char *)digits)[i] - '0';
    return type == MPI_INT && state == &rank ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static void a_registered_representation_converts_both_ways(void)
{
    int values[] = {rank, 5 + rank}, found[2];
    MPI_Request request;
    OK(MPI_Register_datarep("digits", from_digits, to_digits, digit_extent, &rank));
    OK(MPI_Register_datarep_c("one way", MPI_CONVERSION_FN_NULL_C, to_digits_c, digit_extent,
                              &rank));
    CHECK_ERROR(MPI_Register_datarep("native", from_digits, to_digits, digit_extent, NULL),
                MPI_ERR_DUP_DATAREP, "exists already");
    MPI_File file = open_file(SCRATCH, MPI_INFO_NULL);
    interleave(file, 1, MPI_INT, "digits");
    OK(MPI_File_write_all(file, values, 2, MPI_INT, MPI_STATUS_IGNORE));
    check_contents("0156", 4);
    OK(MPI_File_iread_at(file, 0, found, 2, MPI_INT, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(memcmp(found, values, sizeof found) == 0);
    CHECK_ERROR(MPI_File_write(file, &(int){12}, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION,
                "\"digits\" returned");

    interleave(file, 1, MPI_INT, "one way");
    OK(MPI_File_write_all(file, &values[1], 1, MPI_INT, MPI_STATUS_IGNORE));
    check_contents("5656", 4);
    CHECK_ERROR(MPI_File_read(file, found, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION,
                "has no function");
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(external32_is_big_endian_with_the_standards_sizes),
        CASE(predefined_names_may_be_in_capitals),
        CASE(a_cut_item_of_mixed_types_gives_its_whole_elements),
        CASE(byte_displacements_are_not_scaled),
        CASE(a_registered_representation_converts_both_ways),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
