/* The daemon of this machine. */
#include "liblam/boot/local.h"

#include "liblam/memory.h"
#include "liblam/prefix.h"
#include "liblam/session.h"
#include "liblam/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int spawn_daemon(int input, pid_t *pid, struct lam_error *error)
{
    char *path = lam_prefix_path("bin/lamd", error);
    if (!path)
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    errno = posix_spawn(pid, path, &actions, NULL, (char *[]){path, "--daemon", NULL}, environ);
    int rc = errno ? lam_error_errno(error, "cannot start %s", path) : 0;
    posix_spawn_file_actions_destroy(&actions);
    free(path);
    return rc;
}

int lam_local_start(struct lam_local *local, const struct lam_order *order, struct lam_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lam_error_errno(error, "cannot make a socket");
    *local = (struct lam_local){
        .session = lam_session_path(order->universe.temporary ? order->universe.id : 0)};
    int rc = lam_channel_greet(&local->channel, ends[0], error);
    if (rc == 0)
        rc = spawn_daemon(ends[1], &local->keeper, error);
    close(ends[1]);
    if (rc == 0) {
        struct lam_order copy = *order;
        struct lam_wire message = {0};
        lam_order_code(&message, &copy);
        rc = lam_channel_call(&local->channel, LAM_ORDER, &message, error);
        lam_wire_destroy(&message);
    }
    if (rc == 0)
        return 0;
    if (local->channel.lost)
        lam_error_set(error, "lamd ended as it started. Run `lamd --version` to see why");
    lam_local_close(local);
    if (local->keeper > 0)
        waitpid(local->keeper, NULL, 0);
    return -1;
}

/* The kernel accepts connections for a stopped daemon, so a command would wait for ever. */
static int check_running(const char *session, struct lam_error *error)
{
    int daemon = lam_session_daemon(session);
    if (daemon <= 0 || lam_process_examine(daemon).state != 'T')
        return 0;
    return lam_error_set(
        error,
        "the daemon on %s is stopped. Continue it with kill -CONT %d, or end it with lamwipe",
        lam_host_name(), daemon);
}

int lam_local_open(struct lam_local *local, const char *session, struct lam_error *error)
{
    *local = (struct lam_local){.channel.socket = -1};
    if (lam_channel_open(&local->channel, session, error) == 0) {
        local->session = lam_format("%s", session);
        if (check_running(session, error) == 0)
            return 1;
        lam_local_close(local);
        return -1;
    }
    if (errno != ENOENT && errno != ECONNREFUSED && !local->channel.lost)
        return -1;
    lam_session_sweep(session, false);
    return 0;
}

void lam_local_close(struct lam_local *local)
{
    lam_channel_close(&local->channel);
    free(local->session);
    local->session = NULL;
}

/* A descriptor that becomes readable when the keeper, which made the socket, has ended; or -1. */
static int watch_keeper(const struct lam_local *local)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (local->keeper || getsockopt(local->channel.socket, SOL_SOCKET, SO_PEERCRED, &peer, &length))
        return -1;
    return lam_process_watch(peer.pid);
}

int lam_local_halt(struct lam_local *local, bool whole, bool wait, struct lam_error *error)
{
    struct pollfd keeper = {.fd = watch_keeper(local), .events = POLLIN};
    struct lam_wire message = {0};
    lam_wire_put_number(&message, whole);
    lam_channel_send(&local->channel, LAM_HALT, &message, error);
    while (wait && lam_channel_receive(&local->channel, &message, error) >= 0)
        lam_wire_destroy(&message);
    bool gone = wait && local->channel.lost;
    if (gone && local->keeper)
        TEMP_FAILURE_RETRY(waitpid(local->keeper, NULL, 0));
    if (gone && keeper.fd >= 0)
        TEMP_FAILURE_RETRY(poll(&keeper, 1, -1));
    /* If the keeper was killed too, clearing up falls to us. */
    if (gone)
        lam_session_sweep(local->session, false);
    if (keeper.fd >= 0)
        close(keeper.fd);
    lam_local_close(local);
    return gone || !wait ? 0 : -1;
}

void lam_local_wipe(const char *session)
{
    int daemon = lam_session_daemon(session);
    if (daemon > 0)
        kill(daemon, SIGKILL);
    lam_session_sweep(session, true);
}

static void list_jobs(void *context, int node, struct lam_wire *answer)
{
    struct lam_error *list = context;
    while (answer->at < answer->length && !answer->failed) {
        lam_wire_get_number(answer);
        int size = lam_wire_get_int(answer);
        size_t used = strlen(list->text);
        snprintf(list->text + used, sizeof list->text / 2 - LAM_MIN(used, sizeof list->text / 2),
                 "\n  %s (%d rank%s, started on n%d)", lam_wire_get_text(answer), size,
                 size == 1 ? "" : "s", node);
    }
}

static int check_replaceable(struct lam_channel *channel, const struct lam_universe *universe,
                             struct lam_error *error)
{
    struct lam_universe old;
    if (lam_universe_describe(channel, &old, error) < 0)
        return channel->lost ? 0 : lam_error_prefix(error, "a daemon is in the way; run lamwipe");
    struct lam_node same = old.nodes[old.self];
    free(old.nodes);
    /* A daemon that was cut off from this very universe is replaced like any other. */
    if (old.id == universe->id && old.self < universe->count &&
        universe->nodes[old.self].state != LAM_NODE_DOWN)
        return lam_error_set(error, "it is the same machine as n%d (%s). List it under one name",
                             same.id, same.host);
    struct lam_error jobs = {""}, ignored;
    struct lam_question question = {LAM_SERVICE_JOBS, .answered = list_jobs, .context = &jobs};
    lam_channel_ask(channel, &question, &ignored);
    if (!*jobs.text)
        return 0;
    return lam_error_set(error,
                         "a universe is already up, with these jobs running:%s\nEnd it with "
                         "lamhalt, or boot a second one under another LAM_MPI_SESSION_SUFFIX",
                         jobs.text);
}

int lam_local_make_way(const struct lam_universe *universe, struct lam_error *error)
{
    struct lam_local old;
    char *session = lam_session_path(0);
    int rc = lam_local_open(&old, session, error);
    free(session);
    if (rc <= 0)
        return rc;
    if (check_replaceable(&old.channel, universe, error) == 0)
        return lam_local_halt(&old, true, true, error);
    lam_local_close(&old);
    return -1;
}
