/* File pointers: each rank's own, and the shared one. */
#include "libmpi/io/pointer.h"

#include "api/io.h"
#include "api/rma.h"
#include "libmpi/coll/coll.h"
#include "libmpi/op/op.h"
#include "libmpi/rma/window.h"

#include <stdio.h>
#include <stdlib.h>

struct lam_shared_pointer {
    struct lam_win *window; /* NULL if the file has one rank. */
    int64_t value;          /* On rank 0. */
};

int lam_shared_pointer_create(struct lam_file *file)
{
    struct lam_shared_pointer *shared = lam_allocate(1, sizeof *shared);
    shared->value = file->pointer;
    int rc = MPI_SUCCESS;
    if (file->comm->size > 1)
        rc = lam_win_create_counter(&shared->value, file->comm, &shared->window);
    if (rc == MPI_SUCCESS && shared->window) {
        /* Reports must name the file, since the program knows of no window. */
        memcpy(shared->window->comm->name, file->comm->name, sizeof file->comm->name);
        rc = lam_win_lock_all(MPI_MODE_NOCHECK, shared->window);
    }
    if (rc == MPI_SUCCESS)
        file->shared = shared;
    else
        free(shared);
    return rc;
}

int lam_shared_pointer_destroy(struct lam_file *file)
{
    int rc = MPI_SUCCESS;
    if (file->shared->window) {
        int unlocked = lam_win_unlock_all(file->shared->window);
        int freed = lam_win_free(file->shared->window, NULL);
        rc = unlocked != MPI_SUCCESS ? unlocked : freed;
    }
    free(file->shared);
    file->shared = NULL;
    return rc;
}

int lam_shared_pointer_advance(struct lam_file *file, int64_t etypes, int64_t *before)
{
    struct lam_shared_pointer *shared = file->shared;
    if (!shared->window) {
        *before = shared->value;
        shared->value += etypes;
        return MPI_SUCCESS;
    }
    int rc = lam_fetch_and_op(&etypes, before, lam_type_of(LAM_ID_INT64_T), 0, 0,
                              lam_op_of(LAM_ID_SUM), shared->window);
    return rc != MPI_SUCCESS ? rc : lam_win_flush(0, shared->window);
}

static struct lam_buffer numbers(int64_t *values, int count)
{
    return (struct lam_buffer){values, count, lam_type_of(LAM_ID_INT64_T)};
}

int lam_shared_pointer_advance_together(struct lam_file *file, int64_t etypes, int64_t *before)
{
    int rc = file->comm->rank == 0 ? lam_shared_pointer_advance(file, etypes, before) : MPI_SUCCESS;
    int told = lam_coll_bcast(numbers(before, 1), 0, file->comm);
    return rc != MPI_SUCCESS ? rc : told;
}

int lam_shared_pointer_advance_in_order(struct lam_file *file, int64_t etypes, int64_t *before)
{
    int64_t *all = lam_allocate((size_t)file->comm->size, sizeof *all), earlier = 0, total = 0;
    int rc = lam_coll_allgather(numbers(&etypes, 1), numbers(all, 1), file->comm);
    for (int rank = 0; rank < file->comm->size; rank++) {
        earlier += rank < file->comm->rank ? all[rank] : 0;
        total += all[rank];
    }
    free(all);
    *before = 0;
    if (rc == MPI_SUCCESS)
        rc = lam_shared_pointer_advance_together(file, total, before);
    *before += earlier;
    return rc;
}

int lam_shared_pointer_read_together(struct lam_file *file, int64_t *value)
{
    int rc = lam_coll_barrier(file->comm);
    return rc != MPI_SUCCESS ? rc : lam_shared_pointer_advance_together(file, 0, value);
}

static int find_target(struct lam_file *file, int64_t current, int64_t offset, int whence,
                       int64_t *target)
{
    int64_t origin = whence == MPI_SEEK_CUR ? current : 0, size;
    if (whence == MPI_SEEK_END) {
        int rc = lam_file_get_size(file, &size);
        if (rc != MPI_SUCCESS)
            return rc;
        origin = lam_file_view_end(&file->view, size);
    } else if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR) {
        return lam_fail(MPI_ERR_ARG,
                        "whence is %d, which is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END",
                        whence);
    }
    if (__builtin_add_overflow(origin, offset, target) || *target < 0)
        return lam_fail(MPI_ERR_ARG, "offset is %lld, which from %lld leads outside the view",
                        (long long)offset, (long long)origin);
    return MPI_SUCCESS;
}

int lam_file_seek(struct lam_file *file, MPI_Offset offset, int whence)
{
    int64_t target;
    int rc = lam_file_check_seekable(file);
    if (rc == MPI_SUCCESS)
        rc = find_target(file, file->pointer, offset, whence, &target);
    if (rc == MPI_SUCCESS)
        file->pointer = target;
    return rc;
}

/* The ranks may be of different ABIs. */
static int whence_to_wire(int whence)
{
    return whence == MPI_SEEK_SET   ? SEEK_SET
           : whence == MPI_SEEK_CUR ? SEEK_CUR
           : whence == MPI_SEEK_END ? SEEK_END
                                    : whence;
}

int lam_file_seek_shared(struct lam_file *file, MPI_Offset offset, int whence)
{
    int64_t current = 0, target = 0;
    int rc = lam_file_check_seekable(file);
    if (rc == MPI_SUCCESS)
        rc = lam_file_check_same(file->comm, offset, "offset");
    if (rc == MPI_SUCCESS)
        rc = lam_file_check_same(file->comm, whence_to_wire(whence), "whence");
    if (rc == MPI_SUCCESS)
        rc = lam_shared_pointer_advance_together(file, 0, &current);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = find_target(file, current, offset, whence, &target);
    int moved = lam_shared_pointer_advance_together(file, rc == MPI_SUCCESS ? target - current : 0,
                                                    &current);
    return rc != MPI_SUCCESS ? rc : moved;
}

int lam_file_get_position(struct lam_file *file, int64_t *offset)
{
    *offset = file->pointer;
    return lam_file_check_seekable(file);
}

int lam_file_get_position_shared(struct lam_file *file, int64_t *offset)
{
    return lam_shared_pointer_advance(file, 0, offset);
}
