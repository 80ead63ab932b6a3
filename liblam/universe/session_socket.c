/* Names, opens and finds the sockets of sessions. */
#include "liblam/universe/session_socket.h"

#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

char *lam_session_socket_path(const char *session)
{
    return lam_format("%s/socket", session);
}

/* The length of a session's path without a temporary session's ".RANDOM". */
static int stem_length(const char *session)
{
    const char *name = basename(session);
    return (int)(name - session + strcspn(name, "."));
}

/* How the abstract names of all sessions with this one's stem begin. Containers may share a network
 * and still have a /tmp each, so the name also depends on whose files the path means. */
static char *abstract_stem(const char *session)
{
    struct stat mounts = {0}, root = {0};
    stat("/proc/self/ns/mnt", &mounts);
    stat("/", &root);
    const uint64_t files[] = {mounts.st_ino, root.st_dev, root.st_ino};
    uint64_t hash = XXH64(session, stem_length(session), XXH64(files, sizeof files, 0));
    return lam_format("lamina-%016" PRIx64, hash);
}

struct address {
    struct sockaddr_un name;
    socklen_t length;
    int directory; /* A descriptor that the name needs, or -1. */
};

static struct address address_of(const char *session, enum lam_session_socket which)
{
    struct address address = {{.sun_family = AF_UNIX}, sizeof address.name, .directory = -1};
    char *path = address.name.sun_path;
    const int room = sizeof address.name.sun_path;
    if (which == LAM_SOCKET_ABSTRACT) {
        char *stem = abstract_stem(session);
        snprintf(path + 1, room - 1, "%s%s", stem, session + stem_length(session));
        address.length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(path + 1);
        free(stem);
    } else if (snprintf(path, room, "%s/socket", session) >= room) {
        /* A path that is too long for a socket goes through the directory's descriptor. */
        address.directory = open(session, O_PATH | O_DIRECTORY | O_CLOEXEC);
        snprintf(path, room, "/proc/self/fd/%d/socket", address.directory);
    }
    return address;
}

static int open_socket(const char *session, enum lam_session_socket which, bool listening,
                       int flags)
{
    struct address address = address_of(session, which);
    const struct sockaddr *name = (const struct sockaddr *)&address.name;
    int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    bool done =
        end >= 0 && (listening ? bind(end, name, address.length) == 0 && listen(end, INT_MAX) == 0
                               : TEMP_FAILURE_RETRY(connect(end, name, address.length)) == 0);
    if (address.directory >= 0)
        close(address.directory);
    if (end >= 0 && !done)
        close(end);
    return done ? end : -1;
}

int lam_session_listen(const char *session, enum lam_session_socket which, struct lam_error *error)
{
    int listener = open_socket(session, which, true, SOCK_NONBLOCK);
    return listener >= 0 ? listener : lam_error_errno(error, "cannot listen in %s", session);
}

/* A listener that is stopped, or another user's, may never make room for us. */
static int dial_without_waiting(const char *session, enum lam_session_socket which)
{
    int end = open_socket(session, which, false, SOCK_NONBLOCK);
    if (end < 0 || lam_process_peer(end) >= 0)
        return end;
    close(end);
    errno = ECONNREFUSED;
    return -1;
}

int lam_session_dial(const char *session, enum lam_session_socket which)
{
    if (which == LAM_SOCKET_FILE)
        return open_socket(session, which, false, 0);
    int end = dial_without_waiting(session, which);
    if (end >= 0)
        fcntl(end, F_SETFL, 0);
    return end;
}

int lam_session_daemon(const char *session)
{
    int end = dial_without_waiting(session, LAM_SOCKET_FILE);
    if (end < 0 && (end = dial_without_waiting(session, LAM_SOCKET_ABSTRACT)) < 0)
        return 0;
    pid_t daemon = lam_process_peer(end);
    close(end);
    return daemon > 0 ? daemon : -1;
}

void lam_session_list_listening(const char *like, const char ***sessions)
{
    char *stem = abstract_stem(like), *line = NULL;
    size_t room = 0;
    FILE *table = fopen("/proc/net/unix", "re");
    while (table && getline(&line, &room, table) > 0) {
        const char *name = strstr(line, " @"),
                   *ending = name ? lam_text_after(name + 2, stem) : NULL;
        if (!ending)
            continue;
        char *session = lam_format("%.*s%.*s", stem_length(like), like,
                                   (int)strspn(ending, ".0123456789abcdef"), ending);
        if (!lam_texts_have(*sessions, session) && lam_session_daemon(session))
            lam_texts_append(sessions, session);
        else
            free(session);
    }
    if (table)
        fclose(table);
    free(line);
    free(stem);
}
