/* A rank under lamd: what it asks of its daemon, and what it answers. */
#include "liblam/protocol/snapshot.h"
#include "liblam/rank/self.h"
#include "liblam/rank/survival.h"
#include "liblam/util/limits.h"
#include "liblam/util/process.h"
#include "liblam/util/segment.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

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
    struct lam_wire message = *LAM_WIRE(LAM_NUMBER(name.job), LAM_NUMBER(name.rank));
    int appnum = -1;
    if (lam_channel_call(&lam_rank_state.requests, LAM_JOIN, &message, error) == 0) {
        int answer = lam_wire_get_int(&message);
        appnum = answer < 0 ? LAM_SELF_TAKEN : answer;
    }
    lam_wire_destroy(&message);
    if (appnum >= 0)
        lam_rank_state.session = lam_text_copy(session);
    else
        lam_channel_close(&lam_rank_state.requests);
    return appnum;
}

void lam_self_take_events(void)
{
    lam_rank_state.descriptor = lam_rank_state.events.socket = lam_rank_state.requests.passed[1];
    /* Under Yama, ranks may read each other's memory only if they name a common ancestor. */
    pid_t daemon = lam_process_peer(lam_rank_state.requests.socket);
    if (daemon > 0)
        prctl(PR_SET_PTRACER, daemon);
}

struct lam_job_page *lam_self_map_job_page(int descriptor, struct lam_error *error)
{
    struct stat status;
    void *page = MAP_FAILED;
    if (descriptor < 0)
        errno = EMFILE;
    else if (fstat(descriptor, &status) == 0)
        page = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED)
        lam_error_errno(error, "cannot map the job's status records");
    close(descriptor);
    return page == MAP_FAILED ? NULL : page;
}

/* Under Yama, a debugger that is not the rank's ancestor needs leave to attach. */
static void wait_for_debugger(void)
{
    enum { PAUSE_US = 10000 };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    while (atomic_load(&lam_rank_state.job_page->held))
        usleep(PAUSE_US);
}

static int join(struct lam_error *error)
{
    struct lam_identity *identity = &lam_rank_state.identity;
    if (!launched_as(&identity->name))
        lam_self_recall_variables();
    const char *session = launched_as(&identity->name);
    if (!session)
        return LAM_LAUNCHER_ABSENT;
    int appnum = lam_self_connect(session, identity->name, error);
    /* A program that a rank starts inherits the rank's variables, but is no rank. */
    if (appnum < 0)
        return appnum == LAM_SELF_TAKEN ? LAM_LAUNCHER_ABSENT : -1;
    identity->appnum = appnum;
    lam_self_take_events();
    /* The kernel passes only the descriptors that there is room for. */
    int job_page_file = lam_rank_state.descriptor < 0 ? -1 : lam_rank_state.requests.passed[0];
    lam_rank_state.job_page = lam_self_map_job_page(job_page_file, error);
    lam_rank_state.shared = lam_rank_state.job_page;
    if (lam_rank_state.job_page && lam_rank_state.job_page->held)
        wait_for_debugger();
    return lam_rank_state.job_page ? 0 : -1;
}

/* Closes the file. */
static void *map_shared_file(int file, size_t bytes, struct lam_error *error)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file < 0)
        errno = EMFILE;
    if (memory == MAP_FAILED)
        lam_error_errno(error, "cannot map %zu bytes of shared memory", bytes);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

static int share(struct lam_share *share, struct lam_error *error)
{
    struct lam_channel *channel = &lam_rank_state.requests;
    struct lam_wire message = *LAM_WIRE(
        LAM_NUMBER(share->part), LAM_NUMBER(share->wished_bytes), LAM_NUMBER(share->least_bytes),
        LAM_NUMBER(lam_segment_budget()), LAM_NUMBER(share->wants_semaphores),
        LAM_NUMBER(lam_namespace_id("ipc")), LAM_TEXT(program_invocation_name));
    channel->passed[0] = -1;
    if (lam_channel_call(channel, LAM_SHARE, &message, error) < 0)
        return -1;
    share->mapped_bytes = share->bytes = (size_t)lam_wire_get_number(&message);
    if (share->bytes == 0) {
        lam_error_set(error, "%s", lam_wire_get_text(&message));
    } else if (lam_wire_has_more(&message)) {
        share->memory = lam_segment_attach(lam_wire_get_number(&message), share->bytes, error);
        share->mapped_bytes += LAM_SEGMENT_MARK_BYTES;
        share->semaphores = lam_wire_get_int(&message);
    } else {
        share->memory = map_shared_file(channel->passed[0], share->bytes, error);
    }
    lam_wire_destroy(&message);
    if (share->bytes == 0)
        return LAM_NO_SHARED_MEMORY;
    if (!share->memory)
        return lam_error_append(error, ". The node's other ranks may be using that memory already, "
                                       "so run all of them with -ssi rpi tcp");
    return 0;
}

