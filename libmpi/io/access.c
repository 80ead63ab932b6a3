/* Reads and writes: their checks, file pointers, requests and results. */
#include "api/io.h"
#include "api/request.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/io/disk.h"
#include "libmpi/io/pointer.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

static bool writes(enum lam_way way)
{
    return way == LAM_WRITE_ALONE || way == LAM_WRITE_ALL;
}

static bool is_collective(enum lam_way way)
{
    return way == LAM_READ_ALL || way == LAM_WRITE_ALL;
}

int lam_file_check_way(const struct lam_file *file, enum lam_way way)
{
    if (writes(way) && file->amode & MPI_MODE_RDONLY)
        return lam_fail(MPI_ERR_READ_ONLY, "%s was opened with MPI_MODE_RDONLY", file->name);
    if (!writes(way) && file->amode & MPI_MODE_WRONLY)
        return lam_fail(MPI_ERR_ACCESS, "%s was opened with MPI_MODE_WRONLY", file->name);
    return MPI_SUCCESS;
}

int lam_file_find_position(const struct lam_file *file, int64_t offset, int64_t bytes,
                           int64_t *position)
{
    const struct lam_file_view *view = &file->view;
    int64_t end;
    if (!__builtin_mul_overflow(offset, view->etype_bytes, position) &&
        !__builtin_add_overflow(*position, bytes, &end) &&
        !__builtin_mul_overflow(end / LAM_MAX(view->tile->size, 1), view->tile->extent, &end) &&
        !__builtin_add_overflow(end, view->displacement, &end) &&
        !__builtin_add_overflow(end, view->tile->true_lb + view->tile->true_extent, &end))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ARG, "the offset %lld is beyond the largest file", (long long)offset);
}

static int check_whole_etypes(const struct lam_io *access)
{
    int64_t bytes = lam_buffer_bytes(access->buffer), etype_bytes = access->file->view.etype_bytes;
    if (bytes % etype_bytes == 0)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_TYPE,
                    "the data has %lld bytes, which is no whole number of etypes of %lld",
                    (long long)bytes, (long long)etype_bytes);
}

/* Finds where the access begins, and moves the file pointer past it. */
static int place(struct lam_io *access, struct lam_start start, bool collective)
{
    struct lam_file *file = access->file;
    int64_t bytes = lam_buffer_bytes(access->buffer), etypes = bytes / file->view.etype_bytes;
    int rc = start.at == LAM_AT_SHARED ? MPI_SUCCESS : lam_file_check_seekable(file);
    if (start.at == LAM_AT_OWN)
        start.offset = file->pointer;
    else if (start.at == LAM_AT_SHARED && collective)
        rc = lam_shared_pointer_advance_in_order(file, etypes, &start.offset);
    else if (start.at == LAM_AT_SHARED)
        rc = lam_shared_pointer_advance(file, etypes, &start.offset);
    if (rc == MPI_SUCCESS)
        rc = lam_file_find_position(file, start.offset, bytes, &access->position);
    if (rc == MPI_SUCCESS && start.at == LAM_AT_OWN)
        file->pointer += etypes;
    return rc;
}

static int prepare(struct lam_io *access, struct lam_file *file, struct lam_start start,
                   struct lam_buffer buffer, enum lam_way way)
{
    *access =
        (struct lam_io){.file = file, .writing = writes(way), .buffer = buffer, .user = buffer};
    int rc = lam_file_check_way(file, way);
    if (rc == MPI_SUCCESS && file->view.tile->size == 0 && lam_buffer_bytes(buffer) > 0) {
        /* An empty view is at its end from the start. */
        access->buffer.count = access->user.count = 0;
        if (access->writing)
            rc = lam_fail(MPI_ERR_IO, "the view of %s is empty, so data has no place in it",
                          file->name);
    }
    if (rc == MPI_SUCCESS && !lam_datarep_is_native(file->view.datarep))
        rc = lam_io_convert(access, file->view.datarep);
    if (rc == MPI_SUCCESS)
        rc = check_whole_etypes(access);
    if (rc == MPI_SUCCESS)
        rc = place(access, start, is_collective(way));
    else if (start.at == LAM_AT_SHARED && is_collective(way)) /* The others wait for this rank. */
        lam_shared_pointer_advance_in_order(file, 0, &start.offset);
    if (rc != MPI_SUCCESS) {
        free(access->converted);
        return rc;
    }
    /* The datatype is compiled now, since the disk is served without the lock. */
    lam_type_program(access->buffer.type);
    return MPI_SUCCESS;
}

