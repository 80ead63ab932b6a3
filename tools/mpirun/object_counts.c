/* Puts LAM_SERVICE_COUNT_OBJECTS to nodes. */
#include "tools/mpirun/object_counts.h"

#include "liblam/util/memory.h"

#include <sched.h>
#include <stdlib.h>

struct answers {
    struct lam_deal deal;
    struct lam_object_counts *counts;
};

static void take_answer(void *context, int node, struct lam_wire *answer)
{
    const struct answers *answers = context;
    for (size_t k = 0; k < answers->deal.count; k++)
        if (answers->deal.nodes[k].id == node)
            lam_wire_get_raw(answer, answers->counts[k].of, sizeof answers->counts[k].of);
}

struct lam_object_counts *lam_object_counts_ask(struct lam_connection *connection,
                                                struct lam_policy policy, struct lam_deal deal,
                                                struct lam_error *error)
{
    int *nodes = lam_allocate(deal.count, sizeof *nodes);
    for (size_t k = 0; k < deal.count; k++)
        nodes[k] = deal.nodes[k].id;
    cpu_set_t own;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    struct answers answers = {deal, lam_allocate(deal.count, sizeof *answers.counts)};
    struct lam_question question = {
        .service = LAM_SERVICE_COUNT_OBJECTS,
        .message = *LAM_WIRE(LAM_NUMBER(connection->map.here), LAM_RAW(own)),
        .nodes = nodes,
        .node_count = (int)deal.count,
        .answered = take_answer,
        .context = &answers,
    };
    lam_policy_code(&question.message, &policy, 0);
    int rc = lam_channel_ask(&connection->local.channel, &question, error);
    free(nodes);
    if (rc == 0)
        return answers.counts;
    free(answers.counts);
    return NULL;
}
