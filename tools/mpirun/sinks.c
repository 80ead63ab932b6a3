/* Opens, closes and writes sinks. */
#include "tools/mpirun/sinks.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"
#include "tools/common/command/output_file.h"

#include <errno.h>
#include <poll.h>
#include <search.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_OPEN = 4096 };

static void *files; /* A tree of sinks, by path. */
static struct lam_sink *open_files[MAX_OPEN];
static size_t open_count;

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct lam_sink *)left)->path, ((const struct lam_sink *)right)->path);
}

int lam_sinks_close_all(struct lam_error *error)
{
    int rc = 0;
    while (open_count > 0) {
        struct lam_sink *sink = open_files[--open_count];
        if (close(sink->descriptor) < 0 && errno != EINTR)
            rc = lam_error_errno(error, "cannot write %s", sink->path);
        sink->descriptor = -1;
    }
    return rc;
}

/* Half of the descriptors are left for the rest of mpirun. */
static bool has_room(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return open_count < MAX_OPEN && open_count < limit.rlim_cur / 2;
}

struct lam_sink *lam_sinks_open(const char *path, bool keep, struct lam_error *error)
{
    struct lam_sink key = {.path = (char *)path};
    struct lam_sink **found = tfind(&key, &files, by_path);
    if (found && (*found)->descriptor >= 0)
        return *found;
    if ((!has_room() && lam_sinks_close_all(error) < 0) ||
        (!found && lam_path_make_parents(path, error) < 0))
        return NULL;
    int file = lam_output_file_open(path, found || keep);
    if (file < 0) {
        lam_error_errno(error, "cannot write %s", path);
        return NULL;
    }
    if (!found) {
        key.path = lam_text_copy(path);
        found = (void *)lam_tree_insert(lam_duplicate(&key, 1, sizeof key), &files, by_path);
    }
    (*found)->descriptor = file;
    return open_files[open_count++] = *found;
}

int lam_sink_write(struct lam_sink *sink, const char *bytes, size_t length,
                   bool (*interrupted)(void))
{
    while (length > 0 && !sink->abandoned) {
        ssize_t written = write(sink->descriptor, bytes, length);
        bool moved = written > 0;
        if (written < 0 && errno == EAGAIN)
            moved = poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1) > 0;
        else if (written < 0 && errno != EINTR)
            return -1;
        if (written > 0) {
            bytes += written;
            length -= written;
        }
        sink->abandoned = length > 0 && interrupted() && !moved;
    }
    return 0;
}
