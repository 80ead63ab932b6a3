/* Operations as objects, and the types that each allows. */
#include "api/op.h"
#include "libmpi/datatype/forms.h"

#include <assert.h>
#include <stdlib.h>

/* Sets of classes. Like other MPIs, we allow logic on every integer, not only on those of C, and
 * take bytes for unsigned integers. */
enum {
    INTEGERS = 1 << LAM_CLASS_SIGNED | 1 << LAM_CLASS_UNSIGNED | 1 << LAM_CLASS_BYTE,
    ORDERED = INTEGERS | 1 << LAM_CLASS_REAL,
    NUMBERS = ORDERED | 1 << LAM_CLASS_COMPLEX,
    TRUTHS = INTEGERS | 1 << LAM_CLASS_LOGICAL,
    PAIRS = 1 << LAM_CLASS_PAIR,
    ANYTHING = ~0,
};

#define ROW(name, classes) [LAM_OP_##name] = {LAM_ID_##name, "MPI_" #name, classes}

static const struct row {
    enum lam_id id;
    char name[sizeof "MPI_REPLACE"];
    int classes;
} rows[LAM_OP_USER] = {
    ROW(SUM, NUMBERS),      ROW(PROD, NUMBERS),   ROW(MIN, ORDERED),  ROW(MAX, ORDERED),
    ROW(LAND, TRUTHS),      ROW(LOR, TRUTHS),     ROW(LXOR, TRUTHS),  ROW(BAND, INTEGERS),
    ROW(BOR, INTEGERS),     ROW(BXOR, INTEGERS),  ROW(MINLOC, PAIRS), ROW(MAXLOC, PAIRS),
    ROW(REPLACE, ANYTHING), ROW(NO_OP, ANYTHING),
};

static struct lam_op predefined[LAM_OP_USER];

static void destroy(struct lam_object *object)
{
    struct lam_op *op = (struct lam_op *)object;
    assert(op->code == LAM_OP_USER);
    lam_object_remove(&op->object);
    if (op->inner.destroy)
        op->inner.destroy(op->inner.state);
    free(op);
}

static const struct lam_object_ops object_ops = {.kind = LAM_KIND_OP, .destroy = destroy};

static bool only_accumulates(enum lam_op_code code)
{
    return code == LAM_OP_REPLACE || code == LAM_OP_NO_OP;
}

void lam_op_prepare(void)
{
    for (enum lam_op_code code = 0; code < LAM_OP_USER; code++) {
        struct lam_op *op = &predefined[code];
        lam_object_predefine(&op->object, &object_ops, rows[code].id);
        op->code = code;
        op->commutative = !only_accumulates(code);
        op->name = rows[code].name;
    }
}

struct lam_op *lam_op_of_code(unsigned code)
{
    return code < LAM_OP_USER ? &predefined[code] : NULL;
}

int lam_op_create(lam_any_function *function, bool commutative, struct lam_op **result, bool large)
{
    struct lam_op *op = lam_allocate(1, sizeof *op);
    *op = (struct lam_op){.code = LAM_OP_USER,
                          .commutative = commutative,
                          .name = "a user's operation",
                          .function = function,
                          .large = large};
    lam_object_add(&op->object, &object_ops);
    *result = op;
    return MPI_SUCCESS;
}

int lam_op_free(struct lam_op *op)
{
    if (op->code != LAM_OP_USER)
        return lam_fail(MPI_ERR_OP, "%s is predefined, and cannot be freed", op->name);
    if (op->freed)
        return lam_fail(MPI_ERR_OP, "the operation has been freed already");
    op->freed = true;
    lam_op_release(op);
    return MPI_SUCCESS;
}

int lam_op_commutative(struct lam_op *op, bool *commutative)
{
    *commutative = op->commutative;
    return MPI_SUCCESS;
}

static int check_type(const struct lam_op *op, const struct lam_type *type)
{
    const struct lam_type *uniform = type->uniform;
    if (type->size == 0)
        return MPI_SUCCESS;
    if (!uniform)
        return lam_fail(MPI_ERR_OP, "%s is not defined on %s, which mixes predefined types",
                        op->name, lam_type_label(type));
    if (!(rows[op->code].classes & 1 << uniform->class))
        return lam_fail(MPI_ERR_OP, "%s is not defined on %s", op->name, uniform->name);
    if (!LAM_HAVE_HALF && uniform->form == LAM_FORM_HALF && !only_accumulates(op->code))
        return lam_fail(MPI_ERR_OP, "%s on %s needs a library built by a compiler with _Float16",
                        op->name, uniform->name);
    return MPI_SUCCESS;
}

int lam_op_check(const struct lam_op *op, const struct lam_type *type)
{
    if (only_accumulates(op->code))
        return lam_fail(MPI_ERR_OP, "%s is only for one-sided accumulates", op->name);
    return op->code == LAM_OP_USER ? MPI_SUCCESS : check_type(op, type);
}

int lam_op_check_accumulate(const struct lam_op *op, const struct lam_type *type)
{
    if (op->code == LAM_OP_USER)
        return lam_fail(MPI_ERR_OP, "an accumulate takes only predefined operations");
    return check_type(op, type);
}
