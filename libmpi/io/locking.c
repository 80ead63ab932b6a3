/* Locks on ranges of a file. */
#include "libmpi/io/locking.h"

#include "libmpi/coll/coll.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

/* The largest page of any node. */
enum { PAGE_BYTES = 64 << 10 };

static int lock(const struct lam_file *file, int command, short type, struct lam_span span)
{
    struct flock range = {.l_type = type, .l_start = span.offset, .l_len = span.bytes};
    return TEMP_FAILURE_RETRY(fcntl(file->descriptor, command, &range)) < 0 ? errno : 0;
}

static struct lam_span whole_pages(struct lam_span span)
{
    int64_t first = span.offset / PAGE_BYTES * PAGE_BYTES;
    int64_t last = (span.offset + span.bytes - 1) | (PAGE_BYTES - 1);
    return (struct lam_span){first, LAM_MIN(last, INT64_MAX - 1) - first + 1};
}

static int move_between_flushes(const struct lam_file *file, struct lam_locked_access access)
{
    int cause = lam_caching_drop(file->descriptor, access.cover.offset, access.cover.bytes);
    if (cause)
        return cause;
    cause = access.move(access.subject);
    /* Even a write that failed may leave pages, which must not go out after the lock has ended. */
    if (access.writing && TEMP_FAILURE_RETRY(fdatasync(file->descriptor)) < 0 && !cause)
        cause = errno;
    return cause;
}

static int move_under_lock(const struct lam_file *file, struct lam_locked_access access,
                           bool flushes)
{
    /* The threads of a process share a descriptor's locks, so they need one of their own. */
    static pthread_mutex_t locking = PTHREAD_MUTEX_INITIALIZER;
    if (flushes)
        access.cover = whole_pages(access.cover);
    pthread_mutex_lock(&locking);
    lam_uncuttable_steps++;
    int cause = lock(file, F_OFD_SETLKW, access.writing ? F_WRLCK : F_RDLCK, access.cover);
    if (!cause) {
        cause = flushes ? move_between_flushes(file, access) : access.move(access.subject);
        int unlocked = lock(file, F_OFD_SETLK, F_UNLCK, access.cover);
        cause = cause ? cause : unlocked;
    }
    lam_uncuttable_steps--;
    pthread_mutex_unlock(&locking);
    return cause;
}

int lam_file_access_locked(struct lam_file *file, struct lam_locked_access access)
{
    enum lam_caching caching = file->caching;
    if (caching == LAM_CACHE_LOCKED)
        return move_under_lock(file, access, true);
    int cause = file->atomic ? move_under_lock(file, access, false) : access.move(access.subject);
    if (cause != EINVAL || caching != LAM_CACHE_BYPASSED)
        return cause;
    /* A FUSE server may pass O_DIRECT on to a disk, which then asks for alignment. */
    cause = lam_caching_set_bypass(file->descriptor, false);
    if (cause)
        return cause;
    file->caching = LAM_CACHE_LOCKED;
    return move_under_lock(file, access, true);
}

/* Returns an errno, which is ENOLCK if nobody seems to hold a lock there. */
static int find_lock(const struct lam_file *file, struct lam_span span)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = span.offset, .l_len = span.bytes};
    if (TEMP_FAILURE_RETRY(fcntl(file->descriptor, F_OFD_GETLK, &range)) < 0)
        return errno;
    return range.l_type == F_UNLCK ? ENOLCK : 0;
}

/* With NFS's `nolock`, Lustre's `localflock` and most FUSE servers, a lock succeeds but binds only
 * its own node. So rank 0 locks a byte that no access and no other open uses, and the others look
 * for that lock. */
static int check_locks(struct lam_file *file, const char *need)
{
    struct lam_span byte = {INT64_MAX / 2 + (int64_t)(file->comm->context >> 3), 1};
    bool first = file->comm->rank == 0;
    int cause = first ? lock(file, F_OFD_SETLK, F_WRLCK, byte) : 0;
    /* Another program's lock on the whole file serves as well. */
    if (cause == EAGAIN || cause == EACCES)
        cause = 0;
    int rc = lam_file_share_cause(file, &cause);
    if (rc == MPI_SUCCESS && !cause) {
        cause = first ? 0 : find_lock(file, byte);
        rc = lam_file_share_cause(file, &cause);
    }
    int unlocked = first ? lock(file, F_OFD_SETLK, F_UNLCK, byte) : 0;
    if (rc != MPI_SUCCESS)
        return rc;
    if (!cause)
        return lam_file_share_error(file, unlocked, "unlock");
    return lam_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                    "cannot use %.200s: its locks do not reach every rank (%s), and %s needs "
                    "them. Mount it with fcntl locks that all nodes share",
                    file->name, strerror(cause), need);
}

int lam_file_check_locks(struct lam_file *file, const char *need)
{
    /* No checkpoint is taken while rank 0 has its lock, so it must not wait for a late rank then.
     */
    int rc = lam_self->movable ? lam_coll_barrier(file->comm) : MPI_SUCCESS;
    lam_uncuttable_steps++;
    if (rc == MPI_SUCCESS)
        rc = check_locks(file, need);
    lam_uncuttable_steps--;
    return rc;
}
