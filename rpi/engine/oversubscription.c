/* Moves a crowded rank to its home, and learns whether spinning pays. */
#include "rpi/engine/oversubscription.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "rpi/engine/process.h"

#include <stdlib.h>
#include <string.h>

enum { WAITS_PER_LOOK = 128, MOST_WAITS_BETWEEN_SPINS = 512 };

static int waits_before_spin, waits_between_spins = 1;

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
    /* Dealing in turn is even only among ranks with the same CPUs. */
    if (CPU_COUNT(allowed) != rank->crowded_cpus || rank->local_size <= rank->crowded_cpus)
        return -1;
    int cpu = 0;
    for (int left = rank->local_rank % rank->crowded_cpus;; cpu++)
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

void lam_crowd_spread(void)
{
    static unsigned waits;
    cpu_set_t allowed;
    if (++waits % WAITS_PER_LOOK != 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    int home = lam_preferred_cpu(lam_self, &allowed);
    /* The kernel knows better if a rank sleeps, or if anything else runs. */
    if (home >= 0 && home != sched_getcpu() && count_runnable() == lam_self->local_size)
        lam_move_to_cpu(home, &allowed);
}

bool lam_crowd_may_spin(void)
{
    if (waits_before_spin == 0)
        return true;
    waits_before_spin--;
    return false;
}

void lam_crowd_note_spin(bool worked)
{
    if (worked) {
        waits_between_spins = LAM_MAX(waits_between_spins / 2, 1);
        return;
    }
    waits_between_spins = LAM_MIN(waits_between_spins * 4, MOST_WAITS_BETWEEN_SPINS);
    /* Ranks that try in step each spin on the core that the other's peer needs. */
    waits_before_spin = waits_between_spins + (int)(lam_clock_ns() % waits_between_spins);
}
