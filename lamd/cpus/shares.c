/* Dividing CPUs among ranks. */
#include "lamd/cpus/shares.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

/* The CPUs, cut into the units that are dealt out. Unit U begins at cpus[starts[U]]. */
struct units {
    const struct lam_cpu *cpus;
    int count;
    int *starts;
};

static void cut(struct units *units, int cpu_count, bool whole_cores)
{
    units->count = 0;
    for (int i = 0; i < cpu_count; i++)
        if (i == 0 || !whole_cores || units->cpus[i].core != units->cpus[i - 1].core)
            units->starts[units->count++] = i;
    units->starts[units->count] = cpu_count;
}

/* The unit after the last one of `first`'s NUMA node. */
static int end_of_numa(const struct units *units, int first)
{
    int end = first;
    while (end < units->count &&
           units->cpus[units->starts[end]].numa == units->cpus[units->starts[first]].numa)
        end++;
    return end;
}

static int count_aligned_shares(const struct units *units, int width)
{
    int shares = 0;
    for (int first = 0, end; first < units->count; first = end) {
        end = end_of_numa(units, first);
        shares += (end - first) / width;
    }
    return shares;
}

/* The widest equal share that crosses no NUMA boundary. With fewer ranks than NUMA nodes that would
 * leave nodes unused, so then a share spans several. */
static int choose_width(const struct units *units, int ranks)
{
    int width = units->count / ranks;
    if (width >= 2 * end_of_numa(units, 0))
        return width;
    while (width > 1 && count_aligned_shares(units, width) < ranks)
        width--;
    return width;
}

static void deal(const struct units *units, int ranks, int width, cpu_set_t *sets)
{
    bool aligned = count_aligned_shares(units, width) >= ranks;
    for (int rank = 0, first = 0; rank < ranks; rank++, first += width) {
        while (aligned && first + width > end_of_numa(units, first))
            first = end_of_numa(units, first);
        CPU_ZERO(&sets[rank]);
        for (int i = units->starts[first]; i < units->starts[first + width]; i++)
            CPU_SET(units->cpus[i].number, &sets[rank]);
    }
}

/* Adds each CPU that shares a NUMA node or socket with one of the set. */
static void widen(const struct lam_cpu *cpus, int count, bool to_socket, cpu_set_t *set)
{
    cpu_set_t domains;
    CPU_ZERO(&domains);
    for (int i = 0; i < count; i++)
        if (CPU_ISSET(cpus[i].number, set))
            CPU_SET(to_socket ? cpus[i].socket : cpus[i].numa, &domains);
    for (int i = 0; i < count; i++)
        if (CPU_ISSET(to_socket ? cpus[i].socket : cpus[i].numa, &domains))
            CPU_SET(cpus[i].number, set);
}

bool lam_shares_divide(const struct lam_cpu *cpus, int count, struct lam_shares_wish wish,
                       cpu_set_t *sets)
{
    bool names_unit = wish.binding == LAM_BIND_THREAD || wish.binding == LAM_BIND_CORE;
    int width = wish.cpus_per_rank ? wish.cpus_per_rank : names_unit;
    int64_t needed = (int64_t)wish.ranks * LAM_MAX(width, 1);
    if (needed > count)
        return false;
    struct units units = {cpus, 0, lam_allocate(count + 1, sizeof *units.starts)};
    cut(&units, count, wish.binding != LAM_BIND_THREAD);
    if (needed > units.count)
        cut(&units, count, false);
    deal(&units, wish.ranks, width ? width : choose_width(&units, wish.ranks), sets);
    free(units.starts);
    if (wish.binding == LAM_BIND_NUMA || wish.binding == LAM_BIND_SOCKET)
        for (int rank = 0; rank < wish.ranks; rank++)
            widen(cpus, count, wish.binding == LAM_BIND_SOCKET, &sets[rank]);
    return true;
}
