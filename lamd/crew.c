/* Takes a crew from its launch to its end, as its home orders and its ranks exit. */
#include "lamd/crew.h"

#include "lamd/daemon.h"
#include "lamd/launch.h"
#include "lamd/names.h"
#include "lamd/notice.h"
#include "lamd/recipe.h"
#include "lamd/run.h"
#include "liblam/protocol/round.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Ranks per turn of the loop, so that a large job holds up no other. */
enum { LAUNCH_BATCH = 8 };

struct lam_list lam_crews = {&lam_crews, &lam_crews};

struct lam_crew *lam_crews_find(uint64_t job)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        if (lam_round_belongs(crew->id, job))
            return crew;
    return NULL;
}

struct lam_rank *lam_crews_find_rank(uint64_t job, int rank)
{
    struct lam_crew *crew = lam_crews_find(job);
    if (!crew || !crew->job_page || rank < 0 || rank >= crew->job.size ||
        crew->job.nodes[rank] != lam_node_self()->id)
        return NULL;
    return &crew->ranks[lam_job_page_places(crew->job_page)[rank].local_rank];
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

/* The home of a node that goes away alone learns of that as a loss, so it takes no killed rank for
 * one that ended well, and restarts nothing here. But two nodes that each have a run on the other
 * must not wait for each other to go. */
static void report_done(struct lam_crew *crew)
{
    bool away = crew->home != lamd.universe.self;
    if (away && lamd.halting_all)
        lam_crew_report(crew, LAM_ROUTE_HALTED, NULL);
    else if (away && (lamd.halting || (lamd.leaving && lam_list_empty(&lam_runs))))
        return;
    lam_crew_report(crew, LAM_ROUTE_DONE, NULL);
}

static void destroy(struct lam_crew *crew)
{
    for (int i = 0; i < crew->size; i++)
        lam_rank_clear(&crew->ranks[i]);
    lam_input_close(&crew->input);
    lam_ipc_clear(&crew->ipc);
    lam_placement_clear(&crew->placement);
    lam_names_withdraw(crew->id);
    if (crew->job_page)
        munmap(crew->job_page, lam_job_page_bytes(crew->job.size, crew->size));
    if (crew->job_page_file >= 0)
        close(crew->job_page_file);
    report_done(crew);
    event_free(crew->launcher);
    lam_ending_clear(crew);
    lam_list_remove(&crew->link);
    lam_wire_destroy(&crew->stored);
    free(crew->ranks);
    free(crew);
    lam_daemon_review();
}

void lam_crew_review(struct lam_crew *crew)
{
    /* A group that has emptied must be noticed before its id can pass to a stranger. */
    for (int i = 0; i < crew->launched; i++)
        if (!crew->ranks[i].running)
            lam_rank_signal(&crew->ranks[i], 0);
    bool over = crew->running == 0 && (crew->killed || crew->launched == crew->size);
    if (over && lam_ending_review(crew))
        destroy(crew);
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
    struct lam_rank_end end = {
        rank->number, lam_node_self()->id,           rank->pid,
        wait_status,  (int32_t)lam_rank_phase(rank), lam_rank_page_entry(rank)->initialized};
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
    lam_crew_review(rank->crew);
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
        lam_crew_review(crew);
}

void lam_crew_signal(struct lam_crew *crew, int signal)
{
    for (int i = 0; i < crew->launched; i++)
        lam_rank_signal(&crew->ranks[i], signal);
    if (signal == SIGCONT)
        sigdelset(&crew->owed, SIGSTOP);
    else
        sigaddset(&crew->owed, signal);
    if (signal == SIGKILL) {
        if (!crew->killed)
            crew->ending.waited_ms = 0;
        crew->killed = true;
        event_del(crew->launcher);
        lam_recipe_clear(&crew->recipe);
        lam_crew_review(crew);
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
        lam_crew_signal(crew, SIGKILL);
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
    crew->job_page_file = -1;
    crew->launcher = evtimer_new(lamd.base, launch_some, crew);
    lam_ending_init(crew);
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

static void begin_next_round(struct lam_crew *crew)
{
    lam_ipc_clear(&crew->ipc);
    crew->ipc = (struct lam_ipc){0};
    crew->expects_all = false;
    lam_names_withdraw(crew->id);
    for (int i = 0; i < crew->size; i++)
        lam_rank_begin_next_round(&crew->ranks[i]);
}

void lam_crews_on_message(int source, enum lam_route_message type, struct lam_wire *message)
{
    uint64_t id = lam_wire_get_number(message);
    struct lam_crew *crew = lam_crews_find(id);
    if (type == LAM_ROUTE_LAUNCH && !crew && !lamd.halting && !lamd.leaving)
        create(id, source, message);
    if (!crew)
        return;
    if (type == LAM_ROUTE_SIGNAL)
        lam_crew_signal(crew, lam_wire_get_int(message));
    if (type == LAM_ROUTE_INTERRUPT)
        lam_ending_interrupt(crew, lam_wire_get_int(message));
    if (type == LAM_ROUTE_SPARE) {
        crew->ending.spared = true;
        lam_crew_review(crew);
    }
    if (type == LAM_ROUTE_NEXT_ROUND)
        begin_next_round(crew);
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
            lam_crew_signal(crew, SIGKILL);
}

void lam_crews_kill(void)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link)
        lam_crew_signal(crew, SIGKILL);
}

void lam_crews_leave(void)
{
    LAM_LIST_EACH(crew, &lam_crews, struct lam_crew, link) {
        lam_crew_report(crew, LAM_ROUTE_LEAVING, NULL);
        lam_ending_interrupt(crew, SIGTERM);
    }
}
