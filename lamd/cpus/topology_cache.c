/* Saves the list of CPUs, and loads it while it holds true. */
#include "lamd/cpus/topology_cache.h"

#include "liblam/protocol/wire.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 2, MAX_BYTES = 256 << 10 };

/* NULL if there is no place for it, or if the user has told hwloc to see another machine. */
static char *cache_path(void)
{
    for (char **setting = environ; *setting; setting++)
        if (lam_text_after(*setting, "HWLOC_"))
            return NULL;
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache == '/')
        return lam_format("%s/lamina/cpus-%s", cache, lam_host_name());
    return home && *home == '/' ? lam_format("%s/.cache/lamina/cpus-%s", home, lam_host_name())
                                : NULL;
}

static struct lam_wire make_stamp(void)
{
    static const char *const facts[] = {"/proc/sys/kernel/random/boot_id",
                                        "/sys/devices/system/cpu/online"};
    struct lam_wire stamp = {0};
    lam_wire_put_number(&stamp, FORMAT);
    for (size_t i = 0; i < LAM_LENGTH(facts); i++) {
        char text[1024];
        lam_file_read(facts[i], text, sizeof text);
        lam_wire_put_text(&stamp, text);
    }
    return stamp;
}

struct lam_cpu *lam_topology_cache_load(int *count)
{
    char *path = cache_path(), *bytes = lam_allocate(MAX_BYTES, 1);
    long length = path ? lam_file_read(path, bytes, MAX_BYTES) : -1;
    struct lam_wire stamp = make_stamp();
    struct lam_cpu *cpus = NULL;
    if (length > (long)stamp.length && memcmp(bytes, stamp.bytes, stamp.length) == 0) {
        struct lam_wire rest = lam_wire_borrow(bytes + stamp.length, length - stamp.length);
        size_t list_bytes;
        const void *list = lam_wire_get_bytes(&rest, &list_bytes);
        *count = (int)(list_bytes / sizeof *cpus);
        cpus = *count > 0 ? lam_duplicate(list, *count, sizeof *cpus) : NULL;
    }
    lam_wire_destroy(&stamp);
    free(bytes);
    free(path);
    return cpus;
}

/* Makes the last `depth` directories of the path. */
static void make_parents(char *path, int depth)
{
    char *slash = strrchr(path, '/');
    if (depth == 0 || !slash)
        return;
    *slash = '\0';
    make_parents(path, depth - 1);
    mkdir(path, S_IRWXU);
    *slash = '/';
}

void lam_topology_cache_save(const struct lam_cpu *cpus, int count)
{
    char *path = cache_path();
    if (!path)
        return;
    make_parents(path, 2);
    struct lam_wire content = make_stamp();
    lam_wire_put_bytes(&content, cpus, count * sizeof *cpus);
    /* Daemons that write at once write the same, and a reader refuses a file that is cut short. */
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0) {
        lam_write_all(file, content.bytes, content.length);
        close(file);
    }
    lam_wire_destroy(&content);
    free(path);
}
