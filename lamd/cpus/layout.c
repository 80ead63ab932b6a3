/* With two packages of four cores, and four ranks:
 *
 *                                                   package 0   package 1
 *     --map-by package --bind-to core               0 2 . .     1 3 . .
 *     --map-by ppr:2:package --bind-to core         0 1 . .     2 3 . .
 *     --map-by ppr:2:package:PE=2 --rank-by package 0 0 2 2     1 1 3 3
 */
#include "lamd/cpus/layout.h"

#include "liblam/util/memory.h"

#include <assert.h>
#include <stdlib.h>

/* Where one rank is. */
struct seat {
    int object; /* That it is mapped to. */
    int turn;   /* How many ranks were mapped there before it. */
    int anchor; /* The index of the CPU at which its binding starts. */
    int order;  /* For ranking. */
};

struct layout {
    const struct lam_topology *topology;
    const struct lam_policy *policy;
    struct lam_cut objects; /* What ranks are mapped to. */
    struct lam_cut cpus;    /* Cores or threads, of which a rank uses up `cpus_per_rank`. */
    struct lam_cut bound;   /* What ranks are bound to. */
    int cpus_per_rank;
    int loads[CPU_SETSIZE]; /* Ranks, by object. */
};

bool lam_layout_is_asked(const struct lam_policy *policy)
{
    return policy->map_by || policy->bind_to || policy->cpus_per_rank;
}

/* Mapping and binding each follow the other, unless both are given. */

static enum lam_level map_level(const struct lam_policy *policy)
{
    if (policy->map_by)
        return policy->map_by;
    return policy->cpus_per_rank ? LAM_LEVEL_MACHINE : policy->bind_to;
}

static enum lam_level bind_level(const struct lam_policy *policy, enum lam_level cpu_level)
{
    bool is_cpu = policy->bind_to <= LAM_LEVEL_CORE;
    if (policy->cpus_per_rank && is_cpu)
        return cpu_level;
    return policy->bind_to ? policy->bind_to : policy->map_by;
}

static int bind_width(const struct lam_policy *policy)
{
    return LAM_MAX(policy->bind_to ? policy->bind_width : policy->map_width, 1);
}

/* How many objects of `parts` the mapped object touches. */
static int count_within(const struct layout *layout, int object, const struct lam_cut *parts)
{
    const int *starts = layout->objects.starts;
    return parts->object_of[starts[object + 1] - 1] - parts->object_of[starts[object]] + 1;
}

static int room_of(const struct layout *layout, int object)
{
    return count_within(layout, object, &layout->cpus) / layout->cpus_per_rank;
}

static void cut_up(struct layout *layout, enum lam_level cpu_level)
{
    const struct lam_policy *policy = layout->policy;
    int width = policy->map_by ? LAM_MAX(policy->map_width, 1) : bind_width(policy);
    layout->cpus_per_rank = LAM_MAX(policy->cpus_per_rank, 1);
    lam_topology_cut(layout->topology, cpu_level, 1, &layout->cpus);
    lam_topology_cut(layout->topology, bind_level(policy, cpu_level), 1, &layout->bound);
    /* A rank that needs more CPUs than an object has, as in core:PE=4, takes several objects. */
    do
        lam_topology_cut(layout->topology, map_level(policy), width++, &layout->objects);
    while (room_of(layout, 0) == 0 && layout->objects.count > 1 && !policy->ranks_per_object);
}

/* The object of the next rank: the first from `start` on that has room, or else the first that has
 * been filled least often. */
static int choose_object(const struct layout *layout, int start)
{
    int best = -1;
    for (int i = 0, fewest = 0; i < layout->objects.count; i++) {
        int object = (start + i) % layout->objects.count, room = room_of(layout, object);
        if (room > 0 && (best < 0 || layout->loads[object] / room < fewest)) {
            best = object;
            fewest = layout->loads[object] / room;
        }
    }
    return LAM_MAX(best, 0);
}

/* Ranks go round the objects that they are bound to, if the mapped one has several, and otherwise
 * round its CPUs. */
static int choose_anchor(const struct layout *layout, const struct seat *seat)
{
    bool by_bound =
        !layout->policy->cpus_per_rank && count_within(layout, seat->object, &layout->bound) > 1;
    const struct lam_cut *parts = by_bound ? &layout->bound : &layout->cpus;
    int width = by_bound ? bind_width(layout->policy) : layout->cpus_per_rank;
    int places = LAM_MAX(count_within(layout, seat->object, parts) / width, 1);
    int first = layout->objects.starts[seat->object];
    return LAM_MAX(parts->starts[parts->object_of[first] + seat->turn % places * width], first);
}

