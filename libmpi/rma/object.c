/* A window as an MPI object: its error handler and its attributes. */
#include "libmpi/rma/window.h"

static struct lam_errhandler **errhandler_of(struct lam_object *object)
{
    return &((struct lam_win *)object)->comm->errhandler;
}

static struct lam_attribute_list *attributes_of(struct lam_object *object)
{
    return &((struct lam_win *)object)->attributes;
}

static bool predefined_attribute(struct lam_object *object, int key, void **value)
{
    struct lam_win *win = (struct lam_win *)object;
    if (key == MPI_WIN_BASE)
        *value = win->base;
    else if (key == MPI_WIN_SIZE)
        *value = &win->bytes;
    else if (key == MPI_WIN_DISP_UNIT)
        *value = &win->unit;
    else if (key == MPI_WIN_CREATE_FLAVOR)
        *value = &win->flavor;
    else if (key == MPI_WIN_MODEL)
        *value = &win->model;
    else
        return false;
    return true;
}

const struct lam_object_ops lam_win_object_ops = {.kind = LAM_KIND_WIN,
                                                  .errhandler = errhandler_of,
                                                  .attributes = attributes_of,
                                                  .predefined_attribute = predefined_attribute};
