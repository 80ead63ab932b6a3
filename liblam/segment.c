/* Makes and attaches System V segments, and explains the limits that stand in the way. */
#include "liblam/segment.h"

#include "liblam/system.h"

#include <errno.h>
#include <limits.h>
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

int lam_segment_check_size(size_t needed, size_t made, struct lam_error *error)
{
    if (needed == made)
        return 0;
    return lam_error_set(error,
                         "this rank needs %zu bytes of shared memory, but another asked for %zu. "
                         "Give all ranks the same rpi settings",
                         needed, made);
}

void *lam_segment_attach(int id, struct lam_error *error)
{
    void *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory != -1)
        return memory;
    lam_error_errno(error, "cannot attach System V segment %d", id);
    return NULL;
}

static int create(size_t bytes, _Atomic int *note)
{
    for (;;) {
        int key = IPC_PRIVATE;
        if (note)
            *note = key = (int)(lam_random() % INT_MAX) + 1;
        int id = shmget(key, bytes, IPC_CREAT | IPC_EXCL | SHM_NORESERVE | 0600);
        if (id >= 0 || errno != EEXIST)
            return id;
    }
}

void *lam_segment_create(size_t bytes, int *id, _Atomic int *note, struct lam_error *error)
{
    void *memory = NULL;
    *id = create(bytes, note);
    if (*id < 0) {
        explain(bytes, error);
    } else {
        memory = lam_segment_attach(*id, error);
        shmctl(*id, IPC_RMID, NULL);
    }
    if (note)
        *note = IPC_PRIVATE;
    return memory;
}

void lam_segment_remove_noted(int key)
{
    int id = key == IPC_PRIVATE ? -1 : shmget(key, 0, 0);
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
}
