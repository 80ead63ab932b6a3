/* Sizes, bounds, names and decoding, on cases worked out by hand.
 * ranks: 1 */
#include "check.h"

#include <complex.h>
#include <stdbool.h>
#include <wchar.h>

static void check_layout(MPI_Datatype type, MPI_Count bytes, MPI_Count lb, MPI_Count extent)
{
    MPI_Count found[3];
    MPI_Type_size_c(type, &found[0]);
    MPI_Type_get_extent_c(type, &found[1], &found[2]);
    CHECK_EQ(found[0], bytes);
    CHECK_EQ(found[1], lb);
    CHECK_EQ(found[2], extent);
}

static void check_name(MPI_Datatype type, const char *expected)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(type, name, &length);
    CHECK(strcmp(name, expected) == 0);
    CHECK_EQ(length, strlen(expected));
}

/* clang-format off */
#define BASIC(type, bytes) {type, #type, bytes, bytes}
#define PAIR(type, Value, Index) \
    {type, #type, sizeof(Value) + sizeof(Index), sizeof(struct {Value value; Index index;})}

static const struct named {
    MPI_Datatype type;
    const char *name;
    int size, extent;
} named[] = {
    BASIC(MPI_BYTE, 1), BASIC(MPI_PACKED, 1), BASIC(MPI_CHAR, 1), BASIC(MPI_SIGNED_CHAR, 1),
    BASIC(MPI_UNSIGNED_CHAR, 1), BASIC(MPI_WCHAR, sizeof(wchar_t)), BASIC(MPI_SHORT, 2),
    BASIC(MPI_UNSIGNED_SHORT, 2), BASIC(MPI_INT, 4), BASIC(MPI_UNSIGNED, 4),
    BASIC(MPI_LONG, sizeof(long)), BASIC(MPI_UNSIGNED_LONG, sizeof(long)),
    BASIC(MPI_LONG_LONG_INT, 8), BASIC(MPI_UNSIGNED_LONG_LONG, 8), BASIC(MPI_INT8_T, 1),
    BASIC(MPI_INT16_T, 2), BASIC(MPI_INT32_T, 4), BASIC(MPI_INT64_T, 8), BASIC(MPI_UINT8_T, 1),
    BASIC(MPI_UINT16_T, 2), BASIC(MPI_UINT32_T, 4), BASIC(MPI_UINT64_T, 8),
    BASIC(MPI_AINT, sizeof(MPI_Aint)), BASIC(MPI_COUNT, sizeof(MPI_Count)),
    BASIC(MPI_OFFSET, sizeof(MPI_Offset)), BASIC(MPI_FLOAT, 4), BASIC(MPI_DOUBLE, 8),
    BASIC(MPI_LONG_DOUBLE, sizeof(long double)), BASIC(MPI_C_BOOL, sizeof(bool)),
    BASIC(MPI_CXX_BOOL, 1), BASIC(MPI_C_COMPLEX, 8), BASIC(MPI_C_DOUBLE_COMPLEX, 16),
    BASIC(MPI_C_LONG_DOUBLE_COMPLEX, sizeof(long double complex)), BASIC(MPI_CXX_FLOAT_COMPLEX, 8),
    BASIC(MPI_CXX_DOUBLE_COMPLEX, 16), BASIC(MPI_CXX_LONG_DOUBLE_COMPLEX, 32),
    BASIC(MPI_CHARACTER, 1), BASIC(MPI_INTEGER, 4), BASIC(MPI_INTEGER1, 1), BASIC(MPI_INTEGER2, 2),
    BASIC(MPI_INTEGER4, 4), BASIC(MPI_INTEGER8, 8), BASIC(MPI_INTEGER16, 16), BASIC(MPI_LOGICAL, 4),
    BASIC(MPI_LOGICAL1, 1), BASIC(MPI_LOGICAL2, 2), BASIC(MPI_LOGICAL4, 4), BASIC(MPI_LOGICAL8, 8),
    BASIC(MPI_LOGICAL16, 16), BASIC(MPI_REAL, 4), BASIC(MPI_DOUBLE_PRECISION, 8),
    BASIC(MPI_REAL2, 2), BASIC(MPI_REAL4, 4), BASIC(MPI_REAL8, 8), BASIC(MPI_REAL16, 16),
    BASIC(MPIX_C_FLOAT16, 2),
    BASIC(MPI_COMPLEX, 8), BASIC(MPI_DOUBLE_COMPLEX, 16), BASIC(MPI_COMPLEX4, 4),
    BASIC(MPI_COMPLEX8, 8), BASIC(MPI_COMPLEX16, 16), BASIC(MPI_COMPLEX32, 32), BASIC(MPI_LB, 0),
    BASIC(MPI_UB, 0), PAIR(MPI_SHORT_INT, short, int), PAIR(MPI_2INT, int, int),
    PAIR(MPI_LONG_INT, long, int), PAIR(MPI_FLOAT_INT, float, int),
    PAIR(MPI_DOUBLE_INT, double, int), PAIR(MPI_LONG_DOUBLE_INT, long double, int),
    PAIR(MPI_2INTEGER, int, int), PAIR(MPI_2REAL, float, float),
    PAIR(MPI_2DOUBLE_PRECISION, double, double),
};
/* clang-format on */

static void named_types_have_their_sizes_and_names(void)
{
    for (const struct named *each = named; each < named + LENGTH(named); each++) {
        check_layout(each->type, each->size, 0, each->extent);
        check_name(each->type, each->name);
        int counts[3], combiner;
        MPI_Type_get_envelope(each->type, &counts[0], &counts[1], &counts[2], &combiner);
        CHECK_EQ(combiner, MPI_COMBINER_NAMED);
        CHECK_EQ(counts[0] | counts[1] | counts[2], 0);
    }
}

static void a_name_is_trimmed_and_not_inherited(void)
{
    MPI_Datatype type, copy;
    MPI_Type_contiguous(2, MPI_INT, &type);
    check_name(type, "");
    MPI_Type_set_name(type, " %s row  ");
    check_name(type, " %s row");
    MPI_Type_dup(type, &copy);
    check_name(copy, "");
    char name[2 * MPI_MAX_OBJECT_NAME] = {0};
    MPI_Type_set_name(type, memset(name, 'x', sizeof name - 1));
    name[MPI_MAX_OBJECT_NAME - 1] = 0;
    check_name(type, name);
    MPI_Type_free(&type);
    MPI_Type_free(&copy);
    CHECK(type == MPI_DATATYPE_NULL);
    check_name(type, "MPI_DATATYPE_NULL");
}

static void a_struct_is_padded_like_its_c_counterpart(void)
{
    struct particle {
        double mass;
        char sort;
    } particles[2] = {0};
    MPI_Aint base, offsets[2];
    MPI_Get_address(particles, &base);
    MPI_Get_address(&particles[0].mass, &offsets[0]);
    MPI_Address(&particles[0].sort, &offsets[1]);
    CHECK_EQ(MPI_Aint_add(base, 8), offsets[1]);
    for (int i = 0; i < 2; i++)
        offsets[i] = MPI_Aint_diff(offsets[i], base);
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR},
                           &type);
    check_layout(type, 9, 0, sizeof *particles);
    MPI_Type_free(&type);
}