static int put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    return lam_channel_send(&lam_rank_state.requests, LAM_PUT,
                            LAM_WIRE(LAM_TEXT(key), LAM_BYTES(value, bytes)), error);
}

static long fetch(struct lam_name owner, const char *key, bool waits, void *value, size_t room,
                  struct lam_error *error)
{
    /* We know where our own ranks are. For another job's, every node is asked. */
    bool ours = owner.job == lam_rank_state.identity.name.job && lam_rank_state.events.socket >= 0;
    int node = ours ? lam_runtime_node_of(owner.rank) : LAM_ALL_NODES;
    int leader = ours ? lam_rank_state.job_page->leader : -1;
    struct lam_wire message =
        *LAM_WIRE(LAM_NUMBER(lam_self_present_id(owner.job)), LAM_NUMBER(owner.rank), LAM_TEXT(key),
                  LAM_NUMBER(leader), LAM_NUMBER(waits));
    int rc = lam_channel_ask_node(&lam_rank_state.requests, node, LAM_SERVICE_GET, &message, error);
    size_t length;
    const void *bytes = lam_wire_get_bytes(&message, &length);
    memcpy(value, bytes, LAM_MIN(length, room));
    bool found = !message.failed;
    lam_wire_destroy(&message);
    if (!found && rc == 0)
        lam_error_set(error, "rank %d of that job is not running in this universe", owner.rank);
    return found ? (long)length : -1;
}

static long get(struct lam_name owner, const char *key, void *value, size_t room,
                struct lam_error *error)
{
    return fetch(owner, key, true, value, room, error);
}

static long peek(struct lam_name owner, const char *key, void *value, size_t room,
                 struct lam_error *error)
{
    return fetch(owner, key, false, value, room, error);
}

static int fence(struct lam_error *error)
{
    return lam_channel_send(&lam_rank_state.requests, LAM_FENCE, NULL, error);
}

static void examine(const struct lam_runtime_events *events, struct lam_wire *request)
{
    struct lam_wire reply = {0};
    struct lam_query query;
    struct lam_snapshot snapshot;
    memset(&snapshot, 0, sizeof snapshot);
    lam_wire_put_number(&reply, lam_wire_get_number(request));
    lam_wire_get_raw(request, &query, sizeof query);
    events->examine(&query, &snapshot);
    lam_snapshot_code(&reply, &snapshot);
    lam_snapshot_destroy(&snapshot);
    struct lam_error ignored;
    lam_channel_send(&lam_rank_state.events, LAM_SNAPSHOT, &reply, &ignored);
}

static void serve(const struct lam_runtime_events *events)
{
    struct pollfd readable = {.fd = lam_rank_state.events.socket, .events = POLLIN};
    while (poll(&readable, 1, 0) > 0) {
        struct lam_wire message;
        struct lam_error ignored;
        int type = lam_channel_receive(&lam_rank_state.events, &message, &ignored);
        if (type < 0)
            lam_self_die();
        if (type == LAM_FENCE_DONE) {
            lam_rank_state.in_fence = false;
            events->fence_done();
        }
        if (type == LAM_EXAMINE)
            examine(events, &message);
        if (type == LAM_NOTICE) {
            struct lam_notice notice;
            lam_wire_get_raw(&message, &notice, sizeof notice);
            if (lam_rank_state.present_job && notice.process.job == lam_rank_state.present_job)
                notice.process.job = lam_rank_state.identity.name.job;
            events->notice(&notice);
        }
        lam_wire_destroy(&message);
        if (type == LAM_FREEZE) {
            events->freeze();
            return; /* The socket may be another by now. */
        }
    }
}

/* Uses a connection of its own, since another thread may be waiting on the usual one. */
static int report_abort(int status, const char *reason)
{
    struct lam_name name = lam_rank_state.identity.name;
    name.job = lam_self_present_id(name.job);
    /* Before joining, only the environment tells of a daemon. A singleton reports to none. */
    const char *session = NULL;
    if (!lam_rank_state.job_page)
        session = launched_as(&name);
    else if (lam_rank_state.events.socket >= 0)
        session = lam_rank_state.session;
    struct lam_channel channel;
    struct lam_error ignored;
    if (!session || lam_channel_open(&channel, session, &ignored) < 0)
        return -1;
    struct lam_wire *message =
        LAM_WIRE(LAM_NUMBER(name.job), LAM_NUMBER(name.rank), LAM_NUMBER(status), LAM_TEXT(reason));
    return lam_channel_call(&channel, LAM_ABORT, message, &ignored);
}

const struct lam_launcher lam_launcher_lamd = {
    .join = join,
    .share = share,
    .put = put,
    .get = get,
    .peek = peek,
    .fence = fence,
    .serve = serve,
    .abort = report_abort,
};
