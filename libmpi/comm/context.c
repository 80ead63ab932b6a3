/* Derives context ids from processes and texts. */
#include "libmpi/comm/context.h"

#include "liblam/util/limits.h"
#include "libmpi/engine/engine.h"

uint64_t lam_context_mix_process(uint64_t context, int process)
{
    struct lam_name name = lam_process_name(&lam_engine, process);
    return lam_context_mix(lam_context_mix(context, name.job), (uint64_t)name.rank);
}

uint64_t lam_context_mix_text(uint64_t context, const char *text)
{
    for (; *text; text++)
        context = lam_context_mix(context, (unsigned char)*text);
    return context;
}

uint64_t lam_context_fresh(void)
{
    static uint64_t drawn;
    return lam_context_mix(lam_context_mix_process(LAM_SALT_FRESH, lam_self->name.rank), drawn++);
}

uint64_t lam_context_of_node(void)
{
    return lam_context_mix_text((uint64_t)lam_self->node, lam_self->host);
}

uint64_t lam_context_of_memory(void)
{
    static uint64_t hash;
    if (!hash || lam_self->movable)
        hash = lam_context_mix(lam_context_of_node(), lam_namespace_id("ipc"));
    return hash;
}
