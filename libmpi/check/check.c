/* Starts and ends the checks. */
#include "libmpi/check/check.h"

#include "libmpi/check/checks.h"
#include "libmpi/engine/engine.h"

void lam_check_open(void)
{
    lam_observer_subscribe(&lam_request_checker, lam_self->checked);
    lam_observer_subscribe(&lam_message_checker, lam_self->checked);
    lam_observer_subscribe(&lam_collective_checker, lam_self->checked);
}

void lam_check_close(void)
{
    if (!lam_self->checked)
        return;
    lam_check_leftover_requests();
    lam_check_leftover_messages();
}
