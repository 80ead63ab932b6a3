/* Topologies of each kind, and a neighbourhood collective on them. */
#include "tests/random/coll.h"

#define MAX_EDGES 128

/* This rank's edges in one direction. Both ends of an edge know it by one name. */
struct edges {
    int count, ranks[MAX_EDGES], names[MAX_EDGES];
};

struct topology {
    MPI_Comm comm;
    struct edges in, out;
};

static void add_edge(struct edges *edges, int rank, int name)
{
    edges->ranks[edges->count] = rank;
    edges->names[edges->count++] = name;
}

/* The grid may leave out some members. What goes up a dimension arrives from below. */
static void make_cartesian(struct step *s, struct topology *t)
{
    int count = 1 + below(&s->all, 3), dims[3] = {0}, periods[3];
    int size = one_in(&s->all, 4) ? 1 + below(&s->all, s->members) : s->members;
    MPI_Dims_create(size, count, dims);
    for (int i = 0; i < count; i++)
        periods[i] = one_in(&s->all, 2);
    MPI_Cart_create(s->comm, count, dims, periods, 0, &t->comm);
    CHECK_EQ(s, t->comm == MPI_COMM_NULL, s->me >= size);
    for (int i = 0, stride = size; i < count && s->me < size; i++) {
        stride /= dims[i];
        int at = s->me / stride % dims[i], shifted[2];
        MPI_Cart_shift(t->comm, i, 1, &shifted[0], &shifted[1]);
        for (int up = 0; up < 2; up++) {
            int next = at + 2 * up - 1, wrapped = (next + dims[i]) % dims[i];
            int rank =
                next == wrapped || periods[i] ? s->me + (wrapped - at) * stride : MPI_PROC_NULL;
            CHECK_EQ(s, shifted[up], rank);
            add_edge(&t->out, rank, s->me * 6 + 2 * i + up);
            add_edge(&t->in, rank, rank < 0 ? 0 : rank * 6 + 2 * i + !up);
        }
    }
}

static void make_graph(struct step *s, struct topology *t)
{
    int *index = scratch(s, s->members, sizeof *index), count = 0;
    int *edges = scratch(s, s->members * s->members, sizeof *edges);
    for (int from = 0; from < s->members; index[from++] = count)
        for (int to = 0; to < s->members; to++) {
            if (mix(s->seed, from * to + from + to) % 2)
                continue;
            edges[count++] = to;
            if (from == s->me) {
                add_edge(&t->out, to, from * MAX_MEMBERS + to);
                add_edge(&t->in, to, to * MAX_MEMBERS + from);
            }
        }
    MPI_Graph_create(s->comm, s->members, index, edges, 0, &t->comm);
}

/* Edges may be doubled, and may lead back to their source. */
static void make_adjacent(struct step *s, struct topology *t)
{
    for (int name = below(&s->all, 2 * s->members + 1); name > 0; name--) {
        int from = below(&s->all, s->members), to = below(&s->all, s->members);
        if (from == s->me)
            add_edge(&t->out, to, name);
        if (to == s->me)
            add_edge(&t->in, from, name);
    }
    MPI_Dist_graph_create_adjacent(s->comm, t->in.count, t->in.ranks, MPI_UNWEIGHTED, t->out.count,
                                   t->out.ranks, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &t->comm);
}

/* Any member may name an edge. Its weight is its name, as the library chooses their order. */
static void make_distributed(struct step *s, struct topology *t)
{
    int sources[MAX_EDGES], degrees[MAX_EDGES], targets[MAX_EDGES], weights[MAX_EDGES];
    int count = 0, in = 0, out = 0, is_weighted;
    for (int name = 0; name < s->members * s->members; name++) {
        if (below(&s->all, s->members) > 1)
            continue;
        in += name % s->members == s->me;
        out += name / s->members == s->me;
        if (below(&s->all, s->members) != s->me)
            continue;
        sources[count] = name / s->members;
        targets[count] = name % s->members;
        degrees[count] = 1;
        weights[count++] = name;
    }
    MPI_Dist_graph_create(s->comm, count, sources, degrees, targets, weights, MPI_INFO_NULL, 0,
                          &t->comm);
    MPI_Dist_graph_neighbors_count(t->comm, &t->in.count, &t->out.count, &is_weighted);
    CHECK(s, t->in.count == in && t->out.count == out && is_weighted);
    MPI_Dist_graph_neighbors(t->comm, in, t->in.ranks, t->in.names, out, t->out.ranks,
                             t->out.names);
    for (int i = 0; i < in; i++)
        CHECK_EQ(s, t->in.names[i], t->in.ranks[i] * s->members + s->me);
}

