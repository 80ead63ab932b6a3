/* Hands each of the daemon's notices to the code that it concerns. */
#include "libmpi/ft/notice.h"

#include "libmpi/comm/health.h"
#include "libmpi/engine/engine.h"
#include "libmpi/ft/agreement.h"
#include "libmpi/ft/connected.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/helper.h"

/* Side engines know only the ranks of this job. */
static void note_departure(int process)
{
    lam_sides_cover(&lam_engine);
    LAM_ENGINES_EACH(engine, &lam_engine)
        if (engine == &lam_engine || process < lam_self->size)
            lam_process_mark_failed(engine, process, "has finalized and exited");
    lam_sides_uncover(&lam_engine);
}

void lam_ft_take_notice(const struct lam_notice *notice)
{
    lam_engine_begin_visit(&lam_engine, true);
    if (notice->kind == LAM_NOTICE_DEATH)
        lam_health_note_death(lam_process_named(&lam_engine, notice->process));
    else if (notice->kind == LAM_NOTICE_LOSS)
        lam_connected_note_loss(lam_process_named(&lam_engine, notice->process));
    else if (notice->kind == LAM_NOTICE_DEPARTURE)
        note_departure(lam_process_named(&lam_engine, notice->process));
    else if (notice->kind == LAM_NOTICE_REVOCATION)
        lam_health_revoke(notice->id);
    else if (notice->kind == LAM_NOTICE_ABANDONMENT)
        lam_health_note_abandonment(notice->id);
    else
        lam_agreement_conclude(notice);
    lam_engine_end_visit(&lam_engine);
}
