/* Checksums a file, once for all processes. */
#include "liblam/image/sums.h"

#include "liblam/image/format.h"
#include "liblam/image/plain.h"
#include "liblam/util/checksum.h"
#include "liblam/util/system.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_NOTED_BYTES = 8 << 20 };

/* Some file systems keep whole seconds, so a file that is newer may yet change without its times.
 */
enum { SETTLED_S = 2 };

int lam_sum_of(int descriptor, uint64_t bytes, const char *notes, uint64_t *checksum)
{
    struct stat status;
    if (!notes || bytes < LEAST_NOTED_BYTES || fstat(descriptor, &status) < 0)
        return lam_plain_pass(descriptor, 0, bytes, -1, checksum);
    /* Each node has its own number for the device. */
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, lam_ns_of(status.st_mtim),
                             lam_ns_of(status.st_ctim)};
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/" LAM_IMAGE_COPY_NAME LAM_SUM_SUFFIX, notes,
             (uintmax_t)XXH64(facts, sizeof facts, 0), (uintmax_t)bytes);
    int rc = 0, note = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(note, LOCK_EX);
    uint64_t noted[2]; /* The checksum, and its complement as a check. */
    if (pread(note, noted, sizeof noted, 0) == sizeof noted && noted[0] == ~noted[1]) {
        *checksum = noted[0];
    } else if ((rc = lam_plain_pass(descriptor, 0, bytes, -1, checksum)) == 0 &&
               status.st_ctime + SETTLED_S <= time(NULL)) {
        noted[0] = *checksum;
        noted[1] = ~*checksum;
        lam_write_all(note, noted, sizeof noted);
    }
    if (note >= 0)
        close(note);
    return rc;
}
