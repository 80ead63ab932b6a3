/* The public forms of put, get and accumulate, each in terms of lam_armci_transfer(). */
#include "libarmci/transfer.h"

/* These describe the operation of the function that they appear in. */
#define OPERATION(...) (&(struct lam_armci_operation){.call = __func__, .proc = proc, __VA_ARGS__})
#define PUT .action = LAM_ARMCI_PUT
#define GET .action = LAM_ARMCI_GET
#define ACCUMULATE .action = LAM_ARMCI_ACCUMULATE, .type = type, .scale = scale
#define IN_BATCH .batch = lam_armci_batch_of(handle)
#define NONBLOCKING IN_BATCH, .nonblocking = true

static int contiguous(const struct lam_armci_operation *operation, void *from, void *to, int bytes)
{
    lam_armci_transfer(operation, (struct lam_armci_patch){from, NULL},
                       (struct lam_armci_patch){to, NULL}, (struct lam_armci_shape){&bytes, 0});
    return 0;
}

static int strided(const struct lam_armci_operation *operation, void *from, const int *from_strides,
                   void *to, const int *to_strides, const int *counts, int levels)
{
    if (levels > 0 && (!from_strides || !to_strides))
        lam_armci_fail(operation->call, "an array of strides is NULL");
    lam_armci_transfer(operation, (struct lam_armci_patch){from, from_strides},
                       (struct lam_armci_patch){to, to_strides},
                       (struct lam_armci_shape){counts, levels});
    return 0;
}

static void each_piece(const struct lam_armci_operation *operation, const armci_giov_t *vector)
{
    lam_armci_check_size(operation->call, "ptr_array_len", vector->ptr_array_len);
    for (int i = 0; i < vector->ptr_array_len; i++)
        contiguous(operation, vector->src_ptr_array[i], vector->dst_ptr_array[i], vector->bytes);
}

/* The pieces of a blocking call travel together too, as a batch of their own. */
static int vectored(struct lam_armci_operation *operation, const armci_giov_t *vectors, int count)
{
    bool blocking = !operation->nonblocking;
    lam_armci_check_size(operation->call, "the number of vectors", count);
    if (blocking) {
        operation->batch = lam_armci_batch_of(&(armci_hdl_t){0});
        operation->nonblocking = true;
    }
    for (int i = 0; i < count; i++)
        each_piece(operation, &vectors[i]);
    if (blocking) {
        lam_armci_lock();
        lam_armci_pending_wait(operation->batch, operation->proc);
        lam_armci_unlock();
    }
    return 0;
}

int ARMCI_Put(void *from, void *to, int bytes, int proc)
{
    return contiguous(OPERATION(PUT), from, to, bytes);
}

int ARMCI_Get(void *from, void *to, int bytes, int proc)
{
    return contiguous(OPERATION(GET), from, to, bytes);
}

int ARMCI_Acc(int type, void *scale, void *from, void *to, int bytes, int proc)
{
    return contiguous(OPERATION(ACCUMULATE), from, to, bytes);
}

int ARMCI_NbPut(void *from, void *to, int bytes, int proc, armci_hdl_t *handle)
{
    return contiguous(OPERATION(PUT, NONBLOCKING), from, to, bytes);
}

int ARMCI_NbGet(void *from, void *to, int bytes, int proc, armci_hdl_t *handle)
{
    return contiguous(OPERATION(GET, NONBLOCKING), from, to, bytes);
}

int ARMCI_NbAcc(int type, void *scale, void *from, void *to, int bytes, int proc,
                armci_hdl_t *handle)
{
    return contiguous(OPERATION(ACCUMULATE, NONBLOCKING), from, to, bytes);
}

int ARMCI_PutS(void *from, int from_strides[], void *to, int to_strides[], int counts[], int levels,
               int proc)
{
    return strided(OPERATION(PUT), from, from_strides, to, to_strides, counts, levels);
}

int ARMCI_GetS(void *from, int from_strides[], void *to, int to_strides[], int counts[], int levels,
               int proc)
{
    return strided(OPERATION(GET), from, from_strides, to, to_strides, counts, levels);
}

