/* Lists the needs of a wait. */
#include "libmpi/observer/needs.h"

#include "liblam/util/array.h"

struct lam_wait_facts lam_wait_facts;

void lam_needs_require_all(struct lam_needs *needs)
{
    needs->all = true;
}

void lam_needs_add(struct lam_needs *needs, const struct lam_need *need, int process)
{
    *LAM_ARRAY_APPEND(needs->items, needs->count) =
        (struct lam_listed_need){.need = *need, .process = process};
}

void lam_needs_add_transfer(struct lam_needs *needs, const struct lam_transfer *transfer)
{
    if (!lam_transfer_done(transfer))
        *LAM_ARRAY_APPEND(needs->items, needs->count) =
            (struct lam_listed_need){.transfer = transfer};
}

void lam_needs_add_meeting(struct lam_needs *needs, uint64_t context, uint64_t number)
{
    struct lam_need need = {.kind = LAM_NEED_MEETING, .context = context, .number = number};
    lam_needs_add(needs, &need, LAM_ANY);
}

void lam_needs_add_fence(struct lam_needs *needs)
{
    struct lam_need need = {.kind = LAM_NEED_FENCE, .number = lam_wait_facts.fences};
    lam_needs_add(needs, &need, LAM_ANY);
}

struct lam_need lam_need_of_message(const struct lam_envelope *wanted)
{
    int tag = wanted->tag == LAM_ANY ? LAM_RECORD_ANY : wanted->tag;
    return (struct lam_need){.kind = LAM_NEED_RECEIVE,
                             .context = wanted->context,
                             .tag = wanted->lane == LAM_LANE_P2P ? tag : LAM_RECORD_NONE};
}
