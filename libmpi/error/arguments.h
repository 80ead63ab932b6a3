/* The checks that the common kinds of the API table use. Each returns an error class, and its
 * message names the argument and its value. */
#pragma once

#include "libmpi/core/call.h"
#include "libmpi/error/error.h"

#include <limits.h>

#define LAM_EXPORT __attribute__((visibility("default")))

struct lam_comm;
struct lam_errhandler;
struct lam_group;
struct lam_info;
struct lam_message;
struct lam_op;
struct lam_request;
struct lam_session;
struct lam_type;
struct lam_win;

/* Fails unless this process has joined its job. */
int lam_arg_started(void);

/* Fails with `class` if the text has more than `most` characters. */
int lam_arg_length(const char *text, size_t most, int class, const char *name);

int lam_arg_null(const char *name) __attribute__((cold));
int lam_arg_bad_handle(uintptr_t index, enum lam_kind kind, int class, const char *name)
    __attribute__((cold));

/* The handle of a group, which may be NULL, one of whose holds passes to the program. */
MPI_Group lam_group_hand_out(struct lam_group *group);

/* Stores the handle's object in `result`. */
#define LAM_ARG_OBJECT(handle, kind, class, name, result)            \
    (LAM_LIKELY((result) = lam_object_find(LAM_INDEX(handle), kind)) \
         ? MPI_SUCCESS                                               \
         : (lam_arg_bad_handle(LAM_INDEX(handle), kind, class, name), class))

static inline int lam_arg_pointer(const void *pointer, const char *name)
{
    return LAM_LIKELY(pointer) ? MPI_SUCCESS : lam_arg_null(name);
}

static inline int lam_arg_array(const void *array, int64_t length, const char *name)
{
    return length > 0 ? lam_arg_pointer(array, name) : MPI_SUCCESS;
}

static inline int lam_arg_natural(int64_t value, int class, const char *name)
{
    if (LAM_LIKELY(value >= 0))
        return MPI_SUCCESS;
    return lam_fail(class, "%s is %lld, but must not be negative", name, (long long)value);
}

/* An array of counts or displacements as the program gave it: ints, or 64-bit numbers. */
struct lam_numbers {
    const void *items;
    bool wide;
};

#define LAM_NUMBERS(array) ((struct lam_numbers){array, sizeof *(array) == sizeof(int64_t)})

static inline int64_t lam_number(struct lam_numbers numbers, int64_t i)
{
    return numbers.wide ? ((const int64_t *)numbers.items)[i] : ((const int *)numbers.items)[i];
}
