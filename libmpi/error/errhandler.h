/* Error handlers. */
#pragma once

#include "libmpi/core/call.h"

struct lam_errhandler {
    struct lam_object object;
    enum lam_kind serves; /* LAM_KIND_NONE for the predefined ones, which serve every kind. */
    bool fortran;         /* The function takes Fortran's handle. */
    lam_any_function *function;
    int64_t handles; /* How many of the holds are the program's. */
};

/* Where the error of this thread's call is to go. All is zero while nothing is blamed. */
extern LAM_THREAD_LOCAL struct lam_blame {
    struct lam_errhandler *errhandler; /* Held. */
    struct lam_object object; /* A copy of what it is called for, which may be gone by then. */
    struct lam_comm *comm;    /* Held, if the object is a communicator or a window. */
} lam_blamed;

/* Makes the predefined handlers. */
void lam_errhandler_prepare(void);

/* The object of a predefined handle. */
static inline struct lam_errhandler *lam_errhandler_of(enum lam_id id)
{
    return lam_object_at(id);
}

static inline struct lam_errhandler *lam_errhandler_hold(struct lam_errhandler *errhandler)
{
    errhandler->object.holds++;
    return errhandler;
}

void lam_errhandler_release(struct lam_errhandler *errhandler);

/* Finds a handler that was made for objects of this kind, or else leaves `errhandler` alone. */
int lam_arg_errhandler(MPI_Errhandler handle, enum lam_kind kind,
                       struct lam_errhandler **errhandler);

/* Like lam_blame(), for a file. Its handler is given the handle even if that is freed. */
void lam_blame_object(struct lam_object *owner) __attribute__((cold));

/* Drops the blame for an error that will not be raised after all. */
void lam_blame_forget(void);

/* As the library closes: frees what was kept for a handler that never returned. */
void lam_errhandler_close(void);
