/* Error handlers, as objects. error.h raises errors to them. */
#pragma once

#include "libmpi/core/object.h"
#include "libmpi/error/error.h"

struct lam_errhandler {
    struct lam_object object;
    enum lam_kind serves; /* LAM_KIND_NONE for the predefined ones, which serve every kind. */
    bool fortran;         /* The function takes Fortran's handle. */
    lam_any_function *function;
    struct lam_closure inner; /* If it is set, `function` takes its address after the code. */
    int64_t handles;          /* How many of the holds are the program's. */
};

/* Makes the predefined handlers. */
void lam_errhandler_prepare(void);

/* A predefined handler, such as LAM_ID_ERRORS_RETURN. */
static inline struct lam_errhandler *lam_errhandler_of(enum lam_id id)
{
    return lam_object_at(id);
}

/* The predefined handler that a value of mpi_initial_errhandler names, or NULL. */
struct lam_errhandler *lam_errhandler_named(const char *name);

/* The handler that the predefined communicators start with, and that serves before MPI_Init. */
struct lam_errhandler *lam_errhandler_initial(void);
const char *lam_errhandler_initial_name(void);

static inline struct lam_errhandler *lam_errhandler_hold(struct lam_errhandler *errhandler)
{
    errhandler->object.holds++;
    return errhandler;
}

void lam_errhandler_release(struct lam_errhandler *errhandler);

/* Finds a handler that was made for objects of this kind, or else leaves `errhandler` alone. */
int lam_arg_errhandler(MPI_Errhandler handle, enum lam_kind kind,
                       struct lam_errhandler **errhandler);

/* The object whose handler takes the errors that belong to none; NULL if there is no world. */
struct lam_object *lam_errhandler_stand_in(void);
