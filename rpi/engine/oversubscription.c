/* Moves a crowded rank to its preferred CPU, and learns whether spinning pays. */
#include "rpi/engine/oversubscription.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <stdlib.h>
#include <string.h>

enum { WAITS_PER_LOOK = 128, MOST_WAITS_BETWEEN_SPINS = 512 };

/* The machine's threads that have or want a core: the 3 of "0.10 0.20 0.30 3/200 1234". */
static long count_runnable(void)
{
    char text[96];
    char *slash = lam_file_read("/proc/loadavg", text, sizeof text) > 0 ? strchr(text, '/') : NULL;
    const char *space = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return space ? strtol(space, NULL, 10) : -1;
}

int lam_preferred_cpu(const struct lam_identity *rank, const cpu_set_t *allowed)
{
    /* The deal is even only among ranks with the same CPUs. */
    if (CPU_COUNT(allowed) != rank->crowded_cpus || rank->local_size <= rank->crowded_cpus)
        return -1;
    int cpu = 0;
    for (int left = rank->local_rank * rank->crowded_cpus / rank->local_size;; cpu++)
        if (CPU_ISSET(cpu, allowed) && left-- == 0)
            return cpu;
}

void lam_move_to_cpu(int cpu, const cpu_set_t *allowed)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0)
        sched_setaffinity(0, sizeof *allowed, allowed);
}

void lam_oversubscription_rebalance(struct lam_oversubscription *state,
                                    const struct lam_identity *self)
{
    cpu_set_t allowed;
    if (++state->waits % WAITS_PER_LOOK != 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    int preferred = lam_preferred_cpu(self, &allowed);
    /* The kernel knows better if a rank sleeps, or if anything else runs. */
    if (preferred >= 0 && preferred != sched_getcpu() && count_runnable() == self->local_size)
        lam_move_to_cpu(preferred, &allowed);
}

bool lam_oversubscription_may_spin(struct lam_oversubscription *state)
{
    if (state->waits_before_spin == 0)
        return true;
    state->waits_before_spin--;
    return false;
}

void lam_oversubscription_note_spin(struct lam_oversubscription *state, bool worked)
{
    if (worked) {
        state->waits_between_spins = state->waits_between_spins / 2;
        return;
    }
    state->waits_between_spins =
        LAM_MIN(LAM_MAX(state->waits_between_spins, 1) * 4, MOST_WAITS_BETWEEN_SPINS);
    /* Ranks that try in step each spin on the core that the other's peer needs. */
    state->waits_before_spin =
        state->waits_between_spins + (int)(lam_clock_ns() % state->waits_between_spins);
}
