/* Opening, closing and deleting files. */
#include "api/io.h"
#include "api/request.h"
#include "liblam/util/limits.h"
#include "liblam/util/path.h"
#include "libmpi/coll/coll.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/io/locking.h"
#include "libmpi/io/pointer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct lam_file lam_no_file;

static struct lam_errhandler **errhandler_of(struct lam_object *object)
{
    return &((struct lam_file *)object)->errhandler;
}

/* A closed file lives on while requests hold it, for its name and its error handler. */
static void destroy(struct lam_object *object)
{
    struct lam_file *file = (struct lam_file *)object;
    lam_file_view_destroy(&file->view);
    lam_comm_release(file->comm);
    lam_errhandler_release(file->errhandler);
    lam_object_remove(object);
    free(file->path_to_delete);
    free(file->name);
    free(file);
}

static const struct lam_object_ops object_ops = {
    .kind = LAM_KIND_FILE, .destroy = destroy, .errhandler = errhandler_of};

void lam_file_prepare(void)
{
    lam_no_file.object = (struct lam_object){LAM_KIND_FILE, LAM_ID_FILE_NULL, 1, &object_ops};
    lam_no_file.errhandler = lam_errhandler_of(LAM_ID_ERRORS_RETURN);
}

int lam_arg_file(MPI_File handle, bool may_be_null, const char *name, struct lam_file **file)
{
    *file = lam_object_find(LAM_INDEX(handle), LAM_KIND_FILE);
    if (*file && (*file)->descriptor >= 0)
        return MPI_SUCCESS;
    *file = &lam_no_file;
    if (may_be_null && handle == MPI_FILE_NULL)
        return MPI_SUCCESS;
    return lam_arg_bad_handle(LAM_INDEX(handle), LAM_KIND_FILE, MPI_ERR_FILE, name);
}