int ARMCI_AccS(int type, void *scale, void *from, int from_strides[], void *to, int to_strides[],
               int counts[], int levels, int proc)
{
    return strided(OPERATION(ACCUMULATE), from, from_strides, to, to_strides, counts, levels);
}

int ARMCI_NbPutS(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                 int levels, int proc, armci_hdl_t *handle)
{
    return strided(OPERATION(PUT, NONBLOCKING), from, from_strides, to, to_strides, counts, levels);
}

int ARMCI_NbGetS(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                 int levels, int proc, armci_hdl_t *handle)
{
    return strided(OPERATION(GET, NONBLOCKING), from, from_strides, to, to_strides, counts, levels);
}

int ARMCI_NbAccS(int type, void *scale, void *from, int from_strides[], void *to, int to_strides[],
                 int counts[], int levels, int proc, armci_hdl_t *handle)
{
    return strided(OPERATION(ACCUMULATE, NONBLOCKING), from, from_strides, to, to_strides, counts,
                   levels);
}

int ARMCI_PutV(armci_giov_t *vectors, int count, int proc)
{
    return vectored(OPERATION(PUT), vectors, count);
}

int ARMCI_GetV(armci_giov_t *vectors, int count, int proc)
{
    return vectored(OPERATION(GET), vectors, count);
}

int ARMCI_AccV(int type, void *scale, armci_giov_t *vectors, int count, int proc)
{
    return vectored(OPERATION(ACCUMULATE), vectors, count);
}

int ARMCI_NbPutV(armci_giov_t *vectors, int count, int proc, armci_hdl_t *handle)
{
    return vectored(OPERATION(PUT, NONBLOCKING), vectors, count);
}

int ARMCI_NbGetV(armci_giov_t *vectors, int count, int proc, armci_hdl_t *handle)
{
    return vectored(OPERATION(GET, NONBLOCKING), vectors, count);
}

int ARMCI_NbAccV(int type, void *scale, armci_giov_t *vectors, int count, int proc,
                 armci_hdl_t *handle)
{
    return vectored(OPERATION(ACCUMULATE, NONBLOCKING), vectors, count);
}

static int raise_flag(const struct lam_armci_operation *operation, int *flag, int value)
{
    lam_armci_fence(operation->proc);
    contiguous(operation, &value, flag, sizeof value);
    /* The target is waiting for the flag, and the caller may never fence. */
    lam_armci_fence(operation->proc);
    return 0;
}

int ARMCI_Put_flag(void *from, void *to, int bytes, int *flag, int value, int proc)
{
    contiguous(OPERATION(PUT), from, to, bytes);
    return raise_flag(OPERATION(PUT), flag, value);
}

int ARMCI_PutS_flag(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                    int levels, int *flag, int value, int proc)
{
    strided(OPERATION(PUT), from, from_strides, to, to_strides, counts, levels);
    return raise_flag(OPERATION(PUT), flag, value);
}

/* A value lives on the stack, so even its nonblocking put waits until MPI has taken it. */
#define DEFINE_VALUE_CALLS(Name, type)                                              \
    int ARMCI_PutValue##Name(type value, void *to, int proc)                        \
    {                                                                               \
        return contiguous(OPERATION(PUT), &value, to, sizeof value);                \
    }                                                                               \
    int ARMCI_NbPutValue##Name(type value, void *to, int proc, armci_hdl_t *handle) \
    {                                                                               \
        return contiguous(OPERATION(PUT, IN_BATCH), &value, to, sizeof value);      \
    }                                                                               \
    type ARMCI_GetValue##Name(void *from, int proc)                                 \
    {                                                                               \
        type value;                                                                 \
        contiguous(OPERATION(GET), from, &value, sizeof value);                     \
        return value;                                                               \
    }

DEFINE_VALUE_CALLS(Int, int)
DEFINE_VALUE_CALLS(Long, long)
DEFINE_VALUE_CALLS(Float, float)
DEFINE_VALUE_CALLS(Double, double)
