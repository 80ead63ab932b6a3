/* Applies an operation to buffers of any datatype. */
#include "api/op.h"
#include "libmpi/core/abort.h"
#include "libmpi/core/callback.h"
#include "libmpi/datatype/cursor.h"
#include "libmpi/op/kernel.h"

#include <stdlib.h>

enum { TEMPORARY_BYTES = 64 << 10 };

static void copy(void *to, const void *from, int64_t count, const struct lam_type *type)
{
    if (to == from)
        return;
    struct lam_type *items = (struct lam_type *)type;
    lam_buffer_copy((struct lam_buffer){to, count, items},
                    (struct lam_buffer){(void *)from, count, items});
}

typedef void wrapper_function(void *in, void *inout, int *count, void *datatype,
                              lam_any_function *inner, void *state);

static void call_user(const struct lam_op *op, const char *in, char *inout, int64_t count,
                      const struct lam_type *type)
{
    int64_t most = op->large ? count : INT_MAX;
    struct lam_callback callback;
    lam_callback_begin(&callback);
    for (int64_t done = 0; done < count; done += most) {
        /* The function gets these by address, and might change them. */
        MPI_Datatype handle = LAM_HANDLE(MPI_Datatype, type);
        MPI_Fint number = LAM_HANDLE_TO_INT(handle);
        void *datatype = op->fortran ? (void *)&number : &handle;
        MPI_Count length = LAM_MIN(most, count - done);
        int short_length = (int)length;
        void *left = lam_address_plus(in, done * type->extent);
        void *right = lam_address_plus(inout, done * type->extent);
        if (op->large)
            ((MPI_User_function_c *)op->function)(left, right, &length, datatype);
        else if (op->inner.function)
            ((wrapper_function *)op->function)(left, right, &short_length, datatype,
                                               op->inner.function, op->inner.state);
        else
            ((MPI_User_function *)op->function)(left, right, &short_length, datatype);
    }
    lam_callback_end(&callback);
}

/* Room for a batch of at most `count` items. Its buffer's count is that of a batch. */
static struct lam_mirror create_temporary(int64_t count, const struct lam_type *type)
{
    struct lam_buffer batch = {NULL,
                               LAM_MIN(count, TEMPORARY_BYTES / (llabs(type->extent) + 1) + 1),
                               (struct lam_type *)type};
    struct lam_mirror temporary;
    if (lam_mirror_create(batch, false, &temporary) != MPI_SUCCESS)
        lam_abort_job(MPI_ERR_NO_MEM, lam_format("no memory for an item of %s, to reduce it",
                                                 lam_type_label(type)));
    return temporary;
}

/* A user's function overwrites its right operand, so a result for the left goes through a copy. */
static void call_user_into_left(const struct lam_op *op, char *left, const char *right,
                                int64_t count, const struct lam_type *type)
{
    struct lam_mirror temporary = create_temporary(count, type);
    char *result = temporary.buffer.base;
    for (int64_t done = 0, length; done < count; done += length) {
        length = LAM_MIN(temporary.buffer.count, count - done);
        char *part = lam_address_plus(left, done * type->extent);
        copy(result, lam_address_plus(right, done * type->extent), length, type);
        call_user(op, part, result, length, type);
        copy(part, result, length, type);
    }
    free(temporary.memory);
}

/* Any of the three may be in GPU memory, so the work is done on copies, a batch at a time. */
static __attribute__((noinline)) void combine_on_host(const struct lam_op *op, const void *left,
                                                      const void *right, void *out, int64_t count,
                                                      const struct lam_type *view)
{
    struct lam_mirror lefts = create_temporary(count, view), rights = create_temporary(count, view);
    for (int64_t done = 0, length; done < count; done += length) {
        length = lefts.buffer.count = rights.buffer.count =
            LAM_MIN(lefts.buffer.count, count - done);
        struct lam_buffer part = {NULL, length, (struct lam_type *)view};
        part.base = lam_address_plus(left, done * view->extent);
        lam_buffer_copy(lefts.buffer, part);
        part.base = lam_address_plus(right, done * view->extent);
        lam_buffer_copy(rights.buffer, part);
        lam_op_apply(op, lefts.buffer.base, rights.buffer.base, length, rights.buffer.type);
        part.base = lam_address_plus(out, done * view->extent);
        lam_buffer_copy(part, rights.buffer);
    }
    free(lefts.memory);
    free(rights.memory);
}

static __attribute__((noinline)) void combine_by_user(const struct lam_op *op, const void *left,
                                                      const void *right, void *out, int64_t count,
                                                      const struct lam_type *type)
{
    if (lam_type_is_view(type)) {
        combine_on_host(op, left, right, out, count, type);
    } else if (out == left && out != right) {
        call_user_into_left(op, out, right, count, type);
    } else {
        copy(out, right, count, type);
        call_user(op, left, out, count, type);
    }
}

static __attribute__((noinline)) void combine_by_spans(enum lam_op_code code, const char *left,
                                                       const char *right, char *out, int64_t count,
                                                       const struct lam_type *type)
{
    const struct lam_type *element = type->uniform;
    int64_t bytes = count * type->size;
    struct lam_cursor cursor;
    lam_cursor_seek(&cursor, lam_type_program(type), 0);
    while (cursor.position < bytes) {
        /* Pairs with padding are taken singly, and a hole may cut one into two spans. */
        struct lam_span span =
            lam_cursor_next(&cursor, element->dense ? bytes - cursor.position : element->size);
        if (span.bytes < element->size)
            span.bytes += lam_cursor_next(&cursor, element->size - span.bytes).bytes;
        lam_kernel_run(code, element, lam_address_plus(left, span.offset),
                       lam_address_plus(right, span.offset), lam_address_plus(out, span.offset),
                       span.bytes / element->size);
    }
}

void lam_op_combine(const struct lam_op *op, const void *left, const void *right, void *out,
                    int64_t count, const struct lam_type *type)
{
    if (count == 0 || type->size == 0)
        return;
    if (op->code == LAM_OP_USER)
        combine_by_user(op, left, right, out, count, type);
    else if (op->code == LAM_OP_REPLACE || op->code == LAM_OP_NO_OP)
        copy(out, op->code == LAM_OP_REPLACE ? left : right, count, type);
    else if (LAM_LIKELY(type->uniform == type))
        lam_kernel_run(op->code, type, left, right, out, count);
    else if (lam_type_is_view(type))
        combine_on_host(op, left, right, out, count, type);
    else
        combine_by_spans(op->code, left, right, out, count, type);
}

void lam_op_apply(const struct lam_op *op, const void *in, void *inout, int64_t count,
                  const struct lam_type *type)
{
    lam_op_combine(op, in, inout, inout, count, type);
}

int lam_reduce_local(const void *in, struct lam_buffer inout, struct lam_op *op)
{
    struct lam_buffer operand;
    int rc = lam_arg_buffer(in, inout.count, LAM_HANDLE(MPI_Datatype, inout.type), "inbuf", "count",
                            "datatype", &operand);
    if (rc == MPI_SUCCESS)
        rc = lam_op_check(op, inout.type);
    if (rc != MPI_SUCCESS)
        return rc;
    if (in == inout.base && lam_buffer_bytes(inout) > 0)
        return lam_fail(MPI_ERR_BUFFER, "inbuf and inoutbuf must not be the same buffer");
    lam_op_apply(op, in, inout.base, inout.count, inout.type);
    return MPI_SUCCESS;
}
