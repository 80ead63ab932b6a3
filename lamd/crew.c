/* Takes a crew from its launch to its end, as its home orders and its ranks exit. */
#include "lamd/crew.h"

#include "lamd/daemon.h"
#include "lamd/launch.h"
#include "lamd/names.h"
#include "lamd/notice.h"
#include "lamd/recipe.h"
#include "lamd/strays.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAUNCH_BATCH = 8, /* Ranks per turn of the loop, so that a large job holds up no other. */
    /* What a rank left in its process group has been killed, but may be a stranger's to reap. */
    STRAGGLER_MS = 2000,
    LOOK_AGAIN_MS = 10, /* No signal tells us that a child has finished an exec. */
};

struct lam_list lam_crews = {&lam_crews, &lam_crews};

struct lam_crew *lam_crews_find(uint64_t job)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        if (crew->id == job)
            return crew;
    return NULL;
}

struct lam_rank *lam_crews_find_rank(uint64_t job, int rank)
{
    struct lam_crew *crew = lam_crews_find(job);
    if (!crew || !crew->board || rank < 0 || rank >= crew->job.size ||
        crew->job.nodes[rank] != lam_node_self()->id)
        return NULL;
    return &crew->ranks[lam_board_places(crew->board)[rank].local_rank];
}

void lam_crew_report(struct lam_crew *crew, enum lam_route_message type, struct lam_wire *rest)
{
    lam_route_send(crew->home, type, LAM_WIRE(LAM_NUMBER(crew->id), LAM_REST(rest)));
    lam_wire_destroy(rest);
}

void lam_crew_blame(struct lam_rank *rank, enum lam_route_message type, int status,
                    const char *reason)
{
    char *whole = lam_format("rank %d on %s: %s", rank->number,
                             lam_node_label(lamd.universe.self).text, reason);
    lam_crew_report(rank->crew, type, LAM_WIRE(LAM_NUMBER(status), LAM_TEXT(whole)));
    free(whole);
}

static void destroy(struct lam_crew *crew)
{
    for (int i = 0; i < crew->size; i++)
        lam_rank_clear(&crew->ranks[i]);
    lam_input_close(&crew->input);
    lam_ipc_clear(&crew->ipc);
    lam_placement_clear(&crew->placement);
    lam_names_withdraw(crew->id);
    if (crew->board)
        munmap(crew->board, lam_board_bytes(crew->job.size, crew->size));
    if (crew->board_file >= 0)
        close(crew->board_file);
    /* Another node must not take ranks that a halt has killed for ranks that ended well. */
    if (!lamd.halting || crew->home == lamd.universe.self)
        lam_crew_report(crew, LAM_ROUTE_DONE, NULL);
    event_free(crew->launcher);
    event_free(crew->next_look);
    lam_list_remove(&crew->link);
    lam_wire_destroy(&crew->stored);
    free(crew->ranks);
    free(crew);
    lam_daemon_review();
}

/* When the last rank has ended, ends what the ranks left behind, and then the crew. */
static void review(struct lam_crew *crew)
{
    bool over = crew->running == 0 && (crew->killed || crew->launched == crew->size);
    bool stragglers = false;
    for (int i = 0; i < crew->launched; i++)
        if (!crew->ranks[i].running)
            stragglers |= lam_rank_signal(&crew->ranks[i], over ? SIGKILL : 0);
    stragglers |= over && lam_strays_kill(crew);
    if (over && (!stragglers || crew->waited_ms >= STRAGGLER_MS))
        destroy(crew);
    else if (over && !evtimer_pending(crew->next_look, NULL))
        lam_timer_start(crew->next_look, LOOK_AGAIN_MS);
}

static void look_again(evutil_socket_t unused, short what, void *argument)
{
    (void)unused, (void)what;
    struct lam_crew *crew = argument;
    crew->waited_ms += LOOK_AGAIN_MS;
    review(crew);
}

void lam_crew_review_fence(struct lam_crew *crew)
{
    bool entered = false;
    for (const struct lam_rank *rank = crew->ranks; rank < crew->ranks + crew->size; rank++) {
        if (!rank->fenced && !(rank->ended && crew->job.tolerant))
            return;
        entered |= rank->fenced;
    }
    for (int i = 0; i < crew->size; i++)
        crew->ranks[i].fenced = false;
    if (entered)
        lam_crew_report(crew, LAM_ROUTE_FENCED, NULL);
}

static void note_end(struct lam_rank *rank, int wait_status)
{
    struct lam_crew *crew = rank->crew;
    struct lam_rank_end end = {rank->number, lam_node_self()->id, rank->pid, wait_status,
                               (int32_t)lam_rank_phase(rank)};
    rank->running = false;
    crew->running--;
    lam_rank_ended(rank);
    /* In a halt the home names the cause, which is not that we killed the rank. */
    if (lamd.halting)
        return;
    lam_crew_report(crew, LAM_ROUTE_RANK_ENDED, LAM_WIRE(LAM_RAW(end), LAM_TEXT(rank->stack)));
    lam_crew_review_fence(crew);
}

