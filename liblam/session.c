/* Names, makes, locks and removes session directories, and what they hold. */
#include "liblam/session.h"

#include "liblam/memory.h"
#include "liblam/path.h"
#include "liblam/system.h"
#include "liblam/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SEMAPHORES "semaphores-"

static const char *first_set(const char *const *names, const char *otherwise)
{
    while (*names && !lam_getenv(*names))
        names++;
    return *names ? getenv(*names) : otherwise;
}

const char *lam_session_suffix(void)
{
    static const char *const names[] = {
        "LAM_MPI_SESSION_SUFFIX", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", NULL};
    return first_set(names, "");
}

/* The host's name keeps nodes apart where they share the prefix. The path is found once, because
 * the prefix may be relative, and a daemon leaves its directory. */
static const char *user_directory(void)
{
    static const char *const names[] = {"LAM_MPI_SESSION_PREFIX", "TMPDIR", NULL};
    static char *path;
    if (!path) {
        char *prefix = lam_path_absolute(first_set(names, "/tmp"));
        path = lam_format("%s/lamina-%u@%s", prefix, geteuid(), lam_host_name());
        free(prefix);
    }
    return path;
}

static char *session_name(const char *kind, const char *ending)
{
    const char *suffix = lam_session_suffix();
    char *name = lam_allocate(strlen(kind) + 3 * strlen(suffix) + strlen(ending) + 1, 1);
    char *end = stpcpy(name, kind);
    for (const unsigned char *c = (const unsigned char *)suffix; *c; c++)
        end += sprintf(end, (*c < 128 && isalnum(*c)) || strchr("-_", *c) ? "%c" : "%%%02X", *c);
    stpcpy(end, ending);
    return name;
}

char *lam_session_path(uint64_t temporary)
{
    char ending[24];
    snprintf(ending, sizeof ending, ".%016" PRIx64, temporary);
    char *name = temporary ? session_name("temporary-", ending) : session_name("universe-", "");
    const char *directory = user_directory();
    char *path = lam_format("%s/%s", directory, name);
    free(name);
    return path;
}

/* Anyone can make a directory in /tmp, so ours is trusted only if it is ours alone. */
static int check_private(const char *directory, struct lam_error *error)
{
    struct stat status;
    if (lstat(directory, &status) < 0)
        return lam_error_errno(error, "cannot use %s", directory);
    if (S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077))
        return 0;
    errno = EACCES;
    return lam_error_set(error,
                         "%s is not a directory that only you can use. Remove it, or set "
                         "LAM_MPI_SESSION_PREFIX to another place",
                         directory);
}

static char *parent_of(const char *session)
{
    const char *slash = strrchr(session, '/');
    return lam_format("%.*s", slash ? (int)(slash - session) : 0, session);
}

static const char **list(bool any_suffix)
{
    const char *directory = user_directory();
    char *booted = session_name("universe-", ""), *temporary = session_name("temporary-", ".");
    const char **sessions = lam_allocate(1, sizeof *sessions);
    struct lam_error ignored;
    DIR *entries = check_private(directory, &ignored) == 0 ? opendir(directory) : NULL;
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        bool ours = strcmp(name, booted) == 0 || lam_text_after(name, temporary);
        if (name[0] != '.' && (ours || any_suffix))
            lam_texts_append(&sessions, lam_path_join(directory, name));
    }
    if (entries)
        closedir(entries);
    free(temporary);
    free(booted);
    return sessions;
}

const char **lam_session_list(void)
{
    return list(false);
}

static int open_lock(const char *session, int flags)
{
    char *path = lam_format("%s/lock", session);
    int lock = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    free(path);
    return lock;
}

/* Fails with EWOULDBLOCK if another holds the lock, and ENOENT if the session went meanwhile. */
static int take_lock(const char *session, bool wait)
{
    int lock = open_lock(session, O_CREAT);
    if (lock < 0)
        return -1;
    struct stat status;
    if (TEMP_FAILURE_RETRY(flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB)) == 0) {
        if (fstat(lock, &status) == 0 && status.st_nlink > 0)
            return lock;
        errno = ENOENT;
    }
    close(lock);
    return -1;
}

int lam_session_daemon(const char *session)
{
    int lock = open_lock(session, 0);
    if (lock < 0)
        return 0;
    char text[16] = "";
    bool held = flock(lock, LOCK_SH | LOCK_NB) < 0 && read(lock, text, sizeof text - 1) > 0;
    close(lock);
    return held ? (int)strtol(text, NULL, 10) : 0;
}

void lam_session_remove_semaphores(const char *session, int key)
{
    int set = semget(key, 0, 0);
    if (set >= 0)
        semctl(set, 0, IPC_RMID);
    char *record = lam_format("%s/" SEMAPHORES "%d", session, key);
    unlink(record);
    free(record);
}