/* Programs that were written for ROMIO may name a kind of file system before the path. */
static const char *path_of(const char *name)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "lustre:", "gpfs:"};
    for (size_t i = 0; i < LAM_LENGTH(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

static const int modes[] = {MPI_MODE_APPEND,     MPI_MODE_CREATE,      MPI_MODE_DELETE_ON_CLOSE,
                            MPI_MODE_EXCL,       MPI_MODE_RDONLY,      MPI_MODE_RDWR,
                            MPI_MODE_SEQUENTIAL, MPI_MODE_UNIQUE_OPEN, MPI_MODE_WRONLY};

/* The ranks may be of different ABIs, so each known bit goes to the place of its row above. */
static int amode_to_wire(int amode)
{
    int moved = 0;
    for (size_t i = 0; i < LAM_LENGTH(modes); i++) {
        moved |= amode & modes[i] ? 1 << i : 0;
        amode &= ~modes[i];
    }
    return moved | amode;
}

static const char *fault_in(int amode)
{
    if (amode_to_wire(amode) >> LAM_LENGTH(modes))
        return "holds a bit that is no file mode";
    if (__builtin_popcount(amode & (MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY)) != 1)
        return "must hold just one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY";
    if (amode & MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        return "joins MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL";
    if (amode & MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        return "joins MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL";
    return NULL;
}

/* FUSE may remember a file that another node has deleted, and then fails to create it anew. Only
 * O_EXCL makes it look again. */
static int open_path(const char *path, int flags, mode_t permissions)
{
    int descriptor = TEMP_FAILURE_RETRY(open(path, flags, permissions));
    if (descriptor >= 0 || errno != ENOENT || !(flags & O_CREAT) || flags & O_EXCL)
        return descriptor;
    descriptor = TEMP_FAILURE_RETRY(open(path, flags | O_EXCL, permissions));
    return descriptor < 0 && errno == EEXIST ? TEMP_FAILURE_RETRY(open(path, flags, permissions))
                                             : descriptor;
}

/* These two return an errno, or 0. */

static int choose_caching(struct lam_file *file)
{
    enum lam_caching caching = lam_caching_of(file->descriptor);
    /* The prefix nfs: distrusts a file system that seems coherent. Any other vouches for an unknown
     * one. */
    if (strncasecmp(file->name, "nfs:", strlen("nfs:")) == 0)
        caching = caching == LAM_CACHE_COHERENT ? LAM_CACHE_LOCKED : caching;
    else if (path_of(file->name) != file->name && caching == LAM_CACHE_LOCKED)
        caching = LAM_CACHE_COHERENT;
    if (caching == LAM_CACHE_COHERENT)
        return 0;
    bool alone = file->amode & MPI_MODE_UNIQUE_OPEN && file->comm->size == 1;
    if (file->amode & MPI_MODE_RDONLY || alone) {
        file->caching = LAM_CACHE_REFRESHED;
        return lam_caching_drop(file->descriptor, 0, 0);
    }
    bool bypasses =
        caching == LAM_CACHE_BYPASSED && !lam_caching_set_bypass(file->descriptor, true);
    file->caching = bypasses ? LAM_CACHE_BYPASSED : LAM_CACHE_LOCKED;
    return 0;
}

static int open_here(struct lam_file *file, bool creates, const struct lam_info *info)
{
    int amode = file->amode;
    int flags = amode & MPI_MODE_RDWR ? O_RDWR : amode & MPI_MODE_WRONLY ? O_WRONLY : O_RDONLY;
    if (creates && amode & MPI_MODE_CREATE)
        flags |= O_CREAT | (amode & MPI_MODE_EXCL ? O_EXCL : 0);
    const char *hint = lam_info_find(info, "file_perm");
    char *end = NULL;
    long permissions = hint ? strtol(hint, &end, 8) : 0;
    if (!hint || end == hint || end[strspn(end, " ")] || permissions & ~(S_IFMT | ALLPERMS))
        permissions = 0666;
    const char *path = path_of(file->name);
    lam_limits_make_room(1);
    lam_caching_refresh_path(path);
    file->descriptor = open_path(path, flags | O_CLOEXEC, (mode_t)permissions);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) < 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    int cause = S_ISREG(status.st_mode) ? choose_caching(file) : 0;
    if (!cause && amode & MPI_MODE_APPEND)
        cause = lam_caching_true_size(file->descriptor, &file->pointer);
    return cause;
}

/* Locks protect only if every rank takes them, even one whose own disk holds the file. */
static int agree_on_locks(struct lam_file *file)
{
    int64_t any_locks = file->caching == LAM_CACHE_LOCKED;
    int rc = lam_file_find_greatest(file->comm, &any_locks, 1);
    if (rc != MPI_SUCCESS || !any_locks)
        return rc;
    int cause =
        file->caching == LAM_CACHE_BYPASSED ? lam_caching_set_bypass(file->descriptor, false) : 0;
    file->caching = LAM_CACHE_LOCKED;
    rc = lam_file_share_error(file, cause, "open");
    return rc != MPI_SUCCESS
               ? rc
               : lam_file_check_locks(file, "a file system that is not known to be coherent");
}

static int open_everywhere(struct lam_file *file, const struct lam_info *info)
{
    /* Rank 0 goes first, since it may have to create the file. */
    bool first = file->comm->rank == 0;
    int rc = lam_file_share_error(file, first ? open_here(file, true, info) : 0, "open");
    if (rc == MPI_SUCCESS)
        rc = lam_file_share_error(file, first ? 0 : open_here(file, false, info), "open");
    if (rc == MPI_SUCCESS)
        rc = agree_on_locks(file);
    /* The program may change its directory before it closes the file. */
    if (rc == MPI_SUCCESS && first && file->amode & MPI_MODE_DELETE_ON_CLOSE)
        file->path_to_delete = lam_path_absolute(path_of(file->name));
    return rc;
}

static struct lam_file *create(struct lam_comm *comm, const char *name, int amode)
{
    struct lam_file *file = lam_allocate(1, sizeof *file);
    lam_object_add(&file->object, &object_ops);
    file->errhandler = lam_errhandler_hold(lam_no_file.errhandler);
    file->comm =
        lam_comm_assemble(lam_comm_draw_context(comm), comm->group, comm->group, comm->errhandler);
    file->comm->is_private = true;
    snprintf(file->comm->name, sizeof file->comm->name, "%s", basename(path_of(name)));
    file->name = lam_format("%s", name);
    file->descriptor = -1;
    file->amode = amode;
    lam_file_view_create_default(&file->view);
    return file;
}

static int select_module(struct lam_file *file)
{
    struct lam_error error;
    file->fcoll = lam_ssi_select(LAM_SSI_FCOLL, file, &error);
    return file->fcoll ? MPI_SUCCESS : lam_fail(MPI_ERR_OTHER, "%s", error.text);
}

int lam_file_open(struct lam_comm *comm, const char *name, int amode, struct lam_info *info,
                  struct lam_file **result)
{
    int rc = lam_arg_intracomm(comm, "comm");
    if (rc != MPI_SUCCESS)
        return rc;
    struct lam_file *file = create(comm, name, amode);
    lam_health_dedicate(file->comm, true, comm);
    rc = lam_file_check_same(file->comm, amode_to_wire(amode), "amode");
    if (rc == MPI_SUCCESS && fault_in(amode))
        rc = lam_fail(MPI_ERR_AMODE, "amode is %d, which %s", amode, fault_in(amode));
    if (rc == MPI_SUCCESS)
        rc = lam_file_set_info(file, info);
    if (rc == MPI_SUCCESS)
        rc = select_module(file);
    if (rc == MPI_SUCCESS)
        rc = open_everywhere(file, info);
    if (rc == MPI_SUCCESS)
        rc = lam_shared_pointer_create(file);
    lam_health_dedicate(file->comm, false, NULL);
    if (rc == MPI_SUCCESS) {
        *result = file;
        return rc;
    }
    /* The ranks that did open the file would wait for this one, and cannot revoke it. */
    if (rc == MPIX_ERR_REVOKED)
        lam_comm_revoke(file->comm);
    if (file->descriptor >= 0)
        close(file->descriptor);
    lam_object_release(file);
    return rc;
}

/* These two return an errno, or 0. */

static int delete_path(const char *path)
{
    lam_caching_refresh_path(path);
    return unlink(path) < 0 ? errno : 0;
}

static int close_here(struct lam_file *file)
{
    lam_file_wait_for_accesses(file);
    if (file->split) {
        lam_file_show_split(file, LAM_REQUESTS_FREED);
        lam_request_free(file->split);
    }
    file->split = NULL;
    /* Where other nodes have their own caches, a close may not show them the data. */
    bool flushes = file->caching != LAM_CACHE_COHERENT && !(file->amode & MPI_MODE_RDONLY);
    int flushed = flushes ? lam_file_flush(file) : 0;
    int closed = close(file->descriptor) < 0 ? errno : 0;
    file->descriptor = -1;
    if (file->unreported)
        return file->unreported;
    return flushed ? flushed : closed;
}

int lam_file_close(MPI_File *handle)
{
    struct lam_file *file;
    int rc = lam_arg_file(*handle, false, "*fh", &file);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_MEET(file->comm, .blocking = true);
    int cause = close_here(file);
    int destroyed = lam_shared_pointer_destroy(file);
    rc = lam_file_share_error(file, cause, "finish the accesses to");
    rc = rc != MPI_SUCCESS ? rc : destroyed;
    if (file->amode & MPI_MODE_DELETE_ON_CLOSE) {
        cause = file->path_to_delete ? delete_path(file->path_to_delete) : 0;
        int deleted = lam_file_share_error(file, cause, "delete");
        rc = rc != MPI_SUCCESS ? rc : deleted;
    }
    if (rc != MPI_SUCCESS)
        lam_blame_object(&file->object);
    *handle = MPI_FILE_NULL;
    lam_object_release(file);
    return rc;
}

int lam_file_delete(const char *name)
{
    int cause = delete_path(path_of(name));
    return cause ? lam_file_fail(cause, "delete", name) : MPI_SUCCESS;
}
