/* The values of the predefined attributes. */
#include "libmpi/attr/predefined.h"

#include "libmpi/error/code.h"
#include "libmpi/rma/window.h"

#include <limits.h>

static int tag_ub = INT_MAX, io = MPI_ANY_SOURCE, host = MPI_PROC_NULL;
static int wtime_is_global, appnum, universe_size;

int *lam_job_attribute(int key)
{
    if (lam_self && universe_size == 0) {
        wtime_is_global = lam_self->node_count == 1;
        appnum = lam_self->appnum;
        universe_size = LAM_MAX(lam_self->universe_size, lam_self->size);
    }
    static const struct {
        int key, *value;
    } attributes[] = {
        {MPI_TAG_UB, &tag_ub},
        {MPI_IO, &io},
        {MPI_HOST, &host},
        {MPI_WTIME_IS_GLOBAL, &wtime_is_global},
        {MPI_APPNUM, &appnum},
        {MPI_UNIVERSE_SIZE, &universe_size},
        {MPI_LASTUSEDCODE, &lam_last_used_code},
    };
    for (size_t i = 0; i < LAM_LENGTH(attributes); i++)
        if (attributes[i].key == key)
            return attributes[i].value;
    return NULL;
}

static bool window_attribute(struct lam_win *win, int key, void **value)
{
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

bool lam_predefined_attribute(struct lam_object *owner, int key, void **value)
{
    if (owner->kind == LAM_KIND_WIN)
        return window_attribute((struct lam_win *)owner, key, value);
    int *number = owner->kind == LAM_KIND_COMM ? lam_job_attribute(key) : NULL;
    if (number)
        *value = number;
    return number;
}