int lam_session_create_semaphores(const char *session, int count, int *key)
{
    int set = -1;
    do {
        *key = (int)(lam_random() % (INT_MAX - 1)) + 1;
        char *record = lam_format("%s/" SEMAPHORES "%d", session, *key);
        if (mknod(record, S_IFREG | 0600, 0) == 0) {
            set = semget(*key, count, IPC_CREAT | IPC_EXCL | 0600);
            int cause = errno;
            if (set < 0)
                unlink(record);
            errno = cause;
        }
        free(record);
    } while (set < 0 && errno == EEXIST);
    return set;
}

static void remove_all_but_lock(const char *session)
{
    DIR *entries = opendir(session);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *name = entry->d_name, *key = lam_text_after(name, SEMAPHORES);
        if (key) {
            lam_session_remove_semaphores(session, (int)strtol(key, NULL, 10));
        } else if (name[0] != '.' && strcmp(name, "lock") != 0) {
            char *path = lam_format("%s/%s", session, name);
            lam_path_remove(path);
            free(path);
        }
    }
    if (entries)
        closedir(entries);
}

void lam_session_remove(const char *session)
{
    remove_all_but_lock(session);
    char *lock = lam_format("%s/lock", session), *parent = parent_of(session);
    /* From here on another may be making the session anew, and then rmdir() rightly fails. */
    unlink(lock);
    rmdir(session);
    rmdir(parent);
    free(parent);
    free(lock);
}

void lam_session_sweep(const char *session, bool wait)
{
    int lock = take_lock(session, wait);
    if (lock < 0)
        return;
    lam_session_remove(session);
    close(lock);
}

void lam_session_sweep_all(void)
{
    const char **sessions = list(true);
    for (const char **session = sessions; *session; session++)
        lam_session_sweep(*session, false);
    lam_texts_destroy(sessions);
}

/* Sets `again` if another command, sweeping at the same moment, got in the way. */
static int try_create(const char *session, const char *parent, bool *again, struct lam_error *error)
{
    *again = false;
    if (mkdir(parent, 0700) < 0 && errno != EEXIST)
        return lam_error_set(error,
                             "cannot make the session directory %s: %s. Set TMPDIR to a directory "
                             "that you can write to",
                             parent, strerror(errno));
    int lock = -1;
    if (check_private(parent, error) == 0) {
        if (mkdir(session, 0700) == 0 || errno == EEXIST)
            lock = take_lock(session, false);
        if (lock < 0)
            lam_error_errno(error, "cannot make the session directory %s", session);
    }
    *again = lock < 0 && (errno == ENOENT || errno == EWOULDBLOCK);
    return lock;
}

int lam_session_create(const char *session, struct lam_error *error)
{
    enum { TRIES = 2000, PAUSE_US = 1000 };
    char *parent = parent_of(session);
    bool again = true;
    int lock = -1;
    for (int try = 0; again && try < TRIES; try++) {
        if (try > 0)
            usleep(PAUSE_US);
        lock = try_create(session, parent, &again, error);
    }
    free(parent);
    if (again)
        return lam_error_set(error, "another daemon (pid %d) holds %s. Run lamhalt, or lamwipe",
                             lam_session_daemon(session), session);
    if (lock >= 0)
        remove_all_but_lock(session);
    return lock;
}

/* A socket's path may have 107 bytes, so a longer one goes through the directory's descriptor. */
static int open_socket(const char *session, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int room = sizeof address.sun_path;
    int directory = -1;
    if (snprintf(address.sun_path, room, "%s/socket", session) >= room) {
        if ((directory = open(session, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
            return -1;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/socket", directory);
    }
    int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listening ? SOCK_NONBLOCK : 0), 0);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    bool done =
        end >= 0 && (listening ? bind(end, name, sizeof address) == 0 && listen(end, INT_MAX) == 0
                               : TEMP_FAILURE_RETRY(connect(end, name, sizeof address)) == 0);
    if (directory >= 0)
        close(directory);
    if (end >= 0 && !done)
        close(end);
    return done ? end : -1;
}

int lam_session_listen(const char *session, struct lam_error *error)
{
    int listener = open_socket(session, true);
    return listener >= 0 ? listener : lam_error_errno(error, "cannot listen in %s", session);
}

int lam_session_connect(const char *session, struct lam_error *error)
{
    char *parent = parent_of(session);
    int rc = check_private(parent, error);
    free(parent);
    if (rc < 0)
        return -1;
    int end = open_socket(session, false);
    return end >= 0 ? end : lam_error_errno(error, "cannot reach the daemon in %s", session);
}