/* For an access that is done. It may be asked many times. */
static int conclude(struct lam_io *access, MPI_Status *status)
{
    if (access->datarep)
        access->rc = lam_io_convert_back(access);
    else if (!access->converted)
        access->user_bytes = access->moved;
    access->datarep = NULL;
    access->reported = true;
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, access->user_bytes);
    if (access->failure)
        return lam_file_fail(access->failure, access->writing ? "write to" : "read from",
                             access->file->name);
    return access->lost_rc != MPI_SUCCESS ? access->lost_rc : access->rc;
}

static int result(struct lam_request *request, MPI_Status *status)
{
    struct lam_io *access = request->state;
    int rc = conclude(access, status);
    if (rc != MPI_SUCCESS)
        lam_blame_object(&access->file->object);
    return rc;
}

/* An access that has begun goes on, which the standard allows. */
static int cancel(struct lam_request *request)
{
    (void)request;
    return MPI_SUCCESS;
}

/* The request may have been freed, or be a split collective that never ended. Its failure is then
 * kept for the next sync or the close. */
static int destroy(struct lam_request *request)
{
    struct lam_io *access = request->state;
    if (access->datarep)
        access->rc = lam_io_convert_back(access);
    bool failed = access->failure || access->lost_rc != MPI_SUCCESS || access->rc != MPI_SUCCESS;
    if (failed && !access->reported)
        access->file->unreported = access->failure ? access->failure : EIO;
    lam_object_release(access->file);
    free(access->converted);
    free(access);
    return MPI_SUCCESS;
}

static const struct lam_request_ops ops = {.result = result, .cancel = cancel, .destroy = destroy};

void lam_io_finish(struct lam_io *access)
{
    assert(access->file->pending > 0);
    access->file->pending--;
    lam_request_finish(access->request);
}

static void work_alone(struct lam_worker_task *task)
{
    lam_disk_access(LAM_CONTAINER(task, struct lam_io, task));
}

static void worked_alone(struct lam_transfer *done)
{
    lam_io_finish(LAM_CONTAINER(done, struct lam_io, task.done));
}

void lam_io_start_alone(struct lam_io *access)
{
    access->task.work = work_alone;
    access->task.done.on_done = worked_alone;
    lam_worker_submit(&access->task);
}

/* Atomic mode needs one lock around each rank's access, which aggregators could not keep. */
static bool uses_module(const struct lam_file *file, struct lam_start start, enum lam_way way)
{
    const struct lam_fcoll_ops *module = file->fcoll->ops;
    return module->start && is_collective(way) && start.at != LAM_AT_SHARED && !file->atomic;
}

static struct lam_about about(const struct lam_io *access)
{
    struct lam_about description = LAM_ABOUT_FILE(access->file);
    description.count = access->user.count;
    description.type = access->user.type;
    return description;
}

static struct lam_request *launch(const struct lam_io *prepared, bool by_module)
{
    struct lam_io *access = lam_duplicate(prepared, 1, sizeof *prepared);
    struct lam_file *file = access->file;
    access->request = lam_request_create(&ops, about(access), false);
    access->request->state = access;
    lam_object_hold(file);
    file->pending++;
    if (by_module)
        ((const struct lam_fcoll_ops *)file->fcoll->ops)->start(access);
    else
        lam_io_start_alone(access);
    return access->request;
}

/* A rank whose access is refused still takes part, with no data, since the others wait for it and
 * it may be their aggregator. That goes on in the background, so that its error is not delayed. */
