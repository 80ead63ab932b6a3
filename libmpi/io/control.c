/* A file's size and its consistency. */
#include "api/io.h"
#include "libmpi/io/disk.h"
#include "libmpi/io/locking.h"

#include <errno.h>
#include <unistd.h>

int lam_file_check_seekable(const struct lam_file *file)
{
    if (!(file->amode & MPI_MODE_SEQUENTIAL))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_UNSUPPORTED_OPERATION, "%s was opened with MPI_MODE_SEQUENTIAL",
                    file->name);
}

/* Work for the disk, which is done without the engine's lock. */
struct disk_call {
    struct lam_file *file;
    int64_t size;
    int cause;
};

static void truncate_file(void *subject)
{
    struct disk_call *call = subject;
    int descriptor = call->file->descriptor;
    /* An NFS client does nothing if the size that it has cached is the one that is asked for. */
    call->cause = lam_caching_true_size(descriptor, &(int64_t){0});
    if (!call->cause && TEMP_FAILURE_RETRY(ftruncate(descriptor, call->size)) < 0)
        call->cause = errno;
}

static void reserve_space(void *subject)
{
    struct disk_call *call = subject;
    call->cause = lam_disk_reserve(call->file, call->size);
}

int lam_file_resize(struct lam_file *file, int64_t size, bool exactly)
{
    int rc = lam_file_check_seekable(file);
    if (rc == MPI_SUCCESS)
        rc = lam_file_check_way(file, LAM_WRITE_ALL);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_file_wait_for_accesses(file);
    /* This also keeps rank 0 back until every rank's earlier writes are done. */
    if ((rc = lam_file_check_same(file->comm, size, "size")) != MPI_SUCCESS)
        return rc;
    struct disk_call call = {file, size, 0};
    if (file->comm->rank == 0)
        lam_work_aside(exactly ? truncate_file : reserve_space, &call, &LAM_ABOUT_FILE(file));
    return lam_file_share_error(file, call.cause, exactly ? "resize" : "reserve space for");
}

int lam_file_get_size(struct lam_file *file, int64_t *size)
{
    int cause = lam_caching_true_size(file->descriptor, size);
    return cause ? lam_file_fail(cause, "get the size of", file->name) : MPI_SUCCESS;
}

static void flush_to_disk(void *subject)
{
    struct disk_call *call = subject;
    const struct lam_file *file = call->file;
    if (!(file->amode & MPI_MODE_RDONLY) && TEMP_FAILURE_RETRY(fsync(file->descriptor)) < 0)
        call->cause = errno;
    /* That is what a file gives that has nothing to flush, such as /dev/null. */
    if (call->cause == EINVAL && file->caching == LAM_CACHE_COHERENT)
        call->cause = 0;
    if (!call->cause && file->caching == LAM_CACHE_REFRESHED)
        call->cause = lam_caching_drop(file->descriptor, 0, 0);
}

int lam_file_flush(struct lam_file *file)
{
    struct disk_call call = {.file = file};
    lam_work_aside(flush_to_disk, &call, &LAM_ABOUT_FILE(file));
    return call.cause;
}

int lam_file_sync(struct lam_file *file)
{
    lam_file_wait_for_accesses(file);
    int cause = lam_file_flush(file);
    if (file->unreported)
        cause = file->unreported;
    file->unreported = 0;
    return lam_file_share_error(file, cause, "synchronise");
}

int lam_file_set_atomicity(struct lam_file *file, bool atomic)
{
    lam_file_wait_for_accesses(file);
    int rc = lam_file_check_same(file->comm, atomic, "flag");
    if (rc == MPI_SUCCESS && atomic && !file->atomic && !(file->amode & MPI_MODE_RDONLY))
        rc = lam_file_check_locks(file, "atomic mode");
    if (rc == MPI_SUCCESS)
        file->atomic = atomic;
    return rc;
}