void lam_crew_end_rank(struct lam_rank *rank, int wait_status)
{
    note_end(rank, wait_status);
    review(rank->crew);
}

struct lam_rank *lam_crews_find_child(pid_t pid)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        for (int i = 0; i < crew->launched; i++)
            if (crew->ranks[i].running && crew->ranks[i].pid == pid)
                return &crew->ranks[i];
    return NULL;
}

void lam_crews_reap(void)
{
    int wait_status;
    for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        struct lam_rank *rank = lam_crews_find_child(pid);
        if (rank)
            note_end(rank, wait_status);
    }
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        review(crew);
}

static void signal_ranks(struct lam_crew *crew, int signal)
{
    for (int i = 0; i < crew->launched; i++)
        lam_rank_signal(&crew->ranks[i], signal);
    if (signal == SIGCONT)
        sigdelset(&crew->owed, SIGSTOP);
    else
        sigaddset(&crew->owed, signal);
    if (signal == SIGKILL) {
        crew->killed = true;
        event_del(crew->launcher);
        lam_recipe_clear(&crew->recipe);
        review(crew);
    }
}

static void send_owed_signals(struct lam_crew *crew, int first)
{
    for (int signal = 1; signal < NSIG; signal++)
        for (int i = first; sigismember(&crew->owed, signal) > 0 && i < crew->launched; i++)
            lam_rank_signal(&crew->ranks[i], signal);
}

static void launch_some(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_crew *crew = context;
    int first = crew->launched;
    int rc = lam_launch_ranks(crew, LAM_MIN(LAUNCH_BATCH, crew->size - first));
    send_owed_signals(crew, first);
    if (rc < 0) {
        signal_ranks(crew, SIGKILL);
    } else if (crew->launched == crew->size) {
        lam_recipe_clear(&crew->recipe);
        lam_crew_report(crew, LAM_ROUTE_STARTED, NULL);
    } else if (!crew->recipe.loader) {
        lam_timer_start(crew->launcher, 0);
    }
}

static void create(uint64_t id, int home, struct lam_wire *message)
{
    struct lam_crew *crew = lam_allocate(1, sizeof *crew);
    crew->id = id;
    crew->home = home;
    crew->board_file = -1;
    crew->launcher = evtimer_new(lamd.base, launch_some, crew);
    crew->next_look = evtimer_new(lamd.base, look_again, crew);
    lam_list_append(&lam_crews, &crew->link);
    lam_wire_get_raw(message, &crew->cpus, sizeof crew->cpus);
    if (home != lamd.universe.self || CPU_COUNT(&crew->cpus) == 0)
        sched_getaffinity(0, sizeof crew->cpus, &crew->cpus);
    crew->stored = lam_wire_copy(message);
    lam_job_code(&crew->stored, &crew->job);

    for (int rank = 0; rank < crew->job.size; rank++)
        crew->size += crew->job.nodes[rank] == lam_node_self()->id;
    crew->ranks = lam_allocate(crew->size, sizeof *crew->ranks);
    for (int rank = 0, local = 0; rank < crew->job.size; rank++)
        if (crew->job.nodes[rank] == lam_node_self()->id)
            lam_rank_init(&crew->ranks[local++], crew, rank);
    if (lam_launch_prepare(crew) < 0)
        destroy(crew);
    else
        launch_some(-1, 0, crew);
}

void lam_crews_on_message(int source, enum lam_route_message type, struct lam_wire *message)
{
    uint64_t id = lam_wire_get_number(message);
    struct lam_crew *crew = lam_crews_find(id);
    if (type == LAM_ROUTE_LAUNCH && !crew && !lamd.halting)
        create(id, source, message);
    if (!crew)
        return;
    if (type == LAM_ROUTE_SIGNAL)
        signal_ranks(crew, lam_wire_get_int(message));
    if (type == LAM_ROUTE_INPUT)
        lam_input_take(&crew->input, message);
    if (type == LAM_ROUTE_NOTICE)
        lam_notice_deliver(crew, message);
    if (type == LAM_ROUTE_CREDIT)
        lam_output_credit(crew, (size_t)lam_wire_get_number(message));
    for (int i = 0; type == LAM_ROUTE_FENCE_DONE && i < crew->size; i++)
        if (crew->ranks[i].events)
            lam_link_send(crew->ranks[i].events, LAM_FENCE_DONE, NULL);
}

void lam_crews_lose_node(int slot)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        if (crew->home == slot)
            signal_ranks(crew, SIGKILL);
}

void lam_crews_kill(void)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        signal_ranks(crew, SIGKILL);
}
