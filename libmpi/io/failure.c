/* Turns what the system says into MPI's errors, and shares errors between ranks. */
#include "libmpi/coll/coll.h"
#include "libmpi/io/file.h"
#include "libmpi/op/op.h"

#include <errno.h>

static int class_of(int cause)
{
    switch (cause) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return MPI_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case ENOMEM:
        return MPI_ERR_NO_MEM;
    default:
        return MPI_ERR_IO;
    }
}

int lam_file_fail(int cause, const char *verb, const char *name)
{
    struct lam_error error;
    errno = cause;
    /* A long name must not push the cause out of the message. */
    lam_error_errno(&error, "cannot %s %.300s", verb, name);
    return lam_fail(class_of(cause), "%s", error.text);
}

int lam_file_find_greatest(struct lam_comm *comm, int64_t *values, int count)
{
    struct lam_buffer in_place = {MPI_IN_PLACE, count, lam_type_of(LAM_ID_INT64_T)};
    return lam_coll_allreduce(in_place, values, lam_op_of(LAM_ID_MAX), comm);
}

int lam_file_share_cause(struct lam_file *file, int *cause)
{
    int64_t anyones = *cause;
    int rc = lam_file_find_greatest(file->comm, &anyones, 1);
    if (rc == MPI_SUCCESS && *cause == 0)
        *cause = (int)anyones;
    return rc;
}

int lam_file_share_error(struct lam_file *file, int cause, const char *verb)
{
    int rc = lam_file_share_cause(file, &cause);
    return rc != MPI_SUCCESS || cause == 0 ? rc : lam_file_fail(cause, verb, file->name);
}

int lam_file_check_same(struct lam_comm *comm, int64_t value, const char *name)
{
    int64_t extremes[] = {value, ~value};
    int rc = lam_file_find_greatest(comm, extremes, 2);
    if (rc != MPI_SUCCESS || extremes[0] == ~extremes[1])
        return rc;
    return lam_fail(MPI_ERR_NOT_SAME, "%s must be the same on every rank, but is %lld and %lld",
                    name, (long long)~extremes[1], (long long)extremes[0]);
}
