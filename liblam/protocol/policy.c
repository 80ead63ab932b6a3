/* Codes a placement policy for the wire. */
#include "liblam/protocol/policy.h"

#include "liblam/protocol/job.h"
#include "liblam/util/text.h"

static void code_below(struct lam_wire *wire, int *number, int limit)
{
    lam_wire_code_int(wire, number);
    if (wire->reading && (*number < 0 || *number >= limit))
        wire->failed = true;
}

void lam_policy_code(struct lam_wire *wire, struct lam_policy *policy, int size)
{
    code_below(wire, &policy->map_by, LAM_LEVELS);
    code_below(wire, &policy->map_width, LAM_JOB_RANKS + 1);
    code_below(wire, &policy->ranks_per_object, LAM_JOB_RANKS + 1);
    code_below(wire, &policy->rank_by, LAM_LEVELS);
    lam_wire_code_bool(wire, &policy->rank_fills);
    lam_wire_code_bool(wire, &policy->unbound);
    code_below(wire, &policy->bind_to, LAM_LEVELS);
    code_below(wire, &policy->bind_width, LAM_JOB_RANKS + 1);
    code_below(wire, &policy->cpus_per_rank, LAM_JOB_RANKS + 1);
    lam_wire_code_bool(wire, &policy->may_overload);
    lam_wire_code_bool(wire, &policy->threads_are_cpus);
    lam_wire_code_text(wire, &policy->cpu_set);
    lam_wire_code_texts(wire, &policy->cpu_lists);
    lam_wire_code_bool(wire, &policy->lists_by_node);
    lam_wire_code_bool(wire, &policy->kernel_numbers);
    size_t lists = lam_texts_count(policy->cpu_lists);
    if (wire->reading && lists > 0 && !policy->lists_by_node && lists < (size_t)size)
        wire->failed = true;
}
