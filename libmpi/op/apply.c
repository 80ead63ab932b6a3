/* Applies an operation to buffers of any datatype. */
#include "api/op.h"
#include "libmpi/core/callback.h"
#include "libmpi/datatype/cursor.h"
#include "libmpi/op/kernel.h"

#include <stdalign.h>
#include <stdlib.h>

enum { TEMPORARY_BYTES = 64 << 10 };

static void copy(void *to, const void *from, int64_t count, const struct lam_type *type)
{
    if (to == from)
        return;
    struct lam_type *items = (struct lam_type *)type;
    struct lam_data target = lam_buffer_data((struct lam_buffer){to, count, items});
    struct lam_data source = lam_buffer_data((struct lam_buffer){(void *)from, count, items});
    lam_data_copy(&target, &source, source.bytes);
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

/* A user's function overwrites its right operand, so a result for the left goes through a copy. */
static void call_user_into_left(const struct lam_op *op, char *left, const char *right,
                                int64_t count, const struct lam_type *type)
{
    int64_t batch = LAM_MIN(count, TEMPORARY_BYTES / (llabs(type->extent) + 1) + 1);
    /* The function may assign whole structs, so their padding must exist too. */
    struct lam_range reach = lam_type_reach(type, batch);
    int64_t padding = alignof(max_align_t), low = reach.low & -padding;
    char *memory = lam_reallocate(NULL, (size_t)(reach.high - low + padding), 1);
    char *temporary = lam_address_plus(memory, -low);
    for (int64_t done = 0; done < count; done += batch) {
        int64_t length = LAM_MIN(batch, count - done), offset = done * type->extent;
        char *part = lam_address_plus(left, offset);
        copy(temporary, lam_address_plus(right, offset), length, type);
        call_user(op, part, temporary, length, type);
        copy(part, temporary, length, type);
    }
    free(memory);
}

static __attribute__((noinline)) void combine_by_user(const struct lam_op *op, const void *left,
                                                      const void *right, void *out, int64_t count,
                                                      const struct lam_type *type)
{
    if (out == left && out != right) {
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
