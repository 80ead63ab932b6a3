/* A file's size and its consistency. */
#include "api/io.h"
#include "libmpi/io/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int lam_file_check_seekable(const struct lam_file *file)
{
    if (!(file->amode & MPI_MODE_SEQUENTIAL))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_UNSUPPORTED_OPERATION, "%s was opened with MPI_MODE_SEQUENTIAL",
                    file->name);
}

int lam_file_resize(struct lam_file *file, int64_t size, bool exactly)
{
    int rc = lam_file_check_seekable(file);
    if (rc == MPI_SUCCESS)
        rc = lam_file_check_way(file, LAM_WRITE_ALL);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_file_settle(file);
    /* This also keeps rank 0 back until every rank's earlier writes are done. */
    if ((rc = lam_file_check_same(file->comm, size, "size")) != MPI_SUCCESS)
        return rc;
    int cause = 0;
    while (file->comm->rank == 0 && (exactly || size > 0)) {
        if (exactly)
            cause = ftruncate(file->descriptor, size) < 0 ? errno : 0;
        else
            cause = posix_fallocate(file->descriptor, 0, size);
        if (cause != EINTR)
            break;
    }
    return lam_file_agree(file, cause, exactly ? "resize" : "reserve space for");
}

int lam_file_get_size(struct lam_file *file, int64_t *size)
{
    struct stat status;
    if (fstat(file->descriptor, &status) < 0)
        return lam_file_fail(errno, "get the size of", file->name);
    *size = status.st_size;
    return MPI_SUCCESS;
}

struct flush {
    int descriptor, cause;
};

static void flush_to_disk(void *subject)
{
    struct flush *flush = subject;
    /* EINVAL is what a file that cannot be synchronised gives, such as /dev/null. */
    if (TEMP_FAILURE_RETRY(fsync(flush->descriptor)) < 0 && errno != EINVAL)
        flush->cause = errno;
    /* On NFS, cached pages would hide what other nodes write before their own sync. */
    if (lam_self->node_count > 1)
        posix_fadvise(flush->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

int lam_file_sync(struct lam_file *file)
{
    struct flush flush = {file->descriptor, 0};
    lam_file_settle(file);
    lam_work_aside(flush_to_disk, &flush, &LAM_ABOUT_FILE(file));
    return lam_file_agree(file, flush.cause, "synchronise");
}

int lam_file_set_atomicity(struct lam_file *file, bool atomic)
{
    lam_file_settle(file);
    int rc = lam_file_check_same(file->comm, atomic, "flag");
    if (rc == MPI_SUCCESS)
        file->atomic = atomic;
    return rc;
}
