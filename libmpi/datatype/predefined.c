/* The named types. The Fortran ones have gfortran's default sizes. */
#include "api/datatype.h"
#include "libmpi/datatype/program.h"

#include <wchar.h>

enum { NAME_ROOM = sizeof "MPI_CXX_LONG_DOUBLE_COMPLEX" };

struct basic_row {
    enum lam_id id;
    char name[NAME_ROOM];
    uint8_t class, form, external_size;
};

struct pair_row {
    enum lam_id id;
    char name[NAME_ROOM];
    enum lam_id value, index;
};

/* clang-format off */
#define BASIC(name, class, form, external_size) \
    {LAM_ID_##name, "MPI_" #name, LAM_CLASS_##class, LAM_FORM_##form, external_size}
#define PAIR(name, value, index) {LAM_ID_##name, "MPI_" #name, LAM_ID_##value, LAM_ID_##index}
/* clang-format on */

_Static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16,
               "the table has the sizes of 64-bit Linux");

/* A row's number is the type's `basic` byte, which goes on the wire. */
static const struct basic_row basic_rows[] = {
    BASIC(BYTE, BYTE, INT8, 1),
    BASIC(PACKED, OTHER, INT8, 1),
/* The standard allows no arithmetic on characters, but other MPIs do, and programs use it. */
#if CHAR_MIN < 0
    BASIC(CHAR, SIGNED, INT8, 1),
#else
    BASIC(CHAR, UNSIGNED, INT8, 1),
#endif
    BASIC(CHARACTER, UNSIGNED, INT8, 1),
    BASIC(WCHAR, OTHER, INT32, 2),
    BASIC(SIGNED_CHAR, SIGNED, INT8, 1),
    BASIC(SHORT, SIGNED, INT16, 2),
    BASIC(INT, SIGNED, INT32, 4),
    BASIC(LONG, SIGNED, INT64, 4),
    BASIC(LONG_LONG_INT, SIGNED, INT64, 8),
    BASIC(UNSIGNED_CHAR, UNSIGNED, INT8, 1),
    BASIC(UNSIGNED_SHORT, UNSIGNED, INT16, 2),
    BASIC(UNSIGNED, UNSIGNED, INT32, 4),
    BASIC(UNSIGNED_LONG, UNSIGNED, INT64, 4),
    BASIC(UNSIGNED_LONG_LONG, UNSIGNED, INT64, 8),
    BASIC(INT8_T, SIGNED, INT8, 1),
    BASIC(INT16_T, SIGNED, INT16, 2),
    BASIC(INT32_T, SIGNED, INT32, 4),
    BASIC(INT64_T, SIGNED, INT64, 8),
    BASIC(UINT8_T, UNSIGNED, INT8, 1),
    BASIC(UINT16_T, UNSIGNED, INT16, 2),
    BASIC(UINT32_T, UNSIGNED, INT32, 4),
    BASIC(UINT64_T, UNSIGNED, INT64, 8),
    BASIC(AINT, SIGNED, INT64, 8),
    BASIC(COUNT, SIGNED, INT64, 8),
    BASIC(OFFSET, SIGNED, INT64, 8),
    BASIC(FLOAT, REAL, FLOAT, 4),
    BASIC(DOUBLE, REAL, DOUBLE, 8),
    BASIC(LONG_DOUBLE, REAL, LONG_DOUBLE, 16),
    BASIC(C_COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(C_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(C_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
    BASIC(C_BOOL, LOGICAL, INT8, 1),
    BASIC(CXX_FLOAT_COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(CXX_DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(CXX_LONG_DOUBLE_COMPLEX, COMPLEX, LONG_DOUBLE, 32),
    BASIC(CXX_BOOL, LOGICAL, INT8, 1),
    BASIC(INTEGER, SIGNED, INT32, 4),
    BASIC(INTEGER1, SIGNED, INT8, 1),
    BASIC(INTEGER2, SIGNED, INT16, 2),
    BASIC(INTEGER4, SIGNED, INT32, 4),
    BASIC(INTEGER8, SIGNED, INT64, 8),
    BASIC(INTEGER16, SIGNED, INT128, 16),
    BASIC(LOGICAL, LOGICAL, INT32, 4),
    BASIC(LOGICAL1, LOGICAL, INT8, 1),
    BASIC(LOGICAL2, LOGICAL, INT16, 2),
    BASIC(LOGICAL4, LOGICAL, INT32, 4),
    BASIC(LOGICAL8, LOGICAL, INT64, 8),
    BASIC(LOGICAL16, LOGICAL, INT128, 16),
    BASIC(REAL, REAL, FLOAT, 4),
    BASIC(DOUBLE_PRECISION, REAL, DOUBLE, 8),
    BASIC(REAL2, REAL, HALF, 2),
    BASIC(REAL4, REAL, FLOAT, 4),
    BASIC(REAL8, REAL, DOUBLE, 8),
    BASIC(REAL16, REAL, QUAD, 16),
    BASIC(COMPLEX, COMPLEX, FLOAT, 8),
    BASIC(DOUBLE_COMPLEX, COMPLEX, DOUBLE, 16),
    BASIC(COMPLEX4, COMPLEX, HALF, 4),
    BASIC(COMPLEX8, COMPLEX, FLOAT, 8),
    BASIC(COMPLEX16, COMPLEX, DOUBLE, 16),
    BASIC(COMPLEX32, COMPLEX, QUAD, 32),
    BASIC(LB, OTHER, INT8, 0),
    BASIC(UB, OTHER, INT8, 0),
    {LAM_ID_C_FLOAT16, "MPIX_C_FLOAT16", LAM_CLASS_REAL, LAM_FORM_HALF, 2},
};

/* Their numbers follow those of the basic types. */
static const struct pair_row pair_rows[] = {
    PAIR(SHORT_INT, SHORT, INT),
    PAIR(2INT, INT, INT),
    PAIR(LONG_INT, LONG, INT),
    PAIR(FLOAT_INT, FLOAT, INT),
    PAIR(DOUBLE_INT, DOUBLE, INT),
    PAIR(LONG_DOUBLE_INT, LONG_DOUBLE, INT),
    PAIR(2INTEGER, INTEGER, INTEGER),
    PAIR(2REAL, REAL, REAL),
    PAIR(2DOUBLE_PRECISION, DOUBLE_PRECISION, DOUBLE_PRECISION),
    /* Only Open MPI's ABI has handles for these. Complex numbers have no order, so no MPI_MINLOC.
     */
    PAIR(2COMPLEX, COMPLEX, COMPLEX),
    PAIR(2DOUBLE_COMPLEX, DOUBLE_COMPLEX, DOUBLE_COMPLEX),
};

static const uint8_t form_bytes[] = {
    [LAM_FORM_INT8] = 1,         [LAM_FORM_INT16] = 2, [LAM_FORM_INT32] = 4, [LAM_FORM_INT64] = 8,
    [LAM_FORM_INT128] = 16,      [LAM_FORM_HALF] = 2,  [LAM_FORM_FLOAT] = 4, [LAM_FORM_DOUBLE] = 8,
    [LAM_FORM_LONG_DOUBLE] = 16, [LAM_FORM_QUAD] = 16,
};

enum { BASIC_COUNT = LAM_LENGTH(basic_rows), PAIR_COUNT = LAM_LENGTH(pair_rows) };

static struct lam_type types[BASIC_COUNT + PAIR_COUNT];
static struct lam_block pair_blocks[PAIR_COUNT][2];

static struct lam_type *predefine(int number, enum lam_id id, const char name[NAME_ROOM])
{
    struct lam_type *type = &types[number];
    lam_object_predefine(&type->object, &lam_type_object_ops, id);
    type->basic = (uint8_t)number;
    type->committed = type->permanent = true;
    type->layout = lam_type_layout;
    type->uniform = type;
    memcpy(type->name, name, NAME_ROOM);
    return type;
}

static void prepare_basic(int number, const struct basic_row *row)
{
    struct lam_type *type = predefine(number, row->id, row->name);
    type->class = row->class;
    type->form = row->form;
    type->alignment = form_bytes[row->form];
    type->dense = type->one_span = true;
    type->lb_markers.exists = row->id == LAM_ID_LB;
    type->ub_markers.exists = row->id == LAM_ID_UB;
    if (row->external_size == 0)
        return;
    type->size = row->class == LAM_CLASS_COMPLEX ? 2 * type->alignment : type->alignment;
    type->extent = type->true_extent = type->size;
    type->elements = 1;
    type->external_size = row->external_size;
}

/* A pair is laid out as a C struct, which makes it two slots as wide as its wider member. */
static void prepare_pair(int number, const struct pair_row *row, struct lam_block blocks[2])
{
    struct lam_type *type = predefine(number, row->id, row->name);
    struct lam_type *value = lam_type_of(row->value), *index = lam_type_of(row->index);
    int64_t slot = LAM_MAX(value->size, index->size);
    blocks[0] = (struct lam_block){0, 1, value};
    blocks[1] = (struct lam_block){slot, 1, index};
    type->shape = (struct lam_shape){.repeats = 1, .block_count = 2, .blocks = blocks};
    type->class = value->class == LAM_CLASS_COMPLEX ? LAM_CLASS_OTHER : LAM_CLASS_PAIR;
    type->form = value->form;
    type->alignment = LAM_MAX(value->alignment, index->alignment);
    type->size = value->size + index->size;
    type->extent = 2 * slot;
    type->true_extent = slot + index->size;
    type->elements = 2;
    type->external_size = value->external_size + index->external_size;
    type->one_span = type->size == type->true_extent;
    type->dense = type->size == type->extent;
}

void lam_type_prepare(void)
{
    for (int i = 0; i < BASIC_COUNT; i++)
        prepare_basic(i, &basic_rows[i]);
    for (int i = 0; i < PAIR_COUNT; i++)
        prepare_pair(BASIC_COUNT + i, &pair_rows[i], pair_blocks[i]);
}

struct lam_type *lam_type_of_basic(uint8_t basic)
{
    return &types[basic < LAM_LENGTH(types) ? basic : 0];
}

int lam_type_get_value_index(struct lam_type *value, struct lam_type *index, struct lam_type **pair)
{
    for (int i = 0; i < PAIR_COUNT; i++) {
        if (pair_blocks[i][0].type == value && pair_blocks[i][1].type == index &&
            value->class != LAM_CLASS_COMPLEX)
            *pair = &types[BASIC_COUNT + i];
    }
    return MPI_SUCCESS;
}
