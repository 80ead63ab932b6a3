/* Every predefined operation on every type, against arithmetic on one element at a time.
 * ranks: 1 */
#include "check.h"
#include "libmpi/datatype/forms.h"

#include <complex.h>
#include <stdbool.h>

/* Any value of the tests fits in this. */
typedef long double complex number;

#define ACCESSORS(name, Type)                            \
    static number load_##name(const char *at)            \
    {                                                    \
        Type value;                                      \
        memcpy(&value, at, sizeof value);                \
        return (long double)value;                       \
    }                                                    \
    static void store_##name(char *at, long double from) \
    {                                                    \
        Type value = (Type)(int64_t)from;                \
        memcpy(at, &value, sizeof value);                \
    }                                                    \
    static const struct form name = {load_##name, store_##name, sizeof(Type)}

struct form {
    number (*load)(const char *at);
    void (*store)(char *at, long double from);
    int bytes;
};

ACCESSORS(i8, int8_t);
ACCESSORS(i16, int16_t);
ACCESSORS(i32, int32_t);
ACCESSORS(i64, int64_t);
ACCESSORS(i128, lam_int128);
ACCESSORS(u8, uint8_t);
ACCESSORS(u16, uint16_t);
ACCESSORS(u32, uint32_t);
ACCESSORS(u64, uint64_t);
ACCESSORS(character, char);
ACCESSORS(f32, float);
ACCESSORS(f64, double);
ACCESSORS(extended, long double);
ACCESSORS(f128, lam_quad);
#if LAM_HAVE_HALF
ACCESSORS(f16, lam_half);
#endif

enum { INTEGER = 1, REAL = 2, COMPLEX = 4, LOGICAL = 8, PAIR = 16 };

/* clang-format off */
static const struct type {
    MPI_Datatype handle;
    int group;
    const struct form *form, *second; /* The second is an imaginary part or an index. */
} types[] = {
    {MPI_CHAR, INTEGER, &character, 0}, {MPI_CHARACTER, INTEGER, &u8, 0},
    {MPI_SIGNED_CHAR, INTEGER, &i8, 0}, {MPI_UNSIGNED_CHAR, INTEGER, &u8, 0},
    {MPI_SHORT, INTEGER, &i16, 0}, {MPI_UNSIGNED_SHORT, INTEGER, &u16, 0},
    {MPI_INT, INTEGER, &i32, 0}, {MPI_UNSIGNED, INTEGER, &u32, 0},
    {MPI_LONG, INTEGER, &i64, 0}, {MPI_UNSIGNED_LONG, INTEGER, &u64, 0},
    {MPI_LONG_LONG, INTEGER, &i64, 0}, {MPI_UNSIGNED_LONG_LONG, INTEGER, &u64, 0},
    {MPI_INT8_T, INTEGER, &i8, 0}, {MPI_UINT8_T, INTEGER, &u8, 0},
    {MPI_INT16_T, INTEGER, &i16, 0}, {MPI_UINT16_T, INTEGER, &u16, 0},
    {MPI_INT32_T, INTEGER, &i32, 0}, {MPI_UINT32_T, INTEGER, &u32, 0},
    {MPI_INT64_T, INTEGER, &i64, 0}, {MPI_UINT64_T, INTEGER, &u64, 0},
    {MPI_AINT, INTEGER, &i64, 0}, {MPI_COUNT, INTEGER, &i64, 0}, {MPI_OFFSET, INTEGER, &i64, 0},
    {MPI_INTEGER, INTEGER, &i32, 0}, {MPI_INTEGER1, INTEGER, &i8, 0},
    {MPI_INTEGER2, INTEGER, &i16, 0}, {MPI_INTEGER4, INTEGER, &i32, 0},
    {MPI_INTEGER8, INTEGER, &i64, 0}, {MPI_INTEGER16, INTEGER, &i128, 0},
    {MPI_FLOAT, REAL, &f32, 0}, {MPI_DOUBLE, REAL, &f64, 0}, {MPI_LONG_DOUBLE, REAL, &extended, 0},
    {MPI_REAL, REAL, &f32, 0}, {MPI_DOUBLE_PRECISION, REAL, &f64, 0},
    {MPI_REAL4, REAL, &f32, 0}, {MPI_REAL8, REAL, &f64, 0}, {MPI_REAL16, REAL, &f128, 0},
#if LAM_HAVE_HALF
    {MPI_REAL2, REAL, &f16, 0}, {MPI_COMPLEX4, COMPLEX, &f16, &f16},
    {MPIX_C_FLOAT16, REAL, &f16, 0},
#endif
    {MPI_C_FLOAT_COMPLEX, COMPLEX, &f32, &f32}, {MPI_CXX_FLOAT_COMPLEX, COMPLEX, &f32, &f32},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX, &f64, &f64}, {MPI_CXX_DOUBLE_COMPLEX, COMPLEX, &f64, &f64},
    {MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, &extended, &extended},
    {MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, &extended, &extended},
    {MPI_COMPLEX, COMPLEX, &f32, &f32}, {MPI_DOUBLE_COMPLEX, COMPLEX, &f64, &f64},
    {MPI_COMPLEX8, COMPLEX, &f32, &f32}, {MPI_COMPLEX16, COMPLEX, &f64, &f64},
    {MPI_COMPLEX32, COMPLEX, &f128, &f128},
    {MPI_C_BOOL, LOGICAL, &u8, 0}, {MPI_CXX_BOOL, LOGICAL, &u8, 0}, {MPI_LOGICAL, LOGICAL, &i32, 0},
    {MPI_LOGICAL1, LOGICAL, &i8, 0}, {MPI_LOGICAL2, LOGICAL, &i16, 0},
    {MPI_LOGICAL4, LOGICAL, &i32, 0}, {MPI_LOGICAL8, LOGICAL, &i64, 0},
    {MPI_LOGICAL16, LOGICAL, &i128, 0},
    {MPI_BYTE, INTEGER, &u8, 0}, {MPI_PACKED, 0, &u8, 0}, {MPI_WCHAR, 0, &i32, 0},
    {MPI_SHORT_INT, PAIR, &i16, &i32}, {MPI_2INT, PAIR, &i32, &i32},
    {MPI_LONG_INT, PAIR, &i64, &i32}, {MPI_FLOAT_INT, PAIR, &f32, &i32},
    {MPI_DOUBLE_INT, PAIR, &f64, &i32}, {MPI_LONG_DOUBLE_INT, PAIR, &extended, &i32},
    {MPI_2INTEGER, PAIR, &i32, &i32}, {MPI_2REAL, PAIR, &f32, &f32},
    {MPI_2DOUBLE_PRECISION, PAIR, &f64, &f64},
};

