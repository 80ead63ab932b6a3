/* What a rank asks of its daemon, and what it answers. A singleton serves itself. */
#include "liblam/rank/self.h"
#include "liblam/segment.h"
#include "liblam/snapshot.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *share_with_node(size_t bytes, int *semaphores, struct lam_error *error)
{
    struct lam_wire message = {0};
    lam_wire_put_number(&message, (int64_t)bytes);
    lam_wire_put_number(&message, semaphores != NULL);
    if (lam_channel_call(&lam_rank_state.requests, LAM_SHARE, &message, error) < 0)
        return NULL;
    int segment = lam_wire_get_int(&message), set = lam_wire_get_int(&message);
    lam_wire_destroy(&message);
    if (semaphores)
        *semaphores = set;
    return lam_segment_attach(segment, error);
}

void *lam_runtime_share(size_t bytes, int *semaphores, struct lam_error *error)
{
    void *memory = NULL;
    int segment;
    pthread_mutex_lock(&lam_rank_state.lock);
    if (lam_rank_state.session)
        memory = share_with_node(bytes, semaphores, error);
    else if (semaphores)
        lam_error_set(error, "System V semaphores need a daemon to remove them. Use mpirun");
    else
        memory = lam_segment_create(bytes, &segment, NULL, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return memory;
}

void *lam_runtime_create_segment(size_t bytes, int *id, struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    struct lam_board *board = lam_rank_state.shared;
    void *memory = lam_segment_create(
        bytes, id, board ? &board->seats[lam_rank_state.identity.local_rank].segment_key : NULL,
        error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return memory;
}

int lam_runtime_listen(struct sockaddr_storage *address, struct lam_error *error)
{
    const struct lam_board *board =
        lam_rank_state.shared ? lam_rank_state.shared : lam_rank_state.board;
    union lam_address own = board->address;
    int listener = lam_network_listen(&own, board->ports, error);
    if (listener < 0 && errno == EADDRINUSE && board->ports.first) {
        struct lam_error cause = *error;
        return lam_error_set(error,
                             "%s. This job needs %d there, one for each rank, beside the daemon's. "
                             "Widen the range",
                             cause.text, board->local_size);
    }
    memset(address, 0, sizeof *address);
    memcpy(address, &own, sizeof own);
    return listener;
}

int lam_runtime_put(const char *key, const void *value, size_t bytes, struct lam_error *error)
{
    if (bytes > LAM_RUNTIME_VALUE_MAX)
        return lam_error_set(error, "the value of %s has %zu bytes, but the limit is %d", key,
                             bytes, LAM_RUNTIME_VALUE_MAX);
    struct lam_wire message = {0};
    lam_wire_put_text(&message, key);
    lam_wire_put_bytes(&message, value, bytes);
    int rc = 0;
    pthread_mutex_lock(&lam_rank_state.lock);
    if (lam_rank_state.session) {
        rc = lam_channel_send(&lam_rank_state.requests, LAM_PUT, &message, error);
    } else {
        struct lam_self_value *kept = lam_allocate(1, sizeof *kept);
        kept->message = message;
        lam_list_append(&lam_rank_state.values, &kept->link);
    }
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

struct wanted {
    void *value;
    size_t room;
    long length; /* -1 until the value is found. */
};

static void take_value(void *context, int node, struct lam_wire *answer)
{
    (void)node;
    struct wanted *wanted = context;
    size_t length;
    const void *value = lam_wire_get_bytes(answer, &length);
    if (answer->failed)
        return;
    wanted->length = (long)length;
    memcpy(wanted->value, value, LAM_MIN(length, wanted->room));
}

static void get_kept(const char *key, struct wanted *wanted)
{
    LAM_LIST_EACH(kept, &lam_rank_state.values, struct lam_self_value, link) {
        struct lam_wire reader = lam_wire_borrow(kept->message.bytes, kept->message.length);
        if (strcmp(lam_wire_get_text(&reader), key) == 0)
            take_value(wanted, 0, &reader);
    }
}

static int get_published(struct lam_name owner, const char *key, struct wanted *wanted,
                         struct lam_error *error)
{
    struct lam_question question = {LAM_SERVICE_GET, .answered = take_value, .context = wanted};
    /* We know where our own ranks are. For another job's, every node is asked. */
    int node;
    if (owner.job == lam_rank_state.identity.name.job && lam_rank_state.events.socket >= 0) {
        node = lam_runtime_node_of(owner.rank);
        question.nodes = &node;
        question.node_count = 1;
    }
    lam_wire_put_number(&question.message, (int64_t)owner.job);
    lam_wire_put_number(&question.message, owner.rank);
    lam_wire_put_text(&question.message, key);
    return lam_channel_ask(&lam_rank_state.requests, &question, error);
}

long lam_runtime_get(struct lam_name owner, const char *key, void *value, size_t room,
                     struct lam_error *error)
{
    struct wanted wanted = {value, room, -1};
    int rc = 0;
    pthread_mutex_lock(&lam_rank_state.lock);
    if (lam_rank_state.session)
        rc = get_published(owner, key, &wanted, error);
    else if (owner.job == lam_rank_state.identity.name.job)
        get_kept(key, &wanted);
    pthread_mutex_unlock(&lam_rank_state.lock);
    if (wanted.length > (long)room)
        return lam_error_set(error, "the value of %s has %ld bytes, but there is room for %zu", key,
                             wanted.length, room);
    if (wanted.length < 0 && rc == 0)
        lam_error_set(error, "rank %d of that job is not running in this universe", owner.rank);
    return wanted.length;
}

int lam_runtime_fence(struct lam_error *error)
{
    if (lam_rank_state.events.socket < 0)
        return 0;
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_channel_send(&lam_rank_state.requests, LAM_FENCE, NULL, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

int lam_runtime_descriptor(void)
{
    return lam_rank_state.events.socket;
}

void lam_runtime_note(struct lam_wire *note)
{
    struct lam_error ignored;
    pthread_mutex_lock(&lam_rank_state.lock);
    if (lam_rank_state.session)
        lam_channel_call(&lam_rank_state.requests, LAM_NOTE, note, &ignored);
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_wire_destroy(note);
}

/* The heap may be ruined and any lock held, so this makes only system calls. */
void lam_runtime_report_crash(void)
{
    enum { PAUSE_MS = 2, LIMIT_MS = 5000 };
    struct {
        struct lam_wire_header header;
        int64_t thread;
    } message = {{sizeof message.thread, LAM_CRASHED}, syscall(SYS_gettid)};
    if (send(lam_rank_state.events.socket, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT) <
        0)
        return;
    const struct lam_seat *seat = &lam_rank_state.board->seats[lam_rank_state.identity.local_rank];
    for (int waited_ms = 0; waited_ms < LIMIT_MS && !seat->may_die; waited_ms += PAUSE_MS)
        poll(NULL, 0, PAUSE_MS);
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

void lam_runtime_serve(const struct lam_runtime_events *events)
{
    struct pollfd readable = {.fd = lam_rank_state.events.socket, .events = POLLIN};
    while (poll(&readable, 1, 0) > 0) {
        struct lam_wire message;
        struct lam_error ignored;
        int type = lam_channel_receive(&lam_rank_state.events, &message, &ignored);
        if (type < 0)
            kill(getpid(), SIGKILL);
        if (type == LAM_FENCE_DONE)
            events->fence_done();
        if (type == LAM_EXAMINE)
            examine(events, &message);
        lam_wire_destroy(&message);
    }
}
