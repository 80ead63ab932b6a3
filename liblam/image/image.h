/* Saves this whole process, so that the restorer can bring it back. It knows nothing of MPI.
 * docs/images.md has the method, the format and the limits.
 *
 *     lam_image_stop()
 *     lam_image_check()
 *     lam_image_save() ──▶ LAM_IMAGE_SAVED        lib/lamina/restore IMAGE
 *                      ──▶ LAM_IMAGE_RESTORED ◀───┘
 *     lam_image_continue()
 *
 * One thread makes all four calls, and it may be any. Between the first and the last it has every
 * signal blocked, and must take no lock that a stopped thread may hold: no malloc(), stdio stream,
 * dlopen() or pthread_create(). System calls and snprintf() are fine.
 *
 * Processes that write to one file must agree on its length. So all of them stop before any saves,
 * and none continues until all have saved, or until all have been restored. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"
#include "liblam/util/descriptors.h"
#include "liblam/util/error.h"

#include <stddef.h>
#include <stdint.h>

/* The restorer, under the prefix: `restore [--any-clock] IMAGE`.
 * Start it as the saved process was started. It becomes that process, under its
 * own pid, CPU binding, limits and standard streams. Or it prints one line that says why not to
 * standard error, and exits with LAM_IMAGE_REFUSED. */
#define LAM_IMAGE_RESTORER "lib/lamina/restore"
enum { LAM_IMAGE_REFUSED = 78 };

/* The library to preload where an image may be wanted, under the prefix. */
#define LAM_IMAGE_PRELOAD "lib/lamina/image.so"

struct lam_image_range {
    void *start;
    size_t bytes;
};

struct lam_image_request {
    /* The image, a new file. Its directory exists, and the caller syncs that. */
    const char *path;
    /* The directory, as seen from the image's, that has one copy of each mapped file, such as
     * "../files". It is made if need be. Any number of processes and checkpoints may share it. */
    const char *copies;

    /* What is left to the caller, and neither checked nor saved. In the restored process each of
     * these descriptors is open on /dev/null and each range is mapped with no access, so that
     * nothing else takes its place. Ranges are rounded out to whole pages. */
    const int *descriptors;
    size_t descriptor_count;
    const struct lam_image_range *ranges;
    size_t range_count;

    /* What the process was started with. The standard streams and their duplicates become the
     * restorer's, wherever the program has moved them. Any other, but for a file of the job's, is
     * most likely an oversight, as of an editor or a test runner, so it is left out unless it
     * brings input. One for output becomes the restorer's of that number. Otherwise it is lost, and
     * any use of it fails. */
    const struct lam_given_descriptor *given;
    size_t given_count;

    /* May be NULL. It is called every few MiB, under the rules above. */
    void (*progress)(uint64_t written_bytes, uint64_t total_bytes, void *context);
    void *context;
};

/* What the restorer hands to the restored process. The restorer may be of a later release than the
 * library in the image, so fields are only ever added, and a higher version says so. */
struct lam_image_handover {
    uint64_t version; /* 1 */
    /* The restorer's environment, which ends with NULL. `environ` is still the saved one. */
    const char *const *environment;
    /* The descriptors above 2 that the restorer inherited, which are now the caller's. One moves
     * if the image needs its number. They are close-on-exec. */
    uint64_t descriptor_count;
    const struct lam_image_descriptor {
        int32_t inherited_as, now;
    } * descriptors;
};

struct lam_image_result {
    struct lam_stored_seal seal;               /* If saved. lam_stored_check_seal() can check it. */
    const struct lam_image_handover *handover; /* If restored. It lasts until the next stop. */
    const char *lost_descriptors;   /* If restored: those of `given`, as in "3, 5"; or "". */
    const char *parted_descriptors; /* Likewise: the files that no longer share their offsets. */
};

enum { LAM_IMAGE_SAVED, LAM_IMAGE_RESTORED };

/* A failure that a moment may cure, as when a thread is in the middle of taking a lock. */
enum { LAM_IMAGE_BUSY = -2 };

/* Call it once, before any of the following. */
void lam_image_init(void);

/* Stops every other thread, whatever signals it blocks. It fails with -1 or LAM_IMAGE_BUSY, and
 * then they all run. */
int lam_image_stop(struct lam_error *error);

/* Fails in the same way, with the name of the first thing that cannot be saved, such as a socket, a
 * child or a device. It uses only what the request leaves to the caller. While the threads run, it
 * checks all but them. */
int lam_image_check(const struct lam_image_request *request, struct lam_error *error);

/* Writes the image and syncs it. Returns LAM_IMAGE_SAVED, or -1 with no image left behind, and
 * returns once more with LAM_IMAGE_RESTORED in each process that is restored from it. In all three
 * cases the other threads are stopped. A restored process has new process and thread ids; its
 * registration for membarrier() is as it was, and CLOCK_MONOTONIC has not gone back. */
int lam_image_save(const struct lam_image_request *request, struct lam_image_result *result,
                   struct lam_error *error);

/* From now on, the process enters its changes to files in the present epoch of this directory's
 * journal. See journal/journal.h. Call it while the threads are stopped: before saving, and once
 * restored. */
int lam_image_follow_journal(const char *store, struct lam_error *error);

/* Lets the threads go on. A system call that one was in goes on too. */
void lam_image_continue(void);

/* ---- For the commands that keep images */

/* Removes each file from the directory of copies that none of these images needs. The list ends
 * with NULL. No image may be being written. If one cannot be read, nothing is removed. */
void lam_image_prune_copies(const char *directory, const char *const *images);

/* The restorer keeps what it cuts off a file in this directory, beside the directory of copies. */
#define LAM_IMAGE_TAILS "cut-off"
