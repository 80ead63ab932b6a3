/* Packing, natively and in external32.
 * ranks: 1 */
#include "check.h"

#include <wchar.h>

static void packs_follow_one_another_and_may_start_from_the_bottom(void)
{
    int number = 7;
    double pair[2] = {1.5, 2.5}, found[2];
    MPI_Aint addresses[2];
    MPI_Get_address(&pair[1], &addresses[0]);
    MPI_Get_address(&pair[0], &addresses[1]);
    MPI_Datatype swapped;
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_DOUBLE, &swapped);
    MPI_Type_commit(&swapped);
    char packed[20];
    MPI_Count position = 0;
    MPI_Pack_c(&number, 1, MPI_INT, packed, sizeof packed, &position, WORLD);
    MPI_Pack_c(MPI_BOTTOM, 1, swapped, packed, sizeof packed, &position, WORLD);
    CHECK_EQ(position, sizeof packed);
    number = 0, position = 0;
    MPI_Unpack_c(packed, sizeof packed, &position, &number, 1, MPI_INT, WORLD);
    MPI_Unpack_c(packed, sizeof packed, &position, found, 2, MPI_DOUBLE, WORLD);
    CHECK(number == 7 && found[0] == 2.5 && found[1] == 1.5);
    MPI_Type_free(&swapped);
}

static void external32_has_the_bytes_that_the_standard_gives(void)
{
    const struct {
        MPI_Datatype type;
        const void *value;
        int significant, bytes; /* In memory, and in external32. */
        unsigned char external[16];
    } cases[] = {
        {MPI_SHORT, (short[]){0x0102}, 2, 2, {1, 2}},
        {MPI_INT, (int[]){-2}, 4, 4, {0xff, 0xff, 0xff, 0xfe}},
        {MPI_LONG, (long[]){-2}, 8, 4, {0xff, 0xff, 0xff, 0xfe}},
        {MPI_UNSIGNED_LONG, (unsigned long[]){0xfffffffe}, 8, 4, {0xff, 0xff, 0xff, 0xfe}},
        {MPI_LONG_LONG, (long long[]){0x0102030405060708}, 8, 8, {1, 2, 3, 4, 5, 6, 7, 8}},
        {MPI_WCHAR, (wchar_t[]){0xfb01}, 4, 2, {0xfb, 0x01}},
        {MPI_DOUBLE, (double[]){-1.5}, 8, 8, {0xbf, 0xf8}},
        {MPI_LONG_DOUBLE, (long double[]){-1.5L}, 10, 16, {0xbf, 0xff, 0x80}},
        {MPI_C_FLOAT_COMPLEX, (float[]){1, -2}, 8, 8, {0x3f, 0x80, 0, 0, 0xc0}},
        {MPI_LONG_INT, (int[]){3, 0, 4}, 12, 8, {0, 0, 0, 3, 0, 0, 0, 4}},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        unsigned char external[16], value[16];
        MPI_Aint bytes, position = 0;
        MPI_Pack_external_size("external32", 1, cases[i].type, &bytes);
        CHECK_EQ(bytes, cases[i].bytes);
        MPI_Pack_external("external32", cases[i].value, 1, cases[i].type, external, bytes,
                          &position);
        CHECK_EQ(position, bytes);
        CHECK(memcmp(external, cases[i].external, (size_t)bytes) == 0);
        position = 0;
        MPI_Unpack_external("external32", external, bytes, &position, value, 1, cases[i].type);
        CHECK(memcmp(value, cases[i].value, (size_t)cases[i].significant) == 0);
    }
}

static void external32_follows_a_derived_type_and_leaves_its_holes(void)
{
    struct {
        long value;
        int index, hole;
    } items[3] = {{1, 2, 0}, {3, 4, 0}, {-5, 6, 0}}, found[3] = {{0, 0, 9}, {7, 8, 9}, {0, 0, 9}};
    MPI_Datatype ends;
    MPI_Type_vector(2, 1, 2, MPI_LONG_INT, &ends);
    MPI_Type_commit(&ends);
    unsigned char external[17];
    MPI_Count bytes, position = 1;
    MPI_Pack_external_size_c("external32", 1, ends, &bytes);
    CHECK_EQ(bytes, 16);
    MPI_Pack_external_c("external32", items, 1, ends, external, sizeof external, &position);
    CHECK(position == 17 && external[4] == 1 && external[9] == 0xff && external[16] == 6);
    position = 1;
    MPI_Unpack_external_c("external32", external, sizeof external, &position, found, 1, ends);
    CHECK(found[0].value == 1 && found[1].value == 7 && found[2].value == -5);
    CHECK(found[2].index == 6 && found[2].hole == 9);
    MPI_Type_free(&ends);
}

static void an_empty_buffer_needs_no_type(void)
{
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, 0, 5, NULL, 0, MPI_DATATYPE_NULL, 0, MPI_ANY_TAG,
                 MPI_COMM_SELF, &status);
    CHECK_EQ(status.MPI_TAG, 5);
}

/* The type has 2^50 pieces. */
static void a_type_costs_what_its_description_does(void)
{
    MPI_Datatype type, doubled;
    MPI_Type_dup(MPI_CHAR, &type);
    for (int level = 0; level < 50; level++, type = doubled) {
        MPI_Aint lb, extent;
        MPI_Type_get_extent(type, &lb, &extent);
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, extent + 1},
                               (MPI_Datatype[]){type, type}, &doubled);
        MPI_Type_free(&type);
    }
    MPI_Type_commit(&type);
    char found[] = "........";
    MPI_Status status;
    MPI_Sendrecv("abcd", 4, MPI_CHAR, 0, 0, found, 1, type, 0, 0, MPI_COMM_SELF, &status);
    CHECK(strcmp(found, "a.b.c.d.") == 0);
    int elements;
    MPI_Get_elements(&status, type, &elements);
    CHECK_EQ(elements, 4);
    MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(packs_follow_one_another_and_may_start_from_the_bottom),
        CASE(external32_has_the_bytes_that_the_standard_gives),
        CASE(external32_follows_a_derived_type_and_leaves_its_holes),
        CASE(an_empty_buffer_needs_no_type),
        CASE(a_type_costs_what_its_description_does),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
