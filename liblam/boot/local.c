/* Starts, reaches, halts and replaces the daemon of this machine. */
#include "liblam/boot/local.h"

#include "liblam/universe/session.h"
#include "liblam/universe/session_socket.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int lam_local_start(struct lam_local *local, const struct lam_boot_config *config,
                    struct lam_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lam_error_errno(error, "cannot make a socket");
    *local = (struct lam_local){
        .session = lam_session_path(config->universe.temporary ? config->universe.id : 0)};
    int rc = lam_channel_greet(&local->channel, ends[0], error);
    struct lam_child child = {.input = ends[1], .output = LAM_CHILD_NULL};
    if (rc == 0 && (local->supervisor = lam_child_start_ours(
                        (const char *[]){"lamd", "--daemon", NULL}, child, error)) < 0)
        rc = -1;
    close(ends[1]);
    if (rc == 0) {
        struct lam_boot_config copy = *config;
        struct lam_wire message = {0};
        lam_boot_config_code(&message, &copy);
        rc = lam_channel_call(&local->channel, LAM_CONFIGURE, &message, error);
        lam_wire_destroy(&message);
    }
    if (rc == 0)
        return 0;
    if (local->channel.lost)
        lam_error_set(error, "lamd ended as it started. Run `lamd --version` to see why");
    lam_local_close(local);
    if (local->supervisor > 0)
        lam_child_wait(local->supervisor);
    return -1;
}

/* The kernel accepts connections for a stopped daemon, so a command would wait for ever. */
static int check_running(int socket, struct lam_error *error)
{
    pid_t daemon = lam_process_peer(socket);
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
        local->session = lam_text_copy(session);
        if (check_running(local->channel.socket, error) == 0)
            return 1;
        lam_local_close(local);
        return -1;
    }
    if (errno != ENOENT && errno != ECONNREFUSED && !local->channel.lost)
        return -1;
    lam_session_remove_dead(session);
    return 0;
}

void lam_local_close(struct lam_local *local)
{
    lam_channel_close(&local->channel);
    free(local->session);
    local->session = NULL;
}

/* A descriptor that becomes readable when a daemon's supervisor has ended, or -1. The supervisor
 * leads the daemon's POSIX session. */
static int watch_supervisor(pid_t daemon)
{
    return daemon > 0 ? lam_process_watch(getsid(daemon)) : -1;
}

int lam_local_halt(struct lam_local *local, bool whole, bool wait, struct lam_error *error)
{
    int watched =
        local->supervisor ? -1 : watch_supervisor(lam_process_peer(local->channel.socket));
    struct pollfd supervisor = {.fd = watched, .events = POLLIN};
    struct lam_wire message;
    lam_channel_send(&local->channel, LAM_HALT, LAM_WIRE(LAM_NUMBER(whole)), error);
    while (wait && lam_channel_receive(&local->channel, &message, error) >= 0)
        lam_wire_destroy(&message);
    bool gone = wait && local->channel.lost;
    if (gone && local->supervisor)
        lam_child_wait(local->supervisor);
    if (gone && supervisor.fd >= 0)
        TEMP_FAILURE_RETRY(poll(&supervisor, 1, -1));
    /* If the supervisor was killed too, clearing up falls to us. */
    if (gone)
        lam_session_remove_dead(local->session);
    if (supervisor.fd >= 0)
        close(supervisor.fd);
    lam_local_close(local);
    return gone || !wait ? 0 : -1;
}

int lam_local_wipe(const char *session, struct lam_error *error)
{
    enum { PATIENCE_MS = 10000, PAUSE_US = 1000 };
    int64_t deadline = lam_clock_ms() + PATIENCE_MS;
    pid_t daemon = lam_session_daemon(session);
    struct pollfd supervisor = {.fd = watch_supervisor(daemon), .events = POLLIN};
    if (daemon > 0)
        kill(daemon, SIGKILL);
    if (supervisor.fd >= 0) {
        TEMP_FAILURE_RETRY(poll(&supervisor, 1, PATIENCE_MS));
        close(supervisor.fd);
    }
    while (lam_session_daemon(session) || !lam_session_remove_dead(session)) {
        if (lam_clock_ms() > deadline)
            return lam_error_set(error, "the daemon that holds %s cannot be ended from here",
                                 session);
        usleep(PAUSE_US);
    }
    return 0;
}

static void list_jobs(void *context, int node, struct lam_wire *answer)
{
    struct lam_error *list = context;
    while (lam_wire_has_more(answer)) {
        lam_wire_get_number(answer);
        int size = lam_wire_get_int(answer);
        lam_error_append(list, "\n  %s (%d rank%s, started on n%d)", lam_wire_get_text(answer),
                         size, lam_plural(size), node);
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
                         "a universe is already up, with these jobs running:%.512s\nEnd it with "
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