static const struct op {
    MPI_Op handle;
    int groups;
} ops[] = {
    {MPI_SUM, INTEGER | REAL | COMPLEX}, {MPI_PROD, INTEGER | REAL | COMPLEX},
    {MPI_MIN, INTEGER | REAL}, {MPI_MAX, INTEGER | REAL},
    {MPI_LAND, INTEGER | LOGICAL}, {MPI_LOR, INTEGER | LOGICAL}, {MPI_LXOR, INTEGER | LOGICAL},
    {MPI_BAND, INTEGER}, {MPI_BOR, INTEGER}, {MPI_BXOR, INTEGER},
    {MPI_MINLOC, PAIR}, {MPI_MAXLOC, PAIR},
};
/* clang-format on */

/* A pair is carried as a complex number too. */
static number load(const struct type *type, const char *at, MPI_Aint extent)
{
    return type->form->load(at) + (type->second ? type->second->load(at + extent / 2) * I : 0);
}

static void store(const struct type *type, char *at, MPI_Aint extent, number value)
{
    type->form->store(at, creall(value));
    if (type->second)
        type->second->store(at + extent / 2, cimagl(value));
}

/* `a` and `b` are the operands as the type has them, and `x` and `y` the small numbers that they
 * were made from, which differ for an unsigned type. */
