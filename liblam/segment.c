/* System V segments. */
#include "liblam/segment.h"

#include "liblam/system.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

static size_t read_limit(const char *path)
{
    char text[32];
    lam_file_read(path, text, sizeof text);
    return strtoull(text, NULL, 10);
}

static void explain(size_t bytes, struct lam_error *error)
{
    int cause = errno;
    lam_error_errno(error, "cannot make a System V segment of %zu bytes", bytes);
    if (cause == EINVAL)
        lam_error_set(error,
                      "a System V segment of %zu bytes is needed, but kernel.shmmax allows %zu. "
                      "Raise the limit: sysctl kernel.shmmax=%zu",
                      bytes, read_limit("/proc/sys/kernel/shmmax"), bytes);
    if (cause == ENOSPC)
        lam_error_set(error,
                      "a System V segment of %zu bytes is needed, but kernel.shmall (%zu pages) or "
                      "kernel.shmmni (%zu segments) is used up. Raise it with sysctl, or see what "
                      "`ipcs -m` lists",
                      bytes, read_limit("/proc/sys/kernel/shmall"),
                      read_limit("/proc/sys/kernel/shmmni"));
}

void *lam_segment_attach(int id, struct lam_error *error)
{
    void *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory != -1)
        return memory;
    lam_error_errno(error, "cannot attach System V segment %d", id);
    return NULL;
}

void *lam_segment_create(size_t bytes, int *id, struct lam_error *error)
{
    *id = shmget(IPC_PRIVATE, bytes, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*id < 0) {
        explain(bytes, error);
        return NULL;
    }
    void *memory = lam_segment_attach(*id, error);
    shmctl(*id, IPC_RMID, NULL);
    return memory;
}
