/* The boxes of attributes, and the predefined keys. */
#include "libmpifort/attributes.h"

#include <assert.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct counted_memory {
    long holds;
    max_align_t contents[];
};

struct boxed_integer {
    union lam_fortran_integer for_c;
    MPI_Aint value;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *all_shared; /* A tree of the addresses of their contents. */

static int compare(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

void *lam_fortran_share(size_t bytes, int holds)
{
    struct counted_memory *shared = lam_fortran_allocate(sizeof *shared + bytes);
    shared->holds = holds;
    pthread_mutex_lock(&mutex);
    tsearch(shared->contents, &all_shared, compare);
    pthread_mutex_unlock(&mutex);
    return shared->contents;
}

/* Returns whether the address is that of shared memory. */
static bool add_holds(void *contents, int change)
{
    pthread_mutex_lock(&mutex);
    bool found = tfind(contents, &all_shared, compare);
    if (found) {
        struct counted_memory *shared =
            (void *)((char *)contents - offsetof(struct counted_memory, contents));
        shared->holds += change;
        assert(shared->holds >= 0);
        if (shared->holds == 0 && change < 0) {
            tdelete(contents, &all_shared, compare);
            free(shared);
        }
    }
    pthread_mutex_unlock(&mutex);
    return found;
}

void lam_fortran_hold(void *shared)
{
    add_holds(shared, 1);
}

void lam_fortran_release(void *shared)
{
    add_holds(shared, -1);
}

void *lam_fortran_box(MPI_Aint value, bool narrow, int holds)
{
    struct boxed_integer *box = lam_fortran_share(sizeof *box, holds);
    *box = (struct boxed_integer){{.wide = value}, value};
    if (narrow)
        box->for_c.narrow = (MPI_Fint)value;
    return box;
}

MPI_Aint lam_fortran_unbox(void *value)
{
    bool is_box = add_holds(value, 0);
    return is_box ? ((const struct boxed_integer *)value)->value : (MPI_Aint)value;
}

/* Whether C's attribute for this key is a pointer to an int. */
static bool points_to_int(int key)
{
#ifdef MPI_FT
    if (key == MPI_FT)
        return true;
#endif
    return key == MPI_TAG_UB || key == MPI_IO || key == MPI_HOST || key == MPI_WTIME_IS_GLOBAL ||
           key == MPI_APPNUM || key == MPI_LASTUSEDCODE || key == MPI_UNIVERSE_SIZE ||
           key == MPI_WIN_DISP_UNIT || key == MPI_WIN_CREATE_FLAVOR || key == MPI_WIN_MODEL;
}

int lam_fortran_keyval(MPI_Fint keyval)
{
    int key = (int)((unsigned)keyval - LAM_FORTRAN_KEYVAL_SHIFT);
    return points_to_int(key) || key == MPI_WIN_BASE || key == MPI_WIN_SIZE ? key : keyval;
}

MPI_Aint lam_fortran_attribute(void *value, MPI_Fint keyval)
{
    int key = lam_fortran_keyval(keyval);
    if (points_to_int(key))
        return *(const int *)value;
    return key == MPI_WIN_SIZE ? *(const MPI_Aint *)value : lam_fortran_unbox(value);
}
