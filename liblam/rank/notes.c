/* What only a rank under lamd can report: notes, notices, the ranks that it waits for, a crash and
 * a bad checkpoint. */
#include "liblam/protocol/checkpoint.h"
#include "liblam/protocol/note.h"
#include "liblam/rank/dynamic.h"
#include "liblam/rank/self.h"
#include "liblam/rank/survival.h"
#include "liblam/util/text.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

void lam_runtime_note(struct lam_wire *note)
{
    struct lam_error ignored;
    pthread_mutex_lock(&lam_rank_state.lock);
    if (lam_rank_state.session)
        lam_channel_call(&lam_rank_state.requests, LAM_NOTE, note, &ignored);
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_wire_destroy(note);
}

char *lam_runtime_trace(const char **words)
{
    struct lam_wire message = {0};
    struct lam_error ignored;
    lam_wire_code_texts(&message, &words);
    pthread_mutex_lock(&lam_rank_state.lock);
    bool answered = lam_rank_state.session &&
                    lam_channel_ask_node(&lam_rank_state.requests, lam_rank_state.identity.node,
                                         LAM_SERVICE_TRACE, &message, &ignored) == 0;
    pthread_mutex_unlock(&lam_rank_state.lock);
    char *output = answered ? lam_text_copy(lam_wire_get_text(&message)) : NULL;
    lam_wire_destroy(&message);
    return output;
}

static struct lam_rank_entry *own_entry(void)
{
    return &lam_rank_state.job_page->entries[lam_rank_state.identity.local_rank];
}

int lam_runtime_expect_all(struct lam_error *error)
{
    if (lam_rank_state.events.socket < 0)
        return 0;
    own_entry()->initialized = true;
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_channel_send(&lam_rank_state.requests, LAM_EXPECT_ALL, NULL, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

/* This waits for a reply, or else our own end might overtake the news. */
int lam_runtime_expect(int rank, struct lam_error *error)
{
    static int latest = -1;
    if (lam_rank_state.events.socket < 0 || own_entry()->initialized)
        return 0;
    struct lam_wire message = *LAM_WIRE(LAM_NUMBER(rank));
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = rank == latest
                 ? 0
                 : lam_channel_call(&lam_rank_state.requests, LAM_EXPECT, &message, error);
    latest = rank;
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_wire_destroy(&message);
    return rc;
}

/* The heap may be ruined and any lock held, so this makes only system calls. */
void lam_runtime_report_crash(void)
{
    enum { PAUSE_MS = 2, LIMIT_MS = 5000 };
    struct {
        struct lam_wire_header header;
        int64_t thread;
        struct lam_python python;
    } message = {{sizeof message - sizeof message.header, LAM_CRASHED},
                 syscall(SYS_gettid),
                 lam_python_here()};
    if (send(lam_rank_state.events.socket, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT) <
        0)
        return;
    const struct lam_rank_entry *entry = own_entry();
    for (int waited_ms = 0; waited_ms < LIMIT_MS && !entry->may_die; waited_ms += PAUSE_MS)
        poll(NULL, 0, PAUSE_MS);
}

int lam_runtime_notify(const struct lam_notice *notice, const struct lam_members *members,
                       size_t count, struct lam_error *error)
{
    if (lam_rank_state.events.socket < 0)
        return lam_error_set(error, "it needs Lamina's daemons, so start the job with mpirun");
    lam_rank_state.has_notified = true;
    struct lam_notice sent = *notice;
    sent.process.job = lam_self_present_id(sent.process.job);
    struct lam_members *named = lam_duplicate(members, count, sizeof *members);
    for (size_t i = 0; i < count; i++)
        named[i].job = lam_self_present_id(named[i].job);
    struct lam_wire message = *LAM_WIRE(LAM_RAW(sent), LAM_BYTES(named, count * sizeof *named));
    free(named);
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_channel_call(&lam_rank_state.requests, LAM_NOTICE, &message, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    lam_wire_destroy(&message);
    return rc;
}

const char *lam_runtime_checkpoint_path(const char *variable)
{
    /* A job that a rank spawns, or a program that it starts, inherits the rank's variables. So
     * does a script's later program, but a restart runs the script from its beginning. */
    bool applies = lam_rank_state.events.socket >= 0 && !lam_runtime_parent_port() &&
                   lam_rank_state.round == 0;
    return applies ? getenv(variable) : NULL;
}

_Noreturn void lam_runtime_reject_checkpoint(const char *reason)
{
    lam_runtime_note(LAM_WIRE(LAM_NUMBER(LAM_NOTE_REJECTION)));
    lam_runtime_abort(EXIT_FAILURE, reason);
}
