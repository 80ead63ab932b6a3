/* The table of a node job's states, the list of node jobs, and their reports to their leaders. */
#include "lamd/node/job.h"

#include "liblam/protocol/round.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/core/states.h"
#include "lamd/net/route.h"
#include "liblam/protocol/note.h"
#include <assert.h>
#include <stdlib.h>

struct lam_list lam_node_jobs = {&lam_node_jobs, &lam_node_jobs};

// clang-format off
static const struct lam_state states[] = {
    [LAM_NODE_JOB_LAUNCHING] = {"launching", {
        [LAM_NODE_JOB_ON_STARTED]   = LAM_NODE_JOB_RUNNING,
        [LAM_NODE_JOB_ON_INTERRUPT] = LAM_NODE_JOB_INTERRUPTED,
        [LAM_NODE_JOB_ON_KILL]      = LAM_NODE_JOB_KILLED}},
    [LAM_NODE_JOB_RUNNING] = {"running", {
        [LAM_NODE_JOB_ON_LEFTOVERS] = LAM_NODE_JOB_IDLE,
        [LAM_NODE_JOB_ON_INTERRUPT] = LAM_NODE_JOB_INTERRUPTED,
        [LAM_NODE_JOB_ON_KILL]      = LAM_NODE_JOB_KILLED,
        [LAM_NODE_JOB_ON_DONE]      = LAM_NODE_JOB_ENDED}},
    [LAM_NODE_JOB_IDLE] = {"idle", {
        [LAM_NODE_JOB_ON_SPARE]     = LAM_NODE_JOB_SPARED,
        [LAM_NODE_JOB_ON_INTERRUPT] = LAM_NODE_JOB_INTERRUPTED,
        [LAM_NODE_JOB_ON_KILL]      = LAM_NODE_JOB_KILLED,
        [LAM_NODE_JOB_ON_DONE]      = LAM_NODE_JOB_ENDED}},
    [LAM_NODE_JOB_SPARED] = {"spared", {
        [LAM_NODE_JOB_ON_INTERRUPT] = LAM_NODE_JOB_INTERRUPTED,
        [LAM_NODE_JOB_ON_KILL]      = LAM_NODE_JOB_KILLED,
        [LAM_NODE_JOB_ON_DONE]      = LAM_NODE_JOB_ENDED}},
    [LAM_NODE_JOB_INTERRUPTED] = {"interrupted", {
        [LAM_NODE_JOB_ON_KILL]      = LAM_NODE_JOB_KILLED}},
    [LAM_NODE_JOB_KILLED] = {"killed", {
        [LAM_NODE_JOB_ON_DONE]      = LAM_NODE_JOB_ENDED}},
    [LAM_NODE_JOB_ENDED] = {.name = "ended"},
};
// clang-format on

bool lam_node_job_advance(struct lam_node_job *node_job, enum lam_node_job_event event,
                          const char *cause)
{
    assert(node_job->state != LAM_NODE_JOB_ENDED);
    enum lam_node_job_state previous = node_job->state;
    node_job->state = lam_state_after(
        states, previous, event, (struct lam_log_subject){"ranks of job", node_job->id}, cause);
    if (node_job->state == previous)
        return false;
    node_job->waited_ms = 0;
    return true;
}

struct lam_node_job *lam_node_jobs_find(uint64_t job)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        if (lam_round_belongs(node_job->id, job))
            return node_job;
    return NULL;
}

struct lam_rank *lam_node_jobs_find_rank(uint64_t job, int rank)
{
    struct lam_node_job *node_job = lam_node_jobs_find(job);
    if (!node_job || !node_job->job_page || rank < 0 || rank >= node_job->spec.size ||
        node_job->spec.nodes[rank] != lam_node_self()->id)
        return NULL;
    return &node_job->ranks[lam_job_page_places(node_job->job_page)[rank].local_rank];
}

struct lam_rank_numbers lam_node_job_numbers_of(const struct lam_rank *rank)
{
    const struct lam_node_job *node_job = rank->node_job;
    return (struct lam_rank_numbers){rank->number, node_job->spec.size,
                                     (int)(rank - node_job->ranks), node_job->size};
}

void lam_node_job_report(struct lam_node_job *node_job, enum lam_to_leader type,
                         struct lam_wire *rest)
{
    lam_route_send(node_job->leader, LAM_ROUTE_TO_LEADER,
                   LAM_WIRE(LAM_NUMBER(node_job->id), LAM_NUMBER(type), LAM_REST(rest)));
    lam_wire_destroy(rest);
}

void lam_node_job_remark(struct lam_node_job *node_job, char *text)
{
    lam_node_job_report(node_job, LAM_TO_LEADER_NOTE,
                        LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(text)));
    free(text);
}

void lam_node_job_blame(struct lam_rank *rank, enum lam_to_leader type, int status,
                        const char *reason)
{
    char *whole = lam_format("rank %d on %s: %s", rank->number,
                             lam_node_label(lamd.universe.self).text, reason);
    lam_node_job_report(rank->node_job, type, LAM_WIRE(LAM_NUMBER(status), LAM_TEXT(whole)));
    free(whole);
}

void lam_node_job_review_fence(struct lam_node_job *node_job)
{
    bool entered = false;
    for (const struct lam_rank *rank = node_job->ranks; rank < node_job->ranks + node_job->size;
         rank++) {
        if (!rank->fenced && !(rank->ended && node_job->spec.tolerant))
            return;
        entered |= rank->fenced;
    }
    for (int i = 0; i < node_job->size; i++)
        node_job->ranks[i].fenced = false;
    if (entered)
        lam_node_job_report(node_job, LAM_TO_LEADER_FENCED, NULL);
}

struct lam_rank *lam_node_jobs_find_child(pid_t pid)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        for (int i = 0; i < node_job->launched; i++)
            if (node_job->ranks[i].running && node_job->ranks[i].pid == pid)
                return &node_job->ranks[i];
    return NULL;
}

struct lam_rank *lam_node_jobs_read_rank(struct lam_wire *request)
{
    uint64_t job = lam_wire_get_number(request);
    return lam_node_jobs_find_rank(job, lam_wire_get_int(request));
}
