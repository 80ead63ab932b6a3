/* Gathers the status records and snapshots that answer a query. */
#include "lamd/node/inspect.h"

#include "liblam/protocol/snapshot.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/node/freeze.h"
#include "lamd/node/job.h"
#include "liblam/util/array.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { READ_TRIES = 100, SURVEY_MS = 3000 };

/* One query, while ranks are still to answer. */
struct survey {
    struct lam_list link;
    int64_t serial;
    struct lam_asker asker;
    struct lam_query query;
    struct lam_wire answer;
    struct event *deadline;
    int count;
    struct lam_rank **awaited;
};

static struct lam_list surveys = {&surveys, &surveys};

static bool is_stopped(const struct lam_rank *rank)
{
    char state = lam_process_examine(lam_rank_program_pid(rank)).state;
    return state == 'T' || state == 't';
}

static void copy_record(struct lam_record *copy, struct lam_record *shared)
{
    for (int try = 0; try < READ_TRIES; try++) {
        /* Pairs with the rank's release of an even version. */
        uint32_t version = atomic_load_explicit(&shared->version, memory_order_acquire);
        memcpy(copy, shared, sizeof *copy);
        atomic_thread_fence(memory_order_acquire);
        if (version % 2 == 0 &&
            version == atomic_load_explicit(&shared->version, memory_order_relaxed))
            return;
    }
    /* A rank whose record keeps changing is not stuck in any one call. */
    if (copy->state == LAM_RECORD_WAITING)
        copy->state = LAM_RECORD_RUNNING;
}

static void add_traffic(struct lam_record_traffic *sum, const struct lam_record_traffic *more)
{
    sum->sent_messages += more->sent_messages;
    sum->sent_bytes += more->sent_bytes;
    sum->received_messages += more->received_messages;
    sum->received_bytes += more->received_bytes;
}

static bool has_waited_longer(const struct lam_record *one, const struct lam_record *other)
{
    if (one->state != LAM_RECORD_WAITING || other->state != LAM_RECORD_WAITING)
        return one->state == LAM_RECORD_WAITING;
    return one->waiting_since_ms &&
           (!other->waiting_since_ms || one->waiting_since_ms < other->waiting_since_ms);
}

/* Makes one record of those of a rank's engines. It shows the longest wait. */
static void merge_records(struct lam_record *sum, const struct lam_rank *rank)
{
    struct lam_record *records = lam_rank_page_entry(rank)->records;
    copy_record(sum, &records[0]);
    for (int index = 1; index < LAM_MOST_ENGINES && records[index].rpi[0]; index++) {
        struct lam_record side;
        copy_record(&side, &records[index]);
        for (int row = 0; row < LAM_RECORD_TRANSPORTS; row++)
            add_traffic(&sum->traffic[row], &side.traffic[row]);
        sum->meeting += side.meeting;
        sum->moved_ms = LAM_MAX((int64_t)sum->moved_ms, (int64_t)side.moved_ms);
        if (has_waited_longer(&side, sum)) {
            sum->state = LAM_RECORD_WAITING;
            sum->wait = side.wait;
            sum->waiting_since_ms = side.waiting_since_ms;
        }
    }
}

/* `snapshot` is NULL if the rank has given none. */
static void put_task(struct survey *survey, struct lam_rank *rank, bool asked,
                     const struct lam_wire *snapshot)
{
    const struct lam_job *job = &rank->node_job->spec;
    struct lam_task task;
    memset(&task, 0, sizeof task);
    task.job = rank->node_job->id;
    task.rank = rank->number;
    task.size = job->size;
    task.node = lam_node_self()->id;
    task.pid = lam_rank_program_pid(rank);
    task.phase = (int32_t)lam_rank_phase(rank);
    /* The search for deadlocks comes every second, and needs no more than the lack of an answer. */
    task.stopped = !survey->query.least_ms && is_stopped(rank);
    task.round = lam_rank_page_entry(rank)->round;
    task.asked = asked;
    snprintf(task.program, sizeof task.program, "%s",
             basename(job->programs[lam_job_program_of(job, rank->number)].arguments[0]));
    merge_records(&task.record, rank);
    task.now_ns = lam_clock_ns();
    lam_wire_put_raw(&survey->answer, &task, sizeof task);
    lam_wire_put_bytes(&survey->answer, snapshot ? snapshot->bytes + snapshot->at : NULL,
                       snapshot ? snapshot->length - snapshot->at : 0);
}

