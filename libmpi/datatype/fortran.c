/* The types that stand for Fortran's kinds of number, as gfortran has them. */
#include "api/datatype.h"
#include "liblam/util/array.h"
#include "libmpi/datatype/contents.h"

#include <float.h>

static const struct integer_kind {
    int range;
    enum lam_id type;
} integer_kinds[] = {
    {2, LAM_ID_INTEGER1},  {4, LAM_ID_INTEGER2},   {9, LAM_ID_INTEGER4},
    {18, LAM_ID_INTEGER8}, {38, LAM_ID_INTEGER16},
};

static const struct real_kind {
    int precision, range;
    enum lam_id real, complex;
} real_kinds[] = {
    {6, 37, LAM_ID_REAL4, LAM_ID_COMPLEX8},
    {15, 307, LAM_ID_REAL8, LAM_ID_COMPLEX16},
#if LDBL_MANT_DIG == 64
    {18, 4931, LAM_ID_LONG_DOUBLE, LAM_ID_C_LONG_DOUBLE_COMPLEX},
#endif
    {33, 4931, LAM_ID_REAL16, LAM_ID_COMPLEX32},
};

/* The same arguments must give the same handle, and the program never frees it. */
static struct made {
    int combiner, precision, range;
    struct lam_type *type;
} * made;
static size_t made_count;

static int find_or_make(struct made wanted, enum lam_id base, struct lam_type **type)
{
    for (size_t i = 0; i < made_count; i++) {
        if (made[i].combiner == wanted.combiner && made[i].precision == wanted.precision &&
            made[i].range == wanted.range) {
            *type = made[i].type;
            return MPI_SUCCESS;
        }
    }
    int rc = lam_type_create_regular(1, 0, (struct lam_block){0, 1, lam_type_of(base)},
                                     MPI_COMBINER_DUP, type);
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_construction construction = {.combiner = wanted.combiner};
    if (wanted.combiner != MPI_COMBINER_F90_INTEGER)
        construction.arguments[0] = LAM_ARGUMENT(LAM_AS_INTEGER, wanted.precision);
    construction.arguments[1] = LAM_ARGUMENT(LAM_AS_INTEGER, wanted.range);
    lam_contents_attach(*type, construction);
    /* The standard counts it as predefined, so the atomic calls on windows compute with it. */
    (*type)->permanent = true;
    (*type)->class = lam_type_of(base)->class;
    (*type)->form = lam_type_of(base)->form;
    wanted.type = *type;
    *LAM_ARRAY_APPEND(made, made_count) = wanted;
    return lam_type_commit(*type);
}

int lam_type_create_f90_integer(int range, struct lam_type **type)
{
    if (range == MPI_UNDEFINED)
        return lam_fail(MPI_ERR_ARG, "r must not be MPI_UNDEFINED");
    for (size_t i = 0; i < LAM_LENGTH(integer_kinds); i++) {
        if (range <= integer_kinds[i].range)
            return find_or_make((struct made){MPI_COMBINER_F90_INTEGER, 0, range, NULL},
                                integer_kinds[i].type, type);
    }
    return lam_fail(MPI_ERR_ARG, "r is %d, but no kind of integer has that range", range);
}

static int create_floating(int combiner, int precision, int range, struct lam_type **type)
{
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return lam_fail(MPI_ERR_ARG, "p and r must not both be MPI_UNDEFINED");
    for (size_t i = 0; i < LAM_LENGTH(real_kinds); i++) {
        const struct real_kind *kind = &real_kinds[i];
        if ((precision == MPI_UNDEFINED || precision <= kind->precision) &&
            (range == MPI_UNDEFINED || range <= kind->range))
            return find_or_make((struct made){combiner, precision, range, NULL},
                                combiner == MPI_COMBINER_F90_REAL ? kind->real : kind->complex,
                                type);
    }
    return lam_fail(MPI_ERR_ARG, "p is %d and r is %d, but no kind of real has both", precision,
                    range);
}

int lam_type_create_f90_real(int precision, int range, struct lam_type **type)
{
    return create_floating(MPI_COMBINER_F90_REAL, precision, range, type);
}

int lam_type_create_f90_complex(int precision, int range, struct lam_type **type)
{
    return create_floating(MPI_COMBINER_F90_COMPLEX, precision, range, type);
}

int lam_type_match_size(int typeclass, int size, struct lam_type **type)
{
    static const struct {
        int typeclass;
        enum lam_id types[5];
    } classes[] = {
        {MPI_TYPECLASS_INTEGER,
         {LAM_ID_INTEGER1, LAM_ID_INTEGER2, LAM_ID_INTEGER4, LAM_ID_INTEGER8, LAM_ID_INTEGER16}},
        {MPI_TYPECLASS_REAL, {LAM_ID_REAL2, LAM_ID_REAL4, LAM_ID_REAL8, LAM_ID_REAL16}},
        {MPI_TYPECLASS_COMPLEX,
         {LAM_ID_COMPLEX4, LAM_ID_COMPLEX8, LAM_ID_COMPLEX16, LAM_ID_COMPLEX32}},
    };
    for (size_t i = 0; i < LAM_LENGTH(classes); i++) {
        if (classes[i].typeclass != typeclass)
            continue;
        for (size_t k = 0; k < LAM_LENGTH(classes[i].types) && classes[i].types[k]; k++) {
            *type = lam_type_of(classes[i].types[k]);
            if ((*type)->size == size)
                return MPI_SUCCESS;
        }
        return lam_fail(MPI_ERR_ARG, "size is %d, but no type of that class has it", size);
    }
    return lam_fail(MPI_ERR_ARG, "typeclass is %d, which is no MPI_TYPECLASS_ constant", typeclass);
}
