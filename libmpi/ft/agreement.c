/* Agreeing and shrinking. Each member sends its vote to the job's leader, which answers all of them
 * alike. When the answer comes, every member has heard of the same deaths, so the answer need not
 * list them. */
#include "libmpi/ft/agreement.h"

#include "api/ft.h"
#include "libmpi/comm/notify.h"
#include "libmpi/observer/needs.h"
#include "libmpi/observer/observer.h"
#include "rpi/engine/wait.h"

#include <stdlib.h>

struct agreement {
    struct lam_list link;
    struct lam_request *request;
    uint64_t id;
    int *flag;
    int side; /* Which of the decision's flags is this process's. */
    bool blocking, refused;
    int failed;       /* How many members had died when it was decided. */
    int acknowledged; /* How many of those deaths every voter had acknowledged. */
};

static struct lam_list undecided = {&undecided, &undecided};

void lam_agreement_conclude(const struct lam_notice *notice)
{
    LAM_LIST_EACH(agreement, &undecided, struct agreement, link) {
        if (agreement->id != notice->id)
            continue;
        agreement->refused = notice->kind == LAM_NOTICE_REFUSAL;
        if (!agreement->refused)
            *agreement->flag = notice->flags[agreement->side];
        agreement->failed = agreement->request->about.comm->health.failed;
        agreement->acknowledged = notice->acknowledged;
        lam_list_remove(&agreement->link);
        lam_request_finish(agreement->request);
    }
}

static int fail_as_refused(const struct lam_comm *comm)
{
    return lam_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                    "the members of %s do not all belong to one mpirun", lam_comm_label(comm));
}

static int result(struct lam_request *request, MPI_Status *status)
{
    const struct agreement *agreement = request->state;
    const struct lam_comm *comm = request->about.comm;
    lam_status_store(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    if (agreement->refused)
        return fail_as_refused(comm);
    if (agreement->acknowledged >= agreement->failed)
        return MPI_SUCCESS;
    return lam_fail(MPIX_ERR_PROC_FAILED,
                    "%d of the members of %s have failed, but some rank has acknowledged only %d",
                    agreement->failed, lam_comm_label(comm), agreement->acknowledged);
}

static int destroy(struct lam_request *request)
{
    free(request->state);
    return MPI_SUCCESS;
}

static const struct lam_request_ops ops = {.result = result, .destroy = destroy};

int lam_comm_iagree(struct lam_comm *comm, int *flag, struct lam_request **request)
{
    struct lam_notice vote = {
        lam_context_mix(comm->context, LAM_SALT_AGREEMENT + comm->health.agreements++),
        lam_self->name, LAM_NOTICE_VOTE, .flags = {~0, ~0},
        .acknowledged = comm->health.acknowledged};
    /* A vote has a flag for each group. In an intercommunicator, each sets the other's. */
    int side = comm->local && lam_group_comes_first(comm->group, comm->remote) ? 1 : 0;
    vote.flags[comm->local ? 1 - side : side] = *flag;
    int rc = lam_comm_is_alone(comm) ? MPI_SUCCESS : lam_comm_notify(comm, &vote);
    if (rc != MPI_SUCCESS)
        return rc;
    *request = lam_request_create(&ops, LAM_ABOUT_COLLECTIVE(comm), false);
    struct agreement *agreement = (*request)->state = lam_allocate(1, sizeof *agreement);
    *agreement = (struct agreement){.request = *request, .id = vote.id, .flag = flag, .side = side};
    lam_list_append(&undecided, &agreement->link);
    if (lam_comm_is_alone(comm))
        lam_agreement_conclude(&vote);
    return MPI_SUCCESS;
}

bool lam_agreement_in_background(void)
{
    LAM_LIST_EACH(agreement, &undecided, struct agreement, link)
        if (!agreement->blocking)
            return true;
    return false;
}

static bool is_decided(void *agreement)
{
    return lam_transfer_done(&((const struct agreement *)agreement)->request->transfer);
}

static void explain(void *subject, struct lam_needs *needs)
{
    const struct agreement *agreement = subject;
    lam_needs_add_meeting(needs, agreement->request->about.comm->context, agreement->id);
}

/* Votes, and waits for the decision. */
static int decide(struct lam_comm *comm, int *flag, struct lam_request **request)
{
    int rc = lam_comm_iagree(comm, flag, request);
    if (rc != MPI_SUCCESS)
        return rc;
    struct agreement *agreement = (*request)->state;
    agreement->blocking = true;
    /* Only under --ft does a proof of deadlock know that a rank which has ended is not waited for.
     */
    lam_rpi_wait(&lam_engine, &(struct lam_wait){.ready = is_decided,
                                                 .subject = agreement,
                                                 .describe = lam_wait_describe,
                                                 .about = &(*request)->about,
                                                 .explain = lam_self->tolerant ? explain : NULL,
                                                 .on_daemon = true});
    return MPI_SUCCESS;
}

int lam_comm_agree(struct lam_comm *comm, int *flag)
{
    struct lam_request *request;
    int rc = decide(comm, flag, &request);
    return rc != MPI_SUCCESS ? rc : lam_request_wait(request, NULL);
}

static struct lam_group *without(const struct lam_group *group, const int *dead, int dead_count)
{
    int *ranks = lam_group_ranks_by_process(group), count = 0;
    int *alive = lam_allocate((size_t)group->size, sizeof *alive);
    for (int i = 0; i < dead_count; i++)
        ranks[dead[i]] = MPI_UNDEFINED;
    for (int rank = 0; rank < group->size; rank++)
        if (ranks[group->processes[rank]] != MPI_UNDEFINED)
            alive[count++] = rank;
    struct lam_group *rest = lam_group_of_ranks(group, alive, count);
    free(alive);
    free(ranks);
    return rest;
}

static int assemble_survivors(struct lam_comm *comm, const struct agreement *agreement,
                              struct lam_comm **shrunk)
{
    int *dead;
    lam_health_list_dead(comm, &dead);
    struct lam_group *group = without(comm->group, dead, agreement->failed);
    struct lam_group *remote =
        comm->local ? without(comm->remote, dead, agreement->failed) : lam_group_hold(group);
    int rc = MPI_SUCCESS;
    if (remote->size > 0)
        *shrunk = lam_observe_new_comm(
            lam_comm_assemble(agreement->id, group, remote, comm->errhandler), comm);
    else
        rc = lam_fail_peer("the whole remote group has failed");
    lam_group_release(remote);
    lam_group_release(group);
    free(dead);
    return rc;
}

int lam_comm_shrink(struct lam_comm *comm, struct lam_comm **shrunk)
{
    struct lam_request *request;
    int flag = 0, rc = decide(comm, &flag, &request);
    if (rc != MPI_SUCCESS)
        return rc;
    const struct agreement *agreement = request->state;
    rc = agreement->refused ? fail_as_refused(comm) : assemble_survivors(comm, agreement, shrunk);
    lam_request_destroy(request);
    return rc;
}