/* The example in the standard's section on lower and upper bounds, in the calls of MPI-1. */
static void markers_stay_with_a_type_inside_others(void)
{
    MPI_Datatype marked, two, spread, listed;
    MPI_Type_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-3, 0, 6},
                    (MPI_Datatype[]){MPI_LB, MPI_INT, MPI_UB}, &marked);
    check_layout(marked, 4, -3, 9);
    MPI_Type_contiguous(2, marked, &two);
    MPI_Aint lb, ub, extent;
    MPI_Type_lb(two, &lb);
    MPI_Type_ub(two, &ub);
    MPI_Type_extent(two, &extent);
    CHECK(lb == -3 && ub == 15 && extent == 18);
    MPI_Type_hvector(2, 1, -20, marked, &spread);
    check_layout(spread, 8, -23, 29);
    MPI_Type_hindexed(2, (int[]){0, 2}, (MPI_Aint[]){-100, 10}, marked, &listed);
    check_layout(listed, 8, 7, 18);
    MPI_Type_free(&marked);
    MPI_Type_free(&two);
    MPI_Type_free(&spread);
    MPI_Type_free(&listed);
}

static void sizes_past_an_int_are_exact_in_the_wide_calls(void)
{
    const MPI_Count count = 3000000000;
    MPI_Datatype type;
    MPI_Type_vector_c(count, 1, -2, MPI_INT, &type);
    MPI_Type_commit(&type);
    check_layout(type, 4 * count, 8 - 8 * count, 8 * count - 4);
    MPI_Count wide, lb, extent;
    int narrow;
    MPI_Type_size(type, &narrow);
    MPI_Type_size_x(type, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == 4 * count);
    MPI_Pack_size(1, type, WORLD, &narrow);
    MPI_Pack_size_c(2, type, WORLD, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == 8 * count);
    int (*const extents[])(MPI_Datatype, MPI_Count *, MPI_Count *) = {
        MPI_Type_get_extent_x, MPI_Type_get_true_extent_x, MPI_Type_get_true_extent_c};
    for (int i = 0; i < LENGTH(extents); i++) {
        extents[i](type, &lb, &extent);
        CHECK(lb == 8 - 8 * count && extent == 8 * count - 4);
    }
    MPI_Status status;
    MPI_Status_set_elements_x(&status, type, 2 * count);
    MPI_Get_count(&status, type, &narrow);
    MPI_Get_elements_x(&status, type, &wide);
    CHECK(narrow == 2 && wide == 2 * count);
    MPI_Status_set_elements_c(&status, type, count + 1);
    MPI_Get_elements(&status, type, &narrow);
    MPI_Get_elements_c(&status, type, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == count + 1);
    MPI_Get_count_c(&status, type, &wide);
    CHECK_EQ(wide, MPI_UNDEFINED);
    MPI_Type_free(&type);
}