static int refuse(int rc, struct lam_file *file, struct lam_start start, enum lam_way way)
{
    struct lam_buffer nothing = lam_buffer_of_bytes(NULL, 0);
    struct lam_io empty = {
        .file = file, .writing = writes(way), .buffer = nothing, .user = nothing, .reported = true};
    if (uses_module(file, start, way))
        lam_request_free(launch(&empty, true));
    return rc;
}

int lam_file_start(struct lam_file *file, struct lam_start start, struct lam_buffer buffer,
                   enum lam_way way, struct lam_request **request)
{
    if (is_collective(way))
        LAM_MEET(file->comm, .blocking = false);
    struct lam_io access;
    int rc = prepare(&access, file, start, buffer, way);
    if (rc != MPI_SUCCESS)
        return refuse(rc, file, start, way);
    *request = launch(&access, uses_module(file, start, way));
    return MPI_SUCCESS;
}

static bool is_done(void *request)
{
    return lam_transfer_done(&((const struct lam_request *)request)->transfer);
}

static bool have_met(void *access)
{
    return !((const struct lam_io *)access)->meeting;
}

static void explain_meeting(void *access, struct lam_needs *needs)
{
    if (!have_met(access))
        lam_needs_add_request(needs, ((const struct lam_io *)access)->meeting);
}

static void access_disk(void *access)
{
    lam_disk_access(access);
}

int lam_file_access(struct lam_file *file, struct lam_start start, struct lam_buffer buffer,
                    enum lam_way way, MPI_Status *status)
{
    if (is_collective(way))
        LAM_MEET(file->comm, .blocking = true);
    struct lam_io here, *access = &here;
    struct lam_request *request = NULL;
    int rc = prepare(access, file, start, buffer, way);
    if (rc != MPI_SUCCESS)
        return refuse(rc, file, start, way);
    if (uses_module(file, start, way)) {
        request = launch(access, true);
        access = request->state;
        /* Only the first wait can be a deadlock: once all have come, nothing holds them. */
        lam_wait_explained(have_met, access, &request->about, explain_meeting);
        lam_wait_until(is_done, request, &request->about);
    } else {
        struct lam_about description = about(access);
        lam_work_aside(access_disk, access, &description);
    }
    /* The pointer stops at the end of the file, as it does in POSIX. */
    if (start.at == LAM_AT_OWN)
        file->pointer -=
            (lam_buffer_bytes(access->buffer) - access->moved) / file->view.etype_bytes;
    rc = conclude(access, status);
    if (request)
        lam_request_destroy(request);
    else
        free(access->converted);
    return rc;
}

void lam_file_show_split(const struct lam_file *file, enum lam_request_use use)
{
    /* Observers read the handle of a new request only as the call leaves. */
    static LAM_THREAD_LOCAL MPI_Request handle;
    handle = LAM_HANDLE(MPI_Request, file->split);
    lam_show_requests(&handle, 1, use);
}

int lam_file_begin(struct lam_file *file, struct lam_start start, struct lam_buffer buffer,
                   enum lam_way way)
{
    if (file->split)
        return lam_fail(MPI_ERR_IO, "%s has a split collective that has not ended", file->name);
    file->split_writes = writes(way);
    int rc = lam_file_start(file, start, buffer, way, &file->split);
    if (rc == MPI_SUCCESS)
        lam_file_show_split(file, LAM_REQUESTS_MADE);
    return rc;
}

int lam_file_end(struct lam_file *file, enum lam_way way, MPI_Status *status)
{
    struct lam_request *request = file->split;
    if (!request || file->split_writes != writes(way))
        return lam_fail(MPI_ERR_IO, "no such split collective has begun on %s", file->name);
    lam_file_show_split(file, LAM_REQUESTS_AWAITED);
    file->split = NULL;
    return lam_request_wait(request, status);
}

static bool has_none_pending(void *file)
{
    return ((const struct lam_file *)file)->pending == 0;
}

void lam_file_wait_for_accesses(struct lam_file *file)
{
    lam_wait_until(has_none_pending, file, &LAM_ABOUT_FILE(file));
}
