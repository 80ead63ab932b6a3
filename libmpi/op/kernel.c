/* The loops of the predefined operations.
 *
 * Those on common types are compiled twice, for the baseline instruction set and for AVX2, and the
 * processor decides at each call. Unlike an ifunc or a table of functions, that costs nothing when
 * the library is loaded. Neither version fuses a multiplication with an addition, so both give the
 * same bits. */
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#pragma GCC optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#include "libmpi/op/kernel.h"

#include "libmpi/datatype/forms.h"

struct operands {
    const void *left, *right;
    void *out;
    int64_t count;
};

#define ARRAYS(Type)                                           \
    typedef Type item __attribute__((aligned(1), may_alias));  \
    const item *left = operands.left, *right = operands.right; \
    item *out = operands.out

/* Stores an expression in `a` and `b` for each pair of operands. */
#define EACH(Type, expression)                                   \
    do {                                                         \
        ARRAYS(Type);                                            \
        INDEPENDENT for (int64_t i = 0; i < operands.count; i++) \
        {                                                        \
            Type a = left[i], b = right[i];                      \
            out[i] = (Type)(expression);                         \
        }                                                        \
    } while (0)

/* Sums and products are unsigned, which gives the same bits and makes an overflow wrap. */
#define INTEGER_KERNEL(name, Signed, Unsigned)                                                   \
    LAM_ALWAYS_INLINE void name(enum lam_op_code code, bool is_signed, struct operands operands) \
    {                                                                                            \
        if (code == LAM_OP_SUM)                                                                  \
            EACH(Unsigned, a + b);                                                               \
        else if (code == LAM_OP_PROD)                                                            \
            EACH(Unsigned, 1U * a * b);                                                          \
        else if (code == LAM_OP_MIN && is_signed)                                                \
            EACH(Signed, a < b ? a : b);                                                         \
        else if (code == LAM_OP_MIN)                                                             \
            EACH(Unsigned, a < b ? a : b);                                                       \
        else if (code == LAM_OP_MAX && is_signed)                                                \
            EACH(Signed, a > b ? a : b);                                                         \
        else if (code == LAM_OP_MAX)                                                             \
            EACH(Unsigned, a > b ? a : b);                                                       \
        else if (code == LAM_OP_LAND)                                                            \
            EACH(Unsigned, (a != 0) & (b != 0));                                                 \
        else if (code == LAM_OP_LOR)                                                             \
            EACH(Unsigned, (a | b) != 0);                                                        \
        else                                                                                     \
            EACH(Unsigned, (a != 0) ^ (b != 0));                                                 \
    }

#define REAL_KERNEL(name, Real)                                                  \
    LAM_ALWAYS_INLINE void name(enum lam_op_code code, struct operands operands) \
    {                                                                            \
        if (code == LAM_OP_SUM)                                                  \
            EACH(Real, a + b);                                                   \
        else if (code == LAM_OP_PROD)                                            \
            EACH(Real, (a) * (b));                                               \
        else if (code == LAM_OP_MIN)                                             \
            EACH(Real, a < b ? a : b);                                           \
        else                                                                     \
            EACH(Real, a > b ? a : b);                                           \
    }

#define COMPLEX_PRODUCT(Real)                                                  \
    do {                                                                       \
        ARRAYS(Real);                                                          \
        for (int64_t i = 0; i < 2 * operands.count; i += 2) {                  \
            Real a = left[i], b = left[i + 1], c = right[i], d = right[i + 1]; \
            out[i] = a * c - b * d;                                            \
            out[i + 1] = a * d + b * c;                                        \
        }                                                                      \
    } while (0)

/* Only the members are touched: the padding after the last pair need not exist. */
#define LOCATE(Value, Index)                                                         \
    do {                                                                             \
        struct __attribute__((may_alias)) pair {                                     \
            Value value;                                                             \
            Index index;                                                             \
        };                                                                           \
        ARRAYS(struct pair);                                                         \
        for (int64_t i = 0; i < operands.count; i++) {                               \
            Value a = left[i].value, b = right[i].value;                             \
            Index j = left[i].index, k = right[i].index;                             \
            bool left_wins = a == b ? j < k : code == LAM_OP_MINLOC ? a < b : a > b; \
            out[i].value = left_wins ? a : b;                                        \
            out[i].index = left_wins ? j : k;                                        \
        }                                                                            \
    } while (0)

INTEGER_KERNEL(run_int8, int8_t, uint8_t)
INTEGER_KERNEL(run_int16, int16_t, uint16_t)
INTEGER_KERNEL(run_int32, int32_t, uint32_t)
INTEGER_KERNEL(run_int64, int64_t, uint64_t)
INTEGER_KERNEL(run_int128, lam_int128, lam_uint128)
REAL_KERNEL(run_float, float)
REAL_KERNEL(run_double, double)
REAL_KERNEL(run_long_double, long double)
REAL_KERNEL(run_quad, lam_quad)
#if LAM_HAVE_HALF
REAL_KERNEL(run_half, lam_half)
#endif