static void decoding_gives_types_that_outlive_their_handles(void)
{
    MPI_Datatype row, outer, decoded;
    MPI_Type_contiguous(5, MPI_INT, &row);
    MPI_Type_create_hvector(2, 3, 400, row, &outer);
    MPI_Type_free(&row);
    int ints[2], counts[3], combiner;
    MPI_Aint stride;
    MPI_Type_get_envelope(outer, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK(combiner == MPI_COMBINER_HVECTOR && counts[0] == 2 && counts[1] == 1 && counts[2] == 1);
    MPI_Type_get_contents(outer, 2, 1, 1, ints, &stride, &decoded);
    MPI_Type_free(&outer);
    CHECK(ints[0] == 2 && ints[1] == 3 && stride == 400);
    check_layout(decoded, 20, 0, 20);
    MPI_Type_free(&decoded);
}

static void large_constructors_decode_into_large_counts(void)
{
    MPI_Datatype type, old;
    MPI_Type_create_subarray_c(1, (MPI_Count[]){1LL << 40}, (MPI_Count[]){7}, (MPI_Count[]){9},
                               MPI_ORDER_FORTRAN, MPI_INT, &type);
    MPI_Count counts[4], large[3];
    int combiner, ints[2];
    MPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    CHECK(counts[0] == 2 && counts[1] == 0 && counts[2] == 3 && counts[3] == 1);
    MPI_Type_get_contents_c(type, 2, 0, 3, 1, ints, NULL, large, &old);
    CHECK(ints[0] == 1 && ints[1] == MPI_ORDER_FORTRAN && old == MPI_INT);
    CHECK(large[0] == 1LL << 40 && large[1] == 7 && large[2] == 9);
    MPI_Type_free(&type);
}

static void fortran_kinds_give_one_handle_that_remembers_its_arguments(void)
{
    MPI_Datatype type, again;
    int ints[2];
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    CHECK(type == again);
    check_layout(type, 8, 0, 8);
    MPI_Type_get_contents(type, 2, 0, 0, ints, NULL, NULL);
    CHECK(ints[0] == 7 && ints[1] == MPI_UNDEFINED);
    double sum = 1;
    MPI_Reduce_local((double[]){2}, &sum, 1, type, MPI_SUM);
    CHECK(sum == 3);
    MPI_Type_create_f90_complex(6, 37, &type);
    check_layout(type, 8, 0, 8);
    MPI_Type_create_f90_complex(6, 38, &type);
    check_layout(type, 16, 0, 16);
    MPI_Type_create_f90_integer(10, &type);
    check_layout(type, 8, 0, 8);
    MPI_Type_get_contents(type, 1, 0, 0, ints, NULL, NULL);
    CHECK_EQ(ints[0], 10);
}

static void types_are_found_by_size_and_by_value_and_index(void)
{
    MPI_Datatype type;
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 2, &type);
    CHECK(type == MPI_INTEGER2);
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    CHECK(type == MPI_REAL8);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 32, &type);
    CHECK(type == MPI_COMPLEX32);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
    CHECK(type == MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_BYTE, MPI_DOUBLE, &type);
    CHECK(type == MPI_DATATYPE_NULL);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(named_types_have_their_sizes_and_names),
        CASE(a_name_is_trimmed_and_not_inherited),
        CASE(a_struct_is_padded_like_its_c_counterpart),
        CASE(markers_stay_with_a_type_inside_others),
        CASE(sizes_past_an_int_are_exact_in_the_wide_calls),
        CASE(decoding_gives_types_that_outlive_their_handles),
        CASE(large_constructors_decode_into_large_counts),
        CASE(fortran_kinds_give_one_handle_that_remembers_its_arguments),
        CASE(types_are_found_by_size_and_by_value_and_index),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
