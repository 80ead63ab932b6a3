/* Calls a Fortran program's callbacks. */
#include "libmpifort/callbacks.h"

#include "libmpifort/attributes.h"

#include <string.h>

/* The places of the procedures in a state. */
enum { COPY, DELETE };
enum { QUERY, FREE, CANCEL };
enum { READ, WRITE, EXTENT };

struct callback_state {
    lam_fortran_procedure *procedures[LAM_FORTRAN_MOST_CALLBACKS];
    void *extra;
    union lam_fortran_integer copy_of_extra;
};

/* A procedure takes every argument by address. */
typedef void takes_2(void *, void *);
typedef void takes_3(void *, void *, void *);
typedef void takes_4(void *, void *, void *, void *);
typedef void takes_5(void *, void *, void *, void *, void *);
typedef void takes_7(void *, void *, void *, void *, void *, void *, void *);

void *lam_fortran_state(const struct lam_fortran_call *call, void *extra_state, size_t bytes)
{
    struct callback_state *state = lam_fortran_share(sizeof *state, 1);
    memcpy(state->procedures, call->callbacks, sizeof state->procedures);
    state->extra = bytes > 0 ? memcpy(&state->copy_of_extra, extra_state, bytes) : extra_state;
    return state;
}

static union lam_fortran_integer integer_of(void *attribute, bool narrow)
{
    union lam_fortran_integer integer = {.wide = lam_fortran_unbox(attribute)};
    if (narrow)
        integer.narrow = (MPI_Fint)integer.wide;
    return integer;
}

static int copy_attribute(MPI_Fint owner, int keyval, const struct callback_state *state,
                          void *value, void **copy, int *copied, bool narrow)
{
    union lam_fortran_integer in = integer_of(value, narrow), out = {.wide = 0};
    int rc = MPI_SUCCESS;
    *copied = false;
    ((takes_7 *)state->procedures[COPY])(&owner, &keyval, state->extra, &in, &out, copied, &rc);
    if (rc != MPI_SUCCESS || !*copied)
        return rc;
    /* If the integer stays the same, a pointer that C stored stays a pointer. */
    bool same = narrow ? out.narrow == in.narrow : out.wide == in.wide;
    *copy = same ? value : lam_fortran_box(narrow ? out.narrow : out.wide, narrow, 0);
    return rc;
}

static int delete_attribute(MPI_Fint owner, int keyval, void *value,
                            const struct callback_state *state, bool narrow)
{
    union lam_fortran_integer integer = integer_of(value, narrow);
    int rc = MPI_SUCCESS;
    ((takes_5 *)state->procedures[DELETE])(&owner, &keyval, &integer, state->extra, &rc);
    return rc;
}

#define ATTRIBUTE_CALLBACKS(copy_name, delete_name, Handle, narrow)                            \
    int copy_name(Handle owner, int keyval, void *state, void *value, void *copy, int *copied) \
    {                                                                                          \
        return copy_attribute(LAM_HANDLE_TO_INT(owner), keyval, state, value, copy, copied,    \
                              narrow);                                                         \
    }                                                                                          \
    int delete_name(Handle owner, int keyval, void *value, void *state)                        \
    {                                                                                          \
        return delete_attribute(LAM_HANDLE_TO_INT(owner), keyval, value, state, narrow);       \
    }

ATTRIBUTE_CALLBACKS(lam_fortran_copy_fn, lam_fortran_delete_fn, MPI_Comm, true)
ATTRIBUTE_CALLBACKS(lam_fortran_comm_copy_attr_fn, lam_fortran_comm_delete_attr_fn, MPI_Comm, false)
ATTRIBUTE_CALLBACKS(lam_fortran_type_copy_attr_fn, lam_fortran_type_delete_attr_fn, MPI_Datatype,
                    false)
ATTRIBUTE_CALLBACKS(lam_fortran_win_copy_attr_fn, lam_fortran_win_delete_attr_fn, MPI_Win, false)

int lam_fortran_query_fn(void *shared, MPI_Status *status)
{
    const struct callback_state *state = shared;
    int rc = MPI_SUCCESS;
    ((takes_3 *)state->procedures[QUERY])(state->extra, status, &rc);
    return rc;
}

int lam_fortran_free_fn(void *shared)
{
    const struct callback_state *state = shared;
    int rc = MPI_SUCCESS;
    ((takes_2 *)state->procedures[FREE])(state->extra, &rc);
    lam_fortran_release(shared);
    return rc;
}

int lam_fortran_cancel_fn(void *shared, int complete)
{
    const struct callback_state *state = shared;
    int rc = MPI_SUCCESS;
    ((takes_3 *)state->procedures[CANCEL])(state->extra, &complete, &rc);
    return rc;
}

#define CONVERSION_CALLBACK(name, place, Count)                                            \
    int name(void *memory, MPI_Datatype datatype, Count count, void *file_data,            \
             MPI_Offset position, void *shared)                                            \
    {                                                                                      \
        const struct callback_state *state = shared;                                       \
        int type = LAM_HANDLE_TO_INT(datatype), rc = MPI_SUCCESS;                          \
        ((takes_7 *)state->procedures[place])(memory, &type, &count, file_data, &position, \
                                              state->extra, &rc);                          \
        return rc;                                                                         \
    }

CONVERSION_CALLBACK(lam_fortran_read_conversion_fn, READ, int)
CONVERSION_CALLBACK(lam_fortran_read_conversion_fn_c, READ, MPI_Count)
CONVERSION_CALLBACK(lam_fortran_write_conversion_fn, WRITE, int)
CONVERSION_CALLBACK(lam_fortran_write_conversion_fn_c, WRITE, MPI_Count)

int lam_fortran_dtype_file_extent_fn(MPI_Datatype datatype, MPI_Aint *extent, void *shared)
{
    const struct callback_state *state = shared;
    int type = LAM_HANDLE_TO_INT(datatype), rc = MPI_SUCCESS;
    ((takes_4 *)state->procedures[EXTENT])(&type, extent, state->extra, &rc);
    return rc;
}
