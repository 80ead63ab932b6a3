/* How a process takes its place in a job, and how it leaves. */
#include "liblam/rank/self.h"
#include "liblam/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct lam_rank_state lam_rank_state = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .requests.socket = -1,
    .events.socket = -1,
    .values = {&lam_rank_state.values, &lam_rank_state.values},
};

/* The session of the daemon that started this process, and the name that it gave; or NULL. */
static const char *launched_as(struct lam_name *name)
{
    const char *job = getenv(LAM_ENV_JOB), *rank = getenv(LAM_ENV_RANK);
    if (!job || !rank)
        return NULL;
    *name = (struct lam_name){strtoull(job, NULL, 10), (int32_t)strtol(rank, NULL, 10)};
    return getenv(LAM_ENV_SESSION);
}

int lam_self_connect(const char *session, struct lam_name name, struct lam_error *error)
{
    if (lam_channel_open(&lam_rank_state.requests, session, error) < 0)
        return -1;
    struct lam_wire message = {0};
    lam_wire_put_number(&message, (int64_t)name.job);
    lam_wire_put_number(&message, name.rank);
    int appnum = lam_channel_call(&lam_rank_state.requests, LAM_JOIN, &message, error);
    if (appnum == 0 && (appnum = lam_wire_get_int(&message)) < 0)
        appnum = LAM_SELF_TAKEN;
    lam_wire_destroy(&message);
    if (appnum >= 0)
        lam_rank_state.session = lam_format("%s", session);
    else
        lam_channel_close(&lam_rank_state.requests);
    return appnum;
}

struct lam_board *lam_self_map_board(int descriptor, struct lam_error *error)
{
    struct stat status;
    void *board = MAP_FAILED;
    if (descriptor < 0)
        errno = EMFILE;
    else if (fstat(descriptor, &status) == 0)
        board = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (board == MAP_FAILED)
        lam_error_errno(error, "cannot map the job's status records");
    close(descriptor);
    return board == MAP_FAILED ? NULL : board;
}

static struct lam_board *make_singleton_board(struct lam_error *error)
{
    struct lam_board *board = mmap(NULL, lam_board_bytes(1, 1), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) {
        lam_error_errno(error, "cannot map a status record");
        return NULL;
    }
    cpu_set_t cpus;
    board->size = board->local_size = board->node_count = 1;
    board->universe_size = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    lam_address_parse("127.0.0.1", &board->address);
    snprintf(board->host, sizeof board->host, "%s", lam_host_name());
    return board;
}

/* Under Yama, ranks may read each other's memory only if they name a common ancestor. */
static void trust_daemon(void)
{
    struct ucred daemon;
    socklen_t length = sizeof daemon;
    if (getsockopt(lam_rank_state.requests.socket, SOL_SOCKET, SO_PEERCRED, &daemon, &length) == 0)
        prctl(PR_SET_PTRACER, daemon.pid);
}

static struct lam_board *join(struct lam_error *error)
{
    struct lam_identity *identity = &lam_rank_state.identity;
    const char *session = launched_as(&identity->name);
    int appnum = session ? lam_self_connect(session, identity->name, error) : LAM_SELF_TAKEN;
    if (appnum >= 0) {
        identity->appnum = appnum;
        lam_rank_state.events.socket = lam_rank_state.requests.passed[1];
        trust_daemon();
        struct lam_board *board = lam_self_map_board(lam_rank_state.requests.passed[0], error);
        lam_rank_state.shared = board;
        return board;
    }
    /* A program that a rank starts inherits the rank's variables, but is a singleton. */
    if (appnum != LAM_SELF_TAKEN || (!session && lam_launcher_check(error) < 0))
        return NULL;
    identity->name = (struct lam_name){.job = lam_random() | 1};
    return make_singleton_board(error);
}

static void fill_identity(struct lam_identity *identity, struct lam_board *board)
{
    struct lam_place place = lam_board_places(board)[identity->name.rank];
    identity->size = board->size;
    identity->universe_size = board->universe_size;
    identity->node_count = board->node_count;
    identity->local_rank = place.local_rank;
    identity->local_size = board->local_size;
    identity->node = place.node;
    identity->host = board->host;
    identity->crowded = board->crowded;
    identity->checked = board->checked;
    identity->profiled = board->profiled;
    identity->record = &board->seats[place.local_rank].record;
}

const struct lam_identity *lam_runtime_join(struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    if (!lam_rank_state.board && (lam_rank_state.board = join(error)))
        fill_identity(&lam_rank_state.identity, lam_rank_state.board);
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_runtime_set_active(true);
    return lam_rank_state.board ? &lam_rank_state.identity : NULL;
}

int lam_runtime_node_of(int rank)
{
    return lam_board_places(lam_rank_state.board)[rank].node;
}

int lam_runtime_local_rank_of(int rank)
{
    return lam_board_places(lam_rank_state.board)[rank].local_rank;
}

void lam_runtime_set_active(bool active)
{
    struct lam_board *board = lam_rank_state.shared;
    if (board)
        atomic_store(&board->seats[lam_rank_state.identity.local_rank].phase,
                     active ? LAM_PHASE_ACTIVE : LAM_PHASE_FINALIZED);
}

/* Uses a connection of its own, since another thread may be waiting on the usual one. */
static int report_abort(int status, const char *reason)
{
    struct lam_name name = lam_rank_state.identity.name;
    bool singleton = lam_rank_state.board && lam_rank_state.events.socket < 0;
    const char *session = singleton              ? NULL
                          : lam_rank_state.board ? lam_rank_state.session
                                                 : launched_as(&name);
    struct lam_channel channel;
    struct lam_error ignored;
    if (!session || lam_channel_open(&channel, session, &ignored) < 0)
        return -1;
    struct lam_wire message = {0};
    lam_wire_put_number(&message, (int64_t)name.job);
    lam_wire_put_number(&message, name.rank);
    lam_wire_put_number(&message, status);
    lam_wire_put_text(&message, reason);
    return lam_channel_call(&channel, LAM_ABORT, &message, &ignored);
}

_Noreturn void lam_runtime_abort(int status, const char *reason)
{
    status = status & 0xff ? status & 0xff : EXIT_FAILURE;
    fflush(stdout);
    fflush(stderr);
    if (report_abort(status, reason) < 0)
        dprintf(STDERR_FILENO, "%s: %s\n", program_invocation_short_name, reason);
    _exit(status);
}