static void gather_from_neighbours(struct step *s, const struct topology *t, struct sizes sizes,
                                   struct calls *calls)
{
    struct blocks *out = pick_blocks(s, sizes, 1, &s->me);
    struct blocks *in = pick_blocks(s, sizes, t->in.count, t->in.ranks);
    holds(s, out->buffer, out->firsts[0], out->lengths[0], (struct data){.from = s->me});
    for (int i = 0; i < t->in.count; i++)
        if (t->in.ranks[i] != MPI_PROC_NULL)
            receives(s, in->buffer, in->firsts[i], in->lengths[i],
                     (struct data){.from = t->in.ranks[i]});
    char *data = out->at + out->offsets[0];
    if (sizes.vary)
        COLLECTIVE(s, calls, Neighbor_allgatherv, Ineighbor_allgatherv, data, out->counts[0],
                   out->type, in->at, in->counts, in->displacements, in->type, t->comm);
    else
        COLLECTIVE(s, calls, Neighbor_allgather, Ineighbor_allgather, ARGUMENTS(out), ARGUMENTS(in),
                   t->comm);
}

static void swap_with_neighbours(struct step *s, const struct topology *t, struct sizes sizes,
                                 struct calls *calls)
{
    struct blocks *out = pick_blocks(s, sizes, t->out.count, t->out.names);
    struct blocks *in = pick_blocks(s, sizes, t->in.count, t->in.names);
    for (int i = 0; i < t->out.count; i++)
        holds(s, out->buffer, out->firsts[i], out->lengths[i],
              (struct data){.key = t->out.names[i]});
    for (int i = 0; i < t->in.count; i++)
        if (t->in.ranks[i] != MPI_PROC_NULL)
            receives(s, in->buffer, in->firsts[i], in->lengths[i],
                     (struct data){.key = t->in.names[i]});
    if (!sizes.vary)
        COLLECTIVE(s, calls, Neighbor_alltoall, Ineighbor_alltoall, ARGUMENTS(out), ARGUMENTS(in),
                   t->comm);
    else if (one_in(&s->all, 2))
        COLLECTIVE(s, calls, Neighbor_alltoallv, Ineighbor_alltoallv, out->at, out->counts,
                   out->displacements, out->type, in->at, in->counts, in->displacements, in->type,
                   t->comm);
    else
        COLLECTIVE(s, calls, Neighbor_alltoallw, Ineighbor_alltoallw, out->at, out->own_counts,
                   out->offsets, out->types, in->at, in->own_counts, in->offsets, in->types,
                   t->comm);
}

void step_topology(struct step *s)
{
    static const struct {
        const char *name;
        void (*make)(struct step *, struct topology *);
    } kinds[] = {{"Cartesian", make_cartesian},
                 {"graph", make_graph},
                 {"adjacent", make_adjacent},
                 {"distributed", make_distributed}};
    int which = below(&s->all, LENGTH(kinds));
    bool gathers = one_in(&s->all, 3), vary = one_in(&s->all, 2);
    struct sizes sizes = pick_sizes(s, vary);
    char name[80];
    snprintf(name, sizeof name, "%s %s%s", kinds[which].name, gathers ? "allgather" : "alltoall",
             vary ? "v" : "");
    struct calls calls = plan_calls(s, name, sizes.base, (long)sizes.unit * sizes.units);
    struct topology t = {0};
    kinds[which].make(s, &t);
    if (t.comm == MPI_COMM_NULL)
        return;

    /* The rest of the step, with its children, is on the new communicator. */
    struct scope scope = scope_of(t.comm, s->scope, false);
    s->scope = &scope;
    s->members = scope.members;
    (gathers ? gather_from_neighbours : swap_with_neighbours)(s, &t, sizes, &calls);
    forget_requests(s);
    meanwhile(s);
    MPI_Comm_free(&t.comm);
}
