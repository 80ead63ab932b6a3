/* Copies orders into the job page, and reports out of it. */
#include "lamd/node/freeze.h"

#include "lamd/node/input.h"
#include "lamd/node/job.h"
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void give_order(struct lam_rank *rank, const struct lam_query *query)
{
    struct lam_freeze *freeze = &lam_rank_page_entry(rank)->freeze;
    uint32_t order = (uint32_t)query->freeze_order;
    enum lam_freeze_command command = lam_freeze_command_of(order);
    /* A rank that is being restored is frozen from its start. */
    bool is_frozen = freeze->order ? lam_freeze_is_on(freeze) : *rank->node_job->spec.images;
    if (order == freeze->order || (command == LAM_FREEZE_BEGIN ? !rank->events : !is_frozen))
        return;
    freeze->attempt = query->directive.attempt;
    if (command == LAM_FREEZE_SAVE)
        freeze->input_bytes = lam_input_count_read(rank);
    if (command == LAM_FREEZE_BEGIN)
        freeze->done = 0;
    freeze->order = order;
    syscall(SYS_futex, &freeze->order, FUTEX_WAKE, 1, NULL, NULL, 0);
    if (command == LAM_FREEZE_BEGIN)
        lam_link_send(rank->events, LAM_FREEZE, NULL);
}

struct lam_wire lam_freeze_relay(struct lam_rank *rank, const struct lam_query *query)
{
    if (query->freeze_order)
        give_order(rank, query);
    /* `done` is read first, so that the report is at least as new. */
    const struct lam_freeze *shared = &lam_rank_page_entry(rank)->freeze;
    uint32_t done = shared->done;
    struct lam_freeze copy;
    memcpy(&copy, shared, sizeof copy);
    copy.done = done;
    struct lam_wire answer = {0};
    lam_snapshot_code(
        &answer, &(struct lam_snapshot){.contents = (char *)&copy, .content_bytes = sizeof copy});
    return answer;
}
