/* The checks of the accumulates. */
#include "api/rma.h"
#include "libmpi/rma/locate.h"
#include "libmpi/rma/update.h"

/* Types of the same form pass for each other, as MPI_LONG and MPI_INT64_T do in many programs. */
static int check_element(struct lam_buffer buffer, const struct lam_remote *remote,
                         const char *name)
{
    if (!buffer.type || lam_buffer_bytes(buffer) == 0 || lam_remote_bytes(remote) == 0)
        return MPI_SUCCESS;
    const struct lam_type *ours = buffer.type->uniform, *theirs = remote->type->uniform;
    if (LAM_LIKELY(ours && ours->form == theirs->form && ours->size == theirs->size))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TYPE, "the %s buffer is made of %s, but the target buffer of %s", name,
                    ours ? lam_type_label(ours) : "several types", lam_type_label(theirs));
}

static int accumulate(struct lam_access *access, const struct lam_remote *remote,
                      const struct lam_op *op, struct lam_win *win, struct lam_request **request)
{
    int rc = lam_op_check_accumulate(op, remote->type);
    if (rc == MPI_SUCCESS)
        rc = check_element(access->operand, remote, "origin");
    if (rc == MPI_SUCCESS)
        rc = check_element(access->result, remote, "result");
    if (rc == MPI_SUCCESS)
        rc = lam_remote_check_room(remote, lam_buffer_bytes(access->operand), "origin",
                                   lam_remote_bytes(remote), "target");
    if (rc == MPI_SUCCESS)
        rc = lam_access_locate(win, remote, access);
    if (!access->target)
        return lam_access_done_at_once(win, request, rc);
    access->op = op->code;
    access->element = remote->type->uniform;
    return access->target->ops->accumulate(win, access, request);
}

int lam_accumulate(struct lam_buffer data, const struct lam_remote *remote, struct lam_op *op,
                   struct lam_win *win, struct lam_request **request)
{
    if (op->code == LAM_OP_NO_OP)
        return lam_fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch the old value");
    struct lam_access access = {.action = LAM_ACTION_ACCUMULATE, .operand = data};
    return accumulate(&access, remote, op, win, request);
}

int lam_get_accumulate(struct lam_buffer data, struct lam_buffer room,
                       const struct lam_remote *remote, struct lam_op *op, struct lam_win *win,
                       struct lam_request **request)
{
    struct lam_access access = {.action = LAM_ACTION_FETCH, .operand = data, .result = room};
    int rc = lam_remote_check_room(remote, lam_remote_bytes(remote), "target",
                                   lam_buffer_bytes(room), "result");
    return rc != MPI_SUCCESS ? rc : accumulate(&access, remote, op, win, request);
}

static __attribute__((cold)) int null_buffer(const char *name)
{
    return lam_fail(MPI_ERR_BUFFER, "%s is NULL", name);
}

int lam_fetch_and_op_slow_path(const void *operand, void *result, struct lam_type *type, int rank,
                               MPI_Aint displacement, struct lam_op *op, struct lam_win *win)
{
    const struct lam_type *element = lam_type_original(type);
    if (LAM_UNLIKELY(!element->permanent))
        return lam_fail(MPI_ERR_TYPE, "datatype is %s, but must be predefined",
                        lam_type_label(type));
    bool reads_operand = op->code != LAM_OP_NO_OP;
    if (LAM_UNLIKELY(rank != MPI_PROC_NULL && (!result || (reads_operand && !operand))))
        return null_buffer(result ? "origin_addr" : "result_addr");
    struct lam_access access = {.action = LAM_ACTION_FETCH,
                                .op = op->code,
                                .element = element,
                                .operand = {(void *)operand, reads_operand ? 1 : 0, type},
                                .result = {result, 1, type}};
    int rc = lam_op_check_accumulate(op, type);
    if (LAM_LIKELY(rc == MPI_SUCCESS))
        rc = lam_access_locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
    return LAM_LIKELY(access.target) ? access.target->ops->fetch_and_op(win, &access, NULL) : rc;
}

static bool can_be_compared(const struct lam_type *type)
{
    return type->permanent &&
           (type->class == LAM_CLASS_SIGNED || type->class == LAM_CLASS_BYTE ||
            type->class == LAM_CLASS_UNSIGNED || type->class == LAM_CLASS_LOGICAL);
}

static const void *copy_to_host(void *copy, const void *item, struct lam_type *view)
{
    lam_buffer_copy(lam_buffer_of_bytes(copy, view->size),
                    (struct lam_buffer){(void *)item, 1, view});
    return copy;
}

int lam_compare_and_swap(const void *value, const void *expected, void *result,
                         struct lam_type *type, int rank, MPI_Aint displacement,
                         struct lam_win *win)
{
    struct lam_type *element = lam_type_original(type);
    if (!can_be_compared(element))
        return lam_fail(MPI_ERR_TYPE,
                        "datatype is %s, but must be a predefined integer, logical or byte type",
                        lam_type_label(type));
    if (rank != MPI_PROC_NULL && !(value && expected))
        return null_buffer(value ? "compare_addr" : "origin_addr");
    if (rank != MPI_PROC_NULL && !result)
        return null_buffer("result_addr");
    char copies[2][LAM_ELEMENT_BYTES];
    if (rank != MPI_PROC_NULL && type != element) {
        value = copy_to_host(copies[0], value, type);
        expected = copy_to_host(copies[1], expected, type);
    }
    struct lam_access access = {.action = LAM_ACTION_SWAP,
                                .element = element,
                                .operand = {(void *)value, 1, element},
                                .result = {result, 1, type},
                                .expected = expected};
    int rc = lam_access_locate(win, &(struct lam_remote){rank, displacement, 1, type}, &access);
    return access.target ? access.target->ops->compare_and_swap(win, &access, NULL) : rc;
}
