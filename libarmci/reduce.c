/* The reductions and selections of message.h. */
#include "libarmci/scope.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct value_type {
    MPI_Datatype mpi;
    int bytes;
    void (*make_absolute)(void *values, int count);
    long (*key)(const void *value); /* Keys compare as their values do. */
};

/* No floating type holds every long on every machine, so real numbers become integers. */
static long key_of_real(double value)
{
    long bits;
    _Static_assert(sizeof bits == sizeof value, "a long holds the bits of a double");
    memcpy(&bits, &value, sizeof bits);
    return bits < 0 ? LONG_MIN - bits : bits;
}

#define DEFINE_TYPE(name, type, mpi_type, absolute, to_key) \
    static void absolute_##name(void *values, int count)    \
    {                                                       \
        for (type *value = values; count-- > 0; value++)    \
            *value = absolute(*value);                      \
    }                                                       \
    static long key_##name(const void *value)               \
    {                                                       \
        return to_key(*(const type *)value);                \
    }                                                       \
    static const struct value_type name = {mpi_type, sizeof(type), absolute_##name, key_##name}

DEFINE_TYPE(ints, int, MPI_INT, abs, (long));
DEFINE_TYPE(longs, long, MPI_LONG, labs, (long));
DEFINE_TYPE(long_longs, long long, MPI_LONG_LONG, llabs, (long));
DEFINE_TYPE(floats, float, MPI_FLOAT, fabsf, key_of_real);
DEFINE_TYPE(doubles, double, MPI_DOUBLE, fabs, key_of_real);

static const struct value_type *find_type(const char *call, int type)
{
    static const struct value_type *const types[] = {
        [ARMCI_INT] = &ints,     [ARMCI_LONG] = &longs,     [ARMCI_LONG_LONG] = &long_longs,
        [ARMCI_FLOAT] = &floats, [ARMCI_DOUBLE] = &doubles,
    };
    lam_armci_check_index(call, "the type", type, ARMCI_DOUBLE + 1);
    return types[type];
}

/* Names from Fortran have no terminator, so only the start is compared, and "&&" precedes "&". */
static const struct named_operation {
    const char *name;
    MPI_Op mpi;
    bool absolute;
} reductions[] = {
    {"+", MPI_SUM, false},   {"*", MPI_PROD, false},    {"min", MPI_MIN, false},
    {"max", MPI_MAX, false}, {"absmin", MPI_MIN, true}, {"absmax", MPI_MAX, true},
    {"&&", MPI_LAND, false}, {"||", MPI_LOR, false},    {"&", MPI_BAND, false},
    {"|", MPI_BOR, false},   {"and", MPI_BAND, false},  {"or", MPI_BOR, false},
};

static const struct named_operation *find_reduction(const char *call, const char *op)
{
    for (size_t i = 0; op && i < sizeof reductions / sizeof *reductions; i++)
        if (strncmp(op, reductions[i].name, strlen(reductions[i].name)) == 0)
            return &reductions[i];
    lam_armci_fail(call, "the operation must be one of + * min max absmin absmax && || & | and or");
}

static void reduce(const char *call, int scope, void *values, int count, const char *op, int type,
                   const ARMCI_Group *group)
{
    const struct named_operation *reduction = find_reduction(call, op);
    const struct value_type *value_type = find_type(call, type);
    ARMCI_Group part = lam_armci_scope_open(call, scope, group);
    if (part.rank >= 0) {
        if (reduction->absolute)
            value_type->make_absolute(values, count);
        MPI_Allreduce(MPI_IN_PLACE, values, count, value_type->mpi, reduction->mpi, part.comm);
    }
    lam_armci_scope_close(scope, &part);
}

void armci_msg_reduce(void *values, int count, char *op, int type)
{
    reduce(__func__, SCOPE_ALL, values, count, op, type, &lam_armci.all);
}

void armci_msg_reduce_scope(int scope, void *values, int count, char *op, int type)
{
    reduce(__func__, scope, values, count, op, type, &lam_armci.all);
}

void armci_msg_gop_scope(int scope, void *values, int count, char *op, int type)
{
    reduce(__func__, scope, values, count, op, type, &lam_armci.all);
}

void armci_msg_group_gop_scope(int scope, void *values, int count, char *op, int type,
                               ARMCI_Group *group)
{
    reduce(__func__, scope, values, count, op, type, group);
}

#define DEFINE_REDUCTIONS(name, type, constant)                                        \
    void armci_msg_##name(type *values, int count, char *op)                           \
    {                                                                                  \
        reduce(__func__, SCOPE_ALL, values, count, op, constant, &lam_armci.all);      \
    }                                                                                  \
    void armci_msg_clus_##name(type *values, int count, char *op)                      \
    {                                                                                  \
        reduce(__func__, SCOPE_NODE, values, count, op, constant, &lam_armci.all);     \
    }                                                                                  \
    void armci_msg_group_##name(type *values, int count, char *op, ARMCI_Group *group) \
    {                                                                                  \
        reduce(__func__, SCOPE_ALL, values, count, op, constant, group);               \
    }

DEFINE_REDUCTIONS(igop, int, ARMCI_INT)
DEFINE_REDUCTIONS(lgop, long, ARMCI_LONG)
DEFINE_REDUCTIONS(llgop, long long, ARMCI_LONG_LONG)
DEFINE_REDUCTIONS(fgop, float, ARMCI_FLOAT)
DEFINE_REDUCTIONS(dgop, double, ARMCI_DOUBLE)

static void select_record(const char *call, int scope, void *record, int bytes, const char *op,
                          int type, bool contribute)
{
    const struct named_operation *reduction = find_reduction(call, op);
    const struct value_type *value_type = find_type(call, type);
    if (reduction->absolute || (reduction->mpi != MPI_MIN && reduction->mpi != MPI_MAX))
        lam_armci_fail(call, "the operation must be min or max");
    if (bytes < value_type->bytes)
        lam_armci_fail(call, "a record of %d bytes cannot begin with that type", bytes);

    ARMCI_Group part = lam_armci_scope_open(call, scope, &lam_armci.all);
    if (part.rank >= 0) {
        /* One that does not contribute loses even a tie. */
        struct {
            long key;
            int rank;
        } best = {LONG_MAX, part.size};
        if (contribute) {
            long key = value_type->key(record);
            best.key = reduction->mpi == MPI_MAX ? ~key : key;
            best.rank = part.rank;
        }
        MPI_Allreduce(MPI_IN_PLACE, &best, 1, MPI_LONG_INT, MPI_MINLOC, part.comm);
        if (best.rank < part.size)
            MPI_Bcast(record, bytes, MPI_BYTE, best.rank, part.comm);
    }
    lam_armci_scope_close(scope, &part);
}

void armci_msg_sel(void *record, int bytes, char *op, int type, int contribute)
{
    select_record(__func__, SCOPE_ALL, record, bytes, op, type, contribute);
}

void armci_msg_sel_scope(int scope, void *record, int bytes, char *op, int type, int contribute)
{
    select_record(__func__, scope, record, bytes, op, type, contribute);
}
