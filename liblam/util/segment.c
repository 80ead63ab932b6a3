/* Makes and attaches System V segments, and explains the limits that stand in the way. */
#include "liblam/util/segment.h"

#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

/* A ticket is a random mark above the segment's id. The segment has the mark behind its bytes. */
enum { MARK_BYTES = LAM_SEGMENT_MARK_BYTES, MARK_SHIFT = 32 };

/* The rest of what ulimit -v leaves is the program's. */
enum { ADDRESS_SPACE_PARTS = 8 };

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

size_t lam_segment_budget(void)
{
    return lam_limits_address_space_left() / ADDRESS_SPACE_PARTS;
}

int lam_segment_check_size(size_t wished_bytes, size_t first_bytes, struct lam_error *error)
{
    if (wished_bytes == first_bytes)
        return 0;
    return lam_error_set(error,
                         "this rank needs %zu bytes of shared memory, but another asked for %zu. "
                         "Give all ranks the same rpi settings",
                         wished_bytes, first_bytes);
}

int lam_segment_check_budget(size_t least_bytes, size_t budget_bytes, struct lam_error *error)
{
    if (least_bytes <= budget_bytes)
        return 0;
    return lam_error_set(error,
                         "this node's ranks need %zu KiB of shared memory, which is more than 1/%d "
                         "of the address space that ulimit -v leaves one of them",
                         least_bytes >> 10, ADDRESS_SPACE_PARTS);
}

static char *map(int id, size_t bytes, struct lam_error *error)
{
    char *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory != -1)
        return memory;
    lam_error_errno(error, "cannot attach a System V segment of %zu bytes", bytes);
    return NULL;
}

void *lam_segment_attach(int64_t ticket, size_t bytes, struct lam_error *error)
{
    int id = (int)(ticket & INT_MAX);
    int32_t mark = (int32_t)(ticket >> MARK_SHIFT);
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) == 0 && status.shm_segsz == bytes + MARK_BYTES) {
        char *memory = map(id, bytes, error);
        if (!memory || memcmp(memory + bytes, &mark, MARK_BYTES) == 0)
            return memory;
        shmdt(memory);
    }
    lam_error_set(error,
                  "System V segment %d is out of reach: its maker has ended, or is in another IPC "
                  "namespace",
                  id);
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

void *lam_segment_create(size_t bytes, int64_t *ticket, _Atomic int *note, struct lam_error *error)
{
    char *memory = NULL;
    int id = create(bytes + MARK_BYTES, note);
    if (id < 0) {
        explain(bytes + MARK_BYTES, error);
    } else {
        memory = map(id, bytes, error);
        shmctl(id, IPC_RMID, NULL);
    }
    if (note)
        *note = IPC_PRIVATE;
    if (!memory)
        return NULL;
    int32_t mark = (int32_t)(lam_random() % INT32_MAX) + 1;
    memcpy(memory + bytes, &mark, MARK_BYTES);
    *ticket = (int64_t)mark << MARK_SHIFT | id;
    return memory;
}

void *lam_segment_create_to_fit(size_t least_bytes, size_t *bytes, int64_t *ticket,
                                struct lam_error *error)
{
    struct shminfo limits;
    if (shmctl(0, IPC_INFO, (struct shmid_ds *)&limits) < 0) {
        lam_error_errno(error, "System V shared memory is not available");
        return NULL;
    }
    /* kernel.shmall counts pages, of all users, so a job takes no more than a part. */
    size_t page_bytes = (size_t)getpagesize();
    if (limits.shmall / 2 < *bytes / page_bytes)
        *bytes = limits.shmall / 2 * page_bytes;
    for (*bytes = LAM_MIN(*bytes, limits.shmmax - MARK_BYTES);; *bytes /= 2) {
        *bytes = LAM_MAX(*bytes, least_bytes);
        void *memory = lam_segment_create(*bytes, ticket, NULL, error);
        if (memory || *bytes == least_bytes)
            return memory;
    }
}

void lam_segment_remove_noted(int key)
{
    int id = key == IPC_PRIVATE ? -1 : shmget(key, 0, 0);
    if (id >= 0)
        shmctl(id, IPC_RMID, NULL);
}
