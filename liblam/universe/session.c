/* Names, makes, locks and removes session directories, and what they hold. */
#include "liblam/universe/session.h"

#include "liblam/universe/session_socket.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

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
#include <sys/stat.h>
#include <unistd.h>

#define SEMAPHORES "semaphores-"

static const char *first_set(const char *const *names, const char *otherwise)
{
    while (*names && !lam_getenv(*names))
        names++;
    return *names ? getenv(*names) : otherwise;
}

/* Slurm and PBS give each element of a job array an id of its own. LSF and Grid Engine number them
 * from 1, and outside an array say "0" and "undefined". */
static const struct {
    const char *id, *element;
} suffixes[] = {
    {"LAM_MPI_SESSION_SUFFIX", NULL}, {"SLURM_JOB_ID", NULL},    {"PBS_JOBID", NULL},
    {"LSB_JOBID", "LSB_JOBINDEX"},    {"JOB_ID", "SGE_TASK_ID"},
};

char *lam_session_suffix(void)
{
    for (size_t i = 0; i < LAM_LENGTH(suffixes); i++) {
        const char *id = lam_getenv(suffixes[i].id);
        const char *element = suffixes[i].element ? lam_getenv(suffixes[i].element) : NULL;
        if (id && element && strtol(element, NULL, 10) > 0)
            return lam_format("%s_%s", id, element);
        if (id)
            return lam_text_copy(id);
    }
    return lam_text_copy("");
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
    char *suffix = lam_session_suffix();
    char *name = lam_allocate(strlen(kind) + 3 * strlen(suffix) + strlen(ending) + 1, 1);
    char *end = stpcpy(name, kind);
    for (const unsigned char *c = (const unsigned char *)suffix; *c; c++)
        end += sprintf(end, (*c < 128 && isalnum(*c)) || strchr("-_", *c) ? "%c" : "%%%02X", *c);
    stpcpy(end, ending);
    free(suffix);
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

static int check_parent_private(const char *session, struct lam_error *error)
{
    char *parent = parent_of(session);
    int rc = check_private(parent, error);
    free(parent);
    return rc;
}

static const char **list_directories(bool any_suffix)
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
    const char **sessions = list_directories(false);
    char *booted = lam_session_path(0), *any_temporary = lam_session_path(1);
    lam_session_list_listening(booted, &sessions);
    lam_session_list_listening(any_temporary, &sessions);
    free(any_temporary);
    free(booted);
    return sessions;
}

bool lam_session_is_held(const char *session, int lock)
{
    struct stat held, named;
    return fstat(lock, &held) == 0 && lstat(session, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

/* Fails with EWOULDBLOCK if another holds the lock, and ENOENT if the session went meanwhile. */
static int take_lock(const char *session)
{
    int lock = open(session, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0)
        return -1;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        if (lam_session_is_held(session, lock))
            return lock;
        errno = ENOENT;
    }
    close(lock);
    return -1;
}

/* A daemon may live without holding its directory, if that has been replaced just now. */
static int lock_if_abandoned(const char *session)
{
    int lock = take_lock(session);
    if (lock < 0 || !lam_session_daemon(session))
        return lock;
    close(lock);
    errno = EWOULDBLOCK;
    return -1;
}

char *lam_session_semaphore_record(const char *session, int key)
{
    return lam_format("%s/" SEMAPHORES "%d", session, key);
}

void lam_session_remove_semaphores(const char *session, int key)
{
    int set = semget(key, 0, 0);
    if (set >= 0)
        semctl(set, 0, IPC_RMID);
    char *record = lam_session_semaphore_record(session, key);
    unlink(record);
    free(record);
}

int lam_session_create_semaphores(const char *session, int count, int *key)
{
    int set = -1;
    do {
        *key = (int)(lam_random() % (INT_MAX - 1)) + 1;
        char *record = lam_session_semaphore_record(session, *key);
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

static void remove_contents(const char *session)
{
    DIR *entries = opendir(session);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        const char *name = entry->d_name, *key = lam_text_after(name, SEMAPHORES);
        if (key) {
            lam_session_remove_semaphores(session, (int)strtol(key, NULL, 10));
        } else if (name[0] != '.') {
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
    remove_contents(session);
    char *parent = parent_of(session);
    rmdir(session);
    rmdir(parent); /* This rightly fails while there is another session. */
    free(parent);
}

bool lam_session_remove_dead(const char *session)
{
    struct lam_error ignored;
    if (check_parent_private(session, &ignored) < 0)
        return true;
    int lock = lock_if_abandoned(session);
    if (lock < 0)
        return errno != EWOULDBLOCK;
    lam_session_remove(session);
    close(lock);
    return true;
}

void lam_session_remove_all_dead(void)
{
    const char **sessions = list_directories(true);
    for (const char **session = sessions; *session; session++)
        lam_session_remove_dead(*session);
    lam_texts_destroy(sessions);
}

/* Sets `again` if another command, removing dead sessions at the same moment, got in the way. */
static int try_create(const char *session, int (*lock_it)(const char *), bool *again,
                      struct lam_error *error)
{
    char *parent = parent_of(session);
    int lock = -1;
    *again = false;
    if (mkdir(parent, 0700) < 0 && errno != EEXIST) {
        lam_error_set(error,
                      "cannot make the session directory %s: %s. Set TMPDIR to a directory that "
                      "you can write to",
                      parent, strerror(errno));
    } else {
        if (check_private(parent, error) == 0) {
            if (mkdir(session, 0700) == 0 || errno == EEXIST)
                lock = lock_it(session);
            if (lock < 0)
                lam_error_errno(error, "cannot make the session directory %s", session);
        }
        *again = lock < 0 && (errno == ENOENT || errno == EWOULDBLOCK);
    }
    free(parent);
    return lock;
}

int lam_session_create(const char *session, struct lam_error *error)
{
    enum { TRIES = 2000, PAUSE_US = 1000 };
    bool again = true;
    int lock = -1;
    for (int try = 0; again && try < TRIES; try++) {
        if (try > 0)
            usleep(PAUSE_US);
        lock = try_create(session, lock_if_abandoned, &again, error);
    }
    if (again)
        return lam_error_set(error, "another daemon (pid %d) holds %s. Run lamhalt, or lamwipe",
                             lam_session_daemon(session), session);
    if (lock >= 0)
        remove_contents(session);
    return lock;
}

int lam_session_recreate(const char *session, struct lam_error *error)
{
    bool again;
    return try_create(session, take_lock, &again, error);
}

int lam_session_connect(const char *session, struct lam_error *error)
{
    bool has_directory = check_parent_private(session, error) == 0;
    if (!has_directory && errno != ENOENT && errno != ENOTDIR)
        return -1;
    int end = has_directory ? lam_session_dial(session, LAM_SOCKET_FILE) : -1;
    int cause = has_directory ? errno : ENOENT;
    if (end < 0 && (end = lam_session_dial(session, LAM_SOCKET_ABSTRACT)) < 0) {
        errno = cause;
        return lam_error_errno(error, "cannot reach the daemon in %s", session);
    }
    return end;
}
