/* Starts and ends the checks. */
#include "libmpi/check/check.h"

#include "liblam/util/array.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/fit.h"
#include "libmpi/check/windows.h"
#include "libmpi/core/fortran.h"
#include "libmpi/engine/engine.h"

/* By process: whether one of another job is checked. */
static bool *covered;
static int process_count;

static void note_process(int process, bool checked)
{
    while (process_count <= process)
        *LAM_ARRAY_APPEND(covered, process_count) = false;
    covered[process] = checked;
}

static struct lam_observer other_jobs = {.process_joined = note_process};

bool lam_check_covers(int process)
{
    return process < lam_self->size || (process < process_count && covered[process]);
}

void lam_check_open(void)
{
    if (lam_binding)
        *lam_binding->shows_arrays = lam_self->checked;
    lam_observer_subscribe(&other_jobs, lam_self->checked);
    lam_observer_subscribe(&lam_thread_checker, lam_self->checked);
    lam_observer_subscribe(&lam_leak_checker, lam_self->checked);
    lam_observer_subscribe(&lam_request_checker, lam_self->checked);
    lam_observer_subscribe(&lam_message_checker, lam_self->checked);
    lam_observer_subscribe(&lam_collective_checker, lam_self->checked);
    lam_observer_subscribe(&lam_fit_checker, lam_self->checked);
    lam_observer_subscribe(&lam_window_checker, lam_self->checked);
    lam_observer_subscribe(&lam_round_checker, lam_self->checked);
}

void lam_check_close(void)
{
    if (!lam_self->checked)
        return;
    lam_check_leftover_requests();
    lam_check_leftover_messages();
}