static bool map(struct layout *layout, struct seat *seats, int ranks)
{
    int per_object = layout->policy->ranks_per_object;
    bool fits = true;
    for (int i = 0, object = -1; i < ranks; i++) {
        object =
            per_object ? i / per_object % layout->objects.count : choose_object(layout, object + 1);
        seats[i] = (struct seat){.object = object, .turn = layout->loads[object]++};
        seats[i].anchor = choose_anchor(layout, &seats[i]);
        fits = fits && layout->loads[object] <= room_of(layout, object);
    }
    return fits;
}

static int by_order(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    if (a->order != b->order)
        return a->order - b->order;
    return a->anchor != b->anchor ? a->anchor - b->anchor : a->turn - b->turn;
}

static void put_in_rank_order(const struct layout *layout, struct seat *seats, int ranks)
{
    const struct lam_policy *policy = layout->policy;
    if (policy->rank_by) {
        /* The first rank that was mapped to each object, then the second of each, and so on. */
        struct lam_cut objects;
        int seen[CPU_SETSIZE] = {0};
        lam_topology_cut(layout->topology, policy->rank_by, 1, &objects);
        for (int i = 0; i < ranks; i++)
            seats[i].order = seen[objects.object_of[seats[i].anchor]]++;
    }
    if (policy->rank_by || policy->rank_fills)
        qsort(seats, ranks, sizeof *seats, by_order);
}

static void bind_seat(const struct layout *layout, const struct seat *seat, cpu_set_t *set)
{
    const struct lam_cut *bound = &layout->bound, *cpus = &layout->cpus;
    bool by_cpus = layout->policy->cpus_per_rank > 0;
    int count = by_cpus ? LAM_MIN(layout->cpus_per_rank, cpus->count)
                        : LAM_MIN(bind_width(layout->policy), bound->count);
    CPU_ZERO(set);
    for (int i = 0; i < count; i++) {
        int object = (bound->object_of[seat->anchor] + i) % bound->count;
        if (by_cpus)
            object =
                bound->object_of[cpus->starts[(cpus->object_of[seat->anchor] + i) % cpus->count]];
        lam_topology_add_object(layout->topology, bound, object, set);
    }
}

static bool place_on(const struct lam_topology *topology, enum lam_level cpu_level,
                     const struct lam_policy *policy, int ranks, cpu_set_t *sets)
{
    struct layout *layout = lam_allocate(1, sizeof *layout);
    struct seat *seats = lam_allocate(ranks, sizeof *seats);
    layout->topology = topology;
    layout->policy = policy;
    cut_up(layout, cpu_level);
    bool fits = map(layout, seats, ranks);
    put_in_rank_order(layout, seats, ranks);
    for (int i = 0; i < ranks; i++)
        bind_seat(layout, &seats[i], &sets[i]);
    free(seats);
    free(layout);
    return fits;
}

/* Whether the ranks can keep to the spare CPUs, and still be where the policy wants them. */
static bool may_keep_to(const struct lam_topology *spare, const struct lam_topology *topology,
                        const struct lam_policy *policy, int ranks)
{
    enum lam_level cpu_level = lam_policy_cpu_level(policy), mapped = map_level(policy);
    enum lam_level bound = bind_level(policy, cpu_level);
    long needed = (long)ranks * LAM_MAX(policy->cpus_per_rank, bind_width(policy));
    return bound <= LAM_LEVEL_CORE && needed <= lam_topology_count(spare, bound) &&
           (mapped <= LAM_LEVEL_CORE ||
            lam_topology_count(spare, mapped) == lam_topology_count(topology, mapped));
}

bool lam_layout_place(const struct lam_topology *topology, const cpu_set_t *unclaimed,
                      const struct lam_policy *policy, int ranks, cpu_set_t *sets)
{
    assert(lam_layout_is_asked(policy) && topology->count > 0 && ranks > 0);
    enum lam_level cpu_level = lam_policy_cpu_level(policy);
    struct lam_topology *spare = lam_topology_narrow(topology, unclaimed);
    bool fits = may_keep_to(spare, topology, policy, ranks) &&
                place_on(spare, cpu_level, policy, ranks, sets);
    free(spare);
    if (fits || place_on(topology, cpu_level, policy, ranks, sets))
        return true;
    /* Where cores run out, hardware threads count as CPUs. */
    return place_on(topology, LAM_LEVEL_THREAD, policy, ranks, sets);
}