static number expected(MPI_Op op, number a, number b, number x, number y)
{
    int i = (int)creall(x), k = (int)creall(y);
    if ((op == MPI_MINLOC || op == MPI_MAXLOC) && creall(a) == creall(b))
        return cimagl(a) < cimagl(b) ? a : b;
    if (op == MPI_MIN || op == MPI_MINLOC)
        return creall(a) < creall(b) ? x : y;
    if (op == MPI_MAX || op == MPI_MAXLOC)
        return creall(a) > creall(b) ? x : y;
    if (op == MPI_SUM || op == MPI_PROD)
        return op == MPI_SUM ? x + y : x * y;
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
        return op == MPI_LAND ? i && k : op == MPI_LOR ? i || k : !i != !k;
    return op == MPI_BAND ? i & k : op == MPI_BOR ? i | k : i ^ k;
}

static number small_number(const struct type *type, uint64_t *seed)
{
    number value = (int)random_below(seed, 7) - 3;
    return value + (type->second ? ((int)random_below(seed, 7) - 3) * I : 0);
}

/* Reduces every `stride`th of `count` elements, which start at an odd address. */
static void check_reduction(MPI_Op op, const struct type *type, int count, int stride)
{
    enum { ROOM = 300 * 32 };
    static char memory[3][ROOM + 1];
    static uint64_t seed;
    char *in = memory[0] + 1, *inout = memory[1] + 1, *wanted = memory[2] + 1;
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type->handle, &lb, &extent);
    for (int i = 0; i <= count; i++) {
        MPI_Aint at = i * extent;
        number x = small_number(type, &seed), y = small_number(type, &seed);
        store(type, in + at, extent, x);
        store(type, inout + at, extent, y);
        number a = load(type, in + at, extent), b = load(type, inout + at, extent);
        store(type, wanted + at, extent,
              i < count && i % stride == 0 ? expected(op, a, b, x, y) : y);
    }
    MPI_Datatype spread;
    MPI_Type_vector(count / stride, 1, stride, type->handle, &spread);
    MPI_Type_commit(&spread);
    CHECK_EQ(
        MPI_Reduce_local(in, inout, stride > 1 ? 1 : count, stride > 1 ? spread : type->handle, op),
        MPI_SUCCESS);
    MPI_Type_free(&spread);
    for (int i = 0; i <= count; i++)
        CHECK(load(type, inout + i * extent, extent) == load(type, wanted + i * extent, extent));
}

static void each_operation_is_right_on_its_types_and_refuses_the_others(void)
{
    expect_errors();
    static char name[MPI_MAX_OBJECT_NAME];
    current_case = name;
    for (const struct type *type = types; type < types + LENGTH(types); type++) {
        int length;
        MPI_Type_get_name(type->handle, name, &length);
        for (const struct op *op = ops; op < ops + LENGTH(ops); op++) {
            char in[32] = {0}, inout[32] = {0};
            if (!(op->groups & type->group)) {
                CHECK_ERROR(MPI_Reduce_local(in, inout, 1, type->handle, op->handle), MPI_ERR_OP,
                            name);
                continue;
            }
            static const int counts[] = {0, 1, 3, 7, 15, 63, 64, 255};
            for (int i = 0; i < LENGTH(counts); i++)
                check_reduction(op->handle, type, counts[i], 1);
            check_reduction(op->handle, type, 30, 3);
        }
    }
}

static void a_derived_type_must_be_made_of_one_type(void)
{
    int in[] = {1, 2, 3, 4, 5, 6}, inout[] = {10, 20, 30, 40, 50, 60};
    MPI_Datatype two, mixed;
    MPI_Type_create_hindexed_block(1, 2, (MPI_Aint[]){sizeof(int)}, MPI_INT, &two);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                           (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed);
    MPI_Type_commit(&two);
    MPI_Type_commit(&mixed);
    MPI_Reduce_local_c(in, inout, 2, two, MPI_SUM);
    CHECK(memcmp(inout, (int[]){10, 22, 33, 44, 55, 60}, sizeof inout) == 0);
    expect_errors();
    CHECK_ERROR(MPI_Reduce_local(in, inout, 1, mixed, MPI_SUM), MPI_ERR_OP, "mixes");
    MPI_Type_free(&two);
    MPI_Type_free(&mixed);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(each_operation_is_right_on_its_types_and_refuses_the_others),
        CASE(a_derived_type_must_be_made_of_one_type),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
