/* Moves a crowded rank to its home, and learns whether spinning pays. */
#include "rpi/base/crowd.h"

#include "liblam/memory.h"
#include "liblam/system.h"
#include "rpi/base/process.h"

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

static int find_home(const cpu_set_t *allowed)
{
    int cpu = 0;
    for (int left = lam_self->local_rank % CPU_COUNT(allowed);; cpu++)
        if (CPU_ISSET(cpu, allowed) && left-- == 0)
            return cpu;
}

void lam_crowd_spread(void)
{
    static unsigned waits;
    cpu_set_t allowed, home;
    if (++waits % WAITS_PER_LOOK != 0 || sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return;
    int cpu = find_home(&allowed);
    /* The kernel knows better if a rank sleeps, if anything else runs, or if CPUs are to spare. */
    if (cpu == sched_getcpu() || lam_self->local_size <= CPU_COUNT(&allowed) ||
        count_runnable() != lam_self->local_size)
        return;
    CPU_ZERO(&home);
    CPU_SET(cpu, &home);
    if (sched_setaffinity(0, sizeof home, &home) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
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
