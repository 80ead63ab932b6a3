/* Opening, closing and deleting files. */
#include "api/ft.h"
#include "api/io.h"
#include "liblam/path.h"
#include "libmpi/coll/coll.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/io/pointer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct lam_file lam_no_file;

void lam_file_prepare(void)
{
    lam_no_file.object = (struct lam_object){LAM_KIND_FILE, LAM_INDEX(MPI_FILE_NULL), 1};
    lam_no_file.errhandler = lam_errhandler_of(MPI_ERRORS_RETURN);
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
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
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

/* Returns an errno, or 0. */
static int open_here(struct lam_file *file, bool creates, const struct lam_info *info)
{
    int amode = file->amode;
    int flags = amode & MPI_MODE_RDWR ? O_RDWR : amode & MPI_MODE_WRONLY ? O_WRONLY : O_RDONLY;
    if (creates && amode & MPI_MODE_CREATE)
        flags |= O_CREAT | (amode & MPI_MODE_EXCL ? O_EXCL : 0);
    const char *hint = lam_info_find(info, "file_perm");
    char *end = NULL;
    long permissions = hint ? strtol(hint, &end, 8) : 0;
    if (!hint || end == hint || end[strspn(end, " ")])
        permissions = 0666;
    file->descriptor = open(path_of(file->name), flags | O_CLOEXEC, (mode_t)permissions);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) < 0)
        return errno;
    if (amode & MPI_MODE_APPEND)
        file->pointer = status.st_size;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static int open_everywhere(struct lam_file *file, const struct lam_info *info)
{
    /* Rank 0 goes first, since it may have to create the file. */
    bool first = file->comm->rank == 0;
    int rc = lam_file_agree(file, first ? open_here(file, true, info) : 0, "open");
    if (rc == MPI_SUCCESS)
        rc = lam_file_agree(file, first ? 0 : open_here(file, false, info), "open");
    /* The program may change its directory before it closes the file. */
    if (rc == MPI_SUCCESS && first && file->amode & MPI_MODE_DELETE_ON_CLOSE)
        file->doomed_path = lam_path_absolute(path_of(file->name));
    return rc;
}

static struct lam_file *create(struct lam_comm *comm, const char *name, int amode)
{
    struct lam_file *file = lam_allocate(1, sizeof *file);
    lam_object_add(&file->object, LAM_KIND_FILE);
    file->errhandler = lam_errhandler_hold(lam_no_file.errhandler);
    file->comm =
        lam_comm_assemble(lam_comm_draw_context(comm), comm->group, comm->group, comm->errhandler);
    snprintf(file->comm->name, sizeof file->comm->name, "%s", basename(path_of(name)));
    file->name = lam_format("%s", name);
    file->descriptor = -1;
    file->amode = amode;
    lam_file_view_create_default(&file->view);
    return file;
}

void lam_file_release(struct lam_file *file)
{
    if (--file->object.holds > 0)
        return;
    lam_file_view_destroy(&file->view);
    lam_comm_release(file->comm);
    lam_errhandler_release(file->errhandler);
    lam_object_remove(&file->object);
    free(file->doomed_path);
    free(file->name);
    free(file);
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
    lam_file_release(file);
    return rc;
}

int lam_file_close(MPI_File *handle)
{
    struct lam_file *file;
    int rc = lam_arg_file(*handle, false, "*fh", &file);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_file_settle(file);
    if (file->split)
        lam_request_wait(file->split, NULL);
    lam_shared_pointer_destroy(file);
    /* A file system on the network may report a failed write only now. */
    rc = lam_file_agree(file, close(file->descriptor) < 0 && errno != EINTR ? errno : 0, "close");
    file->descriptor = -1;
    if (file->amode & MPI_MODE_DELETE_ON_CLOSE) {
        int cause = file->doomed_path && unlink(file->doomed_path) < 0 ? errno : 0;
        int deleted = lam_file_agree(file, cause, "delete");
        rc = rc != MPI_SUCCESS ? rc : deleted;
    }
    if (rc != MPI_SUCCESS)
        lam_blame_object(&file->object);
    *handle = MPI_FILE_NULL;
    lam_file_release(file);
    return rc;
}

int lam_file_delete(const char *name)
{
    return unlink(path_of(name)) < 0 ? lam_file_fail(errno, "delete", name) : MPI_SUCCESS;
}
