/* Copies the end of a file. */
#include "liblam/image/tails.h"

#include "liblam/image/plain.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int lam_tail_keep(const char *directory, const char *path, int descriptor, uint64_t offset)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return -1;
    if ((uint64_t)status.st_size <= offset)
        return 0;
    int kept = -1;
    for (int number = 1; kept < 0; number++) {
        char *name = lam_format("%s/%.200s.from-%ju%s%.0d", directory, strrchr(path, '/') + 1,
                                (uintmax_t)offset, number > 1 ? "." : "", number > 1 ? number : 0);
        kept = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        free(name);
        if (kept < 0 && errno != EEXIST)
            return -1;
    }
    uint64_t unused;
    int rc = lam_plain_pass(descriptor, offset, (uint64_t)status.st_size - offset, kept, &unused);
    /* Where locks keep to one machine, another restorer may have kept it all and cut it by now. */
    bool is_kept =
        (rc == 0 || errno == ENODATA) && fsync(kept) == 0 && lam_plain_sync_directory(directory);
    close(kept);
    return is_kept ? 0 : -1;
}
