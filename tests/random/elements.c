/* The base types, and what the operations make of their values. */
#include "tests/random/data.h"

/* A pair's value is in bits 16 and 17, so that ties are common, and its index below them. */
static const struct base bases[] = {
    {"uint32", MPI_UINT32_T, UNSIGNED, 4, 4, UINT32_MAX},
    {"uint8", MPI_UINT8_T, UNSIGNED, 1, 1, UINT8_MAX},
    {"uint16", MPI_UINT16_T, UNSIGNED, 2, 2, UINT16_MAX},
    {"uint64", MPI_UINT64_T, UNSIGNED, 8, 8, UINT64_MAX},
    {"int", MPI_INT, SIGNED, 4, 4, 0xfffff},
    {"double", MPI_DOUBLE, FLOATING, 8, 8, 0xffffffff},
    {"float", MPI_FLOAT, FLOATING, 4, 4, 0xfff},
    {"short_int", MPI_SHORT_INT, PAIR, 6, 8, 0x3ffff},
    {"double_int", MPI_DOUBLE_INT, PAIR, 12, 16, 0x3ffff},
};

const struct base *pick_base(uint64_t *dice, enum family last)
{
    for (;;) {
        const struct base *base = &bases[below(dice, LENGTH(bases))];
        if (base->family <= last)
            return base;
    }
}

const struct base *base_uint32(void)
{
    return &bases[0];
}

enum op pick_op(uint64_t *dice, const struct base *base)
{
    static const int counts[] = {[UNSIGNED] = PROD + 1, [SIGNED] = BXOR + 1, [FLOATING] = MIN + 1};
    if (base->family == PAIR)
        return one_in(dice, 2) ? MAXLOC : MINLOC;
    return one_in(dice, 3) ? SUM : below(dice, counts[base->family]);
}

MPI_Op handle_of(enum op op)
{
    return (MPI_Op[]){MPI_SUM,  MPI_MAX,  MPI_MIN,    MPI_BAND,   MPI_BOR,
                      MPI_BXOR, MPI_PROD, MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE}[op];
}

uint64_t combine(const struct base *base, enum op op, uint64_t left, uint64_t right)
{
    uint64_t wrap = base->family == UNSIGNED ? base->mask : UINT64_MAX;
    switch (op) {
    case SUM:
        return (left + right) & wrap;
    case PROD:
        return (left * right) & wrap;
    case MAX:
        return left > right ? left : right;
    case MIN:
    case MINLOC:
        return left < right ? left : right;
    case MAXLOC:
        return (left ^ 0xffff) > (right ^ 0xffff) ? left : right;
    case BAND:
        return left & right;
    case BOR:
        return left | right;
    case BXOR:
        return left ^ right;
    case COMPOSE: { /* The halves of a value are a and b of the map x -> (2a + 1)x + b. */
        uint64_t left_factor = (left >> 16) * 2 + 1, right_factor = (right >> 16) * 2 + 1;
        return (left_factor * right_factor / 2 & 0xffff) << 16 |
               ((left_factor * right + left) & 0xffff);
    }
    default:
        return right;
    }
}

void store(const struct base *base, char *at, uint64_t value)
{
    if (base->family == PAIR && base->extent == 8)
        *(short *)at = (short)(value >> 16);
    else if (base->family == PAIR)
        *(double *)at = (double)(value >> 16);
    else if (base->family == FLOATING && base->size == 8)
        *(double *)at = (double)value;
    else if (base->family == FLOATING)
        *(float *)at = (float)value;
    else if (base->size == 8)
        *(uint64_t *)at = value;
    else if (base->size == 4)
        *(uint32_t *)at = value;
    else if (base->size == 2)
        *(uint16_t *)at = value;
    else
        *(uint8_t *)at = value;
    if (base->family == PAIR)
        *(int *)(at + base->extent / 2) = (int)(value & 0xffff);
}

uint64_t load(const struct base *base, const char *at)
{
    if (base->family == FLOATING)
        return (uint64_t)(base->size == 8 ? *(const double *)at : *(const float *)at);
    return base->size == 8   ? *(const uint64_t *)at
           : base->size == 4 ? *(const uint32_t *)at
           : base->size == 2 ? *(const uint16_t *)at
                             : *(const uint8_t *)at;
}