static void finish(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct survey *survey = context;
    for (int i = 0; i < survey->count; i++)
        put_task(survey, survey->awaited[i], true, NULL);
    lam_answer(survey->asker, &survey->answer);
    lam_list_remove(&survey->link);
    event_free(survey->deadline);
    free(survey->awaited);
    free(survey);
}

static bool is_asked(const struct lam_query *query, const struct lam_rank *rank)
{
    if (!query->parts || !rank->events || lam_rank_phase(rank) != LAM_PHASE_ACTIVE ||
        rank->node_job->spec.adopted)
        return false;
    struct lam_record record;
    merge_records(&record, rank);
    int64_t since_ms = record.waiting_since_ms;
    return !query->least_ms || (since_ms && lam_clock_ms() - since_ms >= query->least_ms);
}

static void survey_rank(struct survey *survey, struct lam_rank *rank)
{
    if (survey->query.parts & LAM_QUERY_FREEZE) {
        struct lam_wire report = lam_freeze_relay(rank, &survey->query);
        put_task(survey, rank, true, &report);
        lam_wire_destroy(&report);
        return;
    }
    bool asked = is_asked(&survey->query, rank);
    if (!asked || lam_freeze_is_on(&lam_rank_page_entry(rank)->freeze) || is_stopped(rank) ||
        lam_link_backlog(rank->events) > 0) {
        put_task(survey, rank, asked, NULL);
        return;
    }
    lam_link_send(rank->events, LAM_EXAMINE,
                  LAM_WIRE(LAM_NUMBER(survey->serial), LAM_RAW(survey->query)));
    *LAM_ARRAY_APPEND(survey->awaited, survey->count) = rank;
}

void lam_inspect_serve_tasks(struct lam_asker asker, struct lam_wire *question)
{
    static int64_t last_serial;
    struct survey *survey = lam_allocate(1, sizeof *survey);
    survey->serial = ++last_serial;
    survey->asker = asker;
    survey->deadline = evtimer_new(lamd.base, finish, survey);
    lam_list_append(&surveys, &survey->link);
    lam_wire_get_raw(question, &survey->query, sizeof survey->query);
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link) {
        bool wanted = !survey->query.job || survey->query.job == node_job->id;
        /* A rank that is left out is taken to have ended, so those still to start are listed. */
        for (int i = 0; wanted && i < node_job->size; i++)
            if (node_job->ranks[i].running || i >= node_job->launched)
                survey_rank(survey, &node_job->ranks[i]);
    }
    lam_timer_start(survey->deadline, survey->count > 0 ? SURVEY_MS : 0);
}

/* Returns whether the survey was waiting for the rank. */
static bool cross_off(struct survey *survey, const struct lam_rank *rank)
{
    for (int i = 0; i < survey->count; i++)
        if (survey->awaited[i] == rank) {
            survey->awaited[i] = survey->awaited[--survey->count];
            if (survey->count == 0)
                lam_timer_start(survey->deadline, 0);
            return true;
        }
    return false;
}

void lam_inspect_take_snapshot(struct lam_rank *rank, struct lam_wire *message)
{
    int64_t serial = lam_wire_get_number(message);
    LAM_LIST_EACH(survey, &surveys, struct survey, link)
        if (survey->serial == serial && cross_off(survey, rank))
            put_task(survey, rank, true, message);
}

void lam_inspect_lose_rank(struct lam_rank *rank)
{
    LAM_LIST_EACH(survey, &surveys, struct survey, link)
        if (cross_off(survey, rank))
            put_task(survey, rank, false, NULL);
}