static void run_locate(enum lam_op_code code, const struct lam_type *type, struct operands operands)
{
    enum lam_form value = type->form, index = type->shape.blocks[1].type->form;
    if (index == LAM_FORM_FLOAT)
        LOCATE(float, float);
    else if (index == LAM_FORM_DOUBLE)
        LOCATE(double, double);
    else if (value == LAM_FORM_INT16)
        LOCATE(int16_t, int);
    else if (value == LAM_FORM_INT32)
        LOCATE(int32_t, int);
    else if (value == LAM_FORM_INT64)
        LOCATE(int64_t, int);
    else if (value == LAM_FORM_FLOAT)
        LOCATE(float, int);
    else if (value == LAM_FORM_DOUBLE)
        LOCATE(double, int);
    else
        LOCATE(long double, int);
}

static void run_complex_product(enum lam_form form, struct operands operands)
{
    if (form == LAM_FORM_FLOAT)
        COMPLEX_PRODUCT(float);
    else if (form == LAM_FORM_DOUBLE)
        COMPLEX_PRODUCT(double);
    else if (form == LAM_FORM_LONG_DOUBLE)
        COMPLEX_PRODUCT(long double);
    else if (form == LAM_FORM_QUAD)
        COMPLEX_PRODUCT(lam_quad);
#if LAM_HAVE_HALF
    else
        COMPLEX_PRODUCT(lam_half);
#endif
}

/* The forms that vector instructions do not help. */
static __attribute__((noinline)) void run_scalar(enum lam_op_code code, enum lam_form form,
                                                 struct operands operands)
{
    if (form == LAM_FORM_INT128)
        run_int128(code, true, operands);
    else if (form == LAM_FORM_LONG_DOUBLE)
        run_long_double(code, operands);
    else if (form == LAM_FORM_QUAD)
        run_quad(code, operands);
#if LAM_HAVE_HALF
    else
        run_half(code, operands);
#endif
}

LAM_ALWAYS_INLINE void run_bitwise(enum lam_op_code code, struct operands operands)
{
    if (code == LAM_OP_BAND)
        EACH(uint8_t, (a) & (b));
    else if (code == LAM_OP_BOR)
        EACH(uint8_t, a | b);
    else
        EACH(uint8_t, a ^ b);
}

LAM_ALWAYS_INLINE void run_vector(enum lam_op_code code, const struct lam_type *type,
                                  struct operands operands)
{
    bool is_signed = type->class == LAM_CLASS_SIGNED;
    if (code == LAM_OP_BAND || code == LAM_OP_BOR || code == LAM_OP_BXOR) {
        operands.count *= type->size;
        run_bitwise(code, operands);
    } else if (type->form == LAM_FORM_DOUBLE) {
        run_double(code, operands);
    } else if (type->form == LAM_FORM_FLOAT) {
        run_float(code, operands);
    } else if (type->form == LAM_FORM_INT32) {
        run_int32(code, is_signed, operands);
    } else if (type->form == LAM_FORM_INT64) {
        run_int64(code, is_signed, operands);
    } else if (type->form == LAM_FORM_INT16) {
        run_int16(code, is_signed, operands);
    } else if (type->form == LAM_FORM_INT8) {
        run_int8(code, is_signed, operands);
    } else {
        run_scalar(code, type->form, operands);
    }
}

LAM_ALWAYS_INLINE void run_any(enum lam_op_code code, const struct lam_type *type,
                               struct operands operands)
{
    if (type->class == LAM_CLASS_PAIR) {
        run_locate(code, type, operands);
    } else if (type->class == LAM_CLASS_COMPLEX && code == LAM_OP_PROD) {
        run_complex_product(type->form, operands);
    } else {
        operands.count *= type->class == LAM_CLASS_COMPLEX ? 2 : 1;
        run_vector(code, type, operands);
    }
}

/* Both versions take their operands in registers and stand apart from the choice between them, so
 * that the choice is a jump: a strided accumulate makes it for every row. */
static __attribute__((noinline)) void run_baseline(enum lam_op_code code,
                                                   const struct lam_type *type, const void *left,
                                                   const void *right, void *out, int64_t count)
{
    run_any(code, type, (struct operands){left, right, out, count});
}

#ifdef __x86_64__
static __attribute__((target("avx2"))) void run_avx2(enum lam_op_code code,
                                                     const struct lam_type *type, const void *left,
                                                     const void *right, void *out, int64_t count)
{
    run_any(code, type, (struct operands){left, right, out, count});
}
#endif

void lam_kernel_run(enum lam_op_code code, const struct lam_type *type, const void *left,
                    const void *right, void *out, int64_t count)
{
#ifdef __x86_64__
    enum { AVX2_BYTES = 64 }; /* Less than two of its vectors gains nothing from it. */
    if (count * type->size >= AVX2_BYTES && __builtin_cpu_supports("avx2")) {
        run_avx2(code, type, left, right, out, count);
        return;
    }
#endif
    run_baseline(code, type, left, right, out, count);
}
