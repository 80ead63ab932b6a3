/* Opens, closes and writes sinks. */
#include "tools/mpirun/sinks.h"

#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

int lam_sinks_find_own_stream(const char *path)
{
    struct stat file, stream;
    if (stat(path, &file) < 0)
        return -1;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev &&
            stream.st_ino == file.st_ino && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
            return descriptor;
    return -1;
}

static int open_for_appending(const char *path, bool keep)
{
    int stream = lam_sinks_find_own_stream(path);
    if (stream >= 0)
        return fcntl(stream, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (keep ? 0 : O_TRUNC), 0666);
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
    int file = open_for_appending(path, found || keep);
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
