/* Distributed graph topologies, in which a rank knows only its own edges. */
#include "api/comm.h"
#include "api/topo.h"
#include "libmpi/coll/coll.h"

#include <stdlib.h>

static int check_weights(const int *weights, int64_t count, const char *name)
{
    if (weights == MPI_UNWEIGHTED || count == 0)
        return MPI_SUCCESS;
    if (!weights || weights == MPI_WEIGHTS_EMPTY)
        return lam_fail(MPI_ERR_ARG, "%s is %s, but there are %lld edges", name,
                        weights ? "MPI_WEIGHTS_EMPTY" : "NULL", (long long)count);
    for (int64_t i = 0; i < count; i++)
        if (weights[i] < 0)
            return lam_fail(MPI_ERR_ARG, "%s[%lld] is %d, but must not be negative", name,
                            (long long)i, weights[i]);
    return MPI_SUCCESS;
}

static int check_edges(const struct lam_comm *comm, int64_t count, const int *ranks,
                       const char *ranks_name, const int *weights, const char *weights_name)
{
    int rc = lam_arg_neighbors(ranks, count, comm->size, ranks_name);
    return rc != MPI_SUCCESS ? rc : check_weights(weights, count, weights_name);
}

static struct lam_comm *create(struct lam_comm *parent, struct lam_info *info)
{
    struct lam_comm *comm = lam_comm_of_part(parent, parent->group);
    comm->topo = lam_topo_create(MPI_DIST_GRAPH);
    lam_comm_set_info(comm, info);
    return comm;
}

static struct lam_neighbors copy_neighbors(int count, const int *ranks, const int *weights)
{
    struct lam_neighbors copy = {count, lam_duplicate(ranks, (size_t)count, sizeof *ranks), NULL};
    if (weights != MPI_UNWEIGHTED)
        copy.weights = lam_duplicate(weights, (size_t)count, sizeof *weights);
    return copy;
}

int lam_dist_graph_create_adjacent(struct lam_comm *comm, int indegree, const int *sources,
                                   const int *source_weights, int outdegree,
                                   const int *destinations, const int *destination_weights,
                                   struct lam_info *info, struct lam_comm **result)
{
    int rc = check_edges(comm, indegree, sources, "sources", source_weights, "sourceweights");
    if (rc == MPI_SUCCESS)
        rc = check_edges(comm, outdegree, destinations, "destinations", destination_weights,
                         "destweights");
    /* The standard asks for no barrier, but other MPIs have one here. FEniCSx hangs without it: a
     * rank's next round of messages reaches one that still probes for the last. */
    if (rc == MPI_SUCCESS)
        rc = lam_coll_barrier(comm);
    if (rc != MPI_SUCCESS)
        return rc;
    *result = create(comm, info);
    (*result)->topo->in = copy_neighbors(indegree, sources, source_weights);
    (*result)->topo->out = copy_neighbors(outdegree, destinations, destination_weights);
    return MPI_SUCCESS;
}

/* One end of an edge, as it is sent to the rank at that end. */
struct edge_end {
    int owner, neighbor, weight;
    int outgoing;
};

/* Edge ends, in one block for each rank. */
struct end_blocks {
    struct edge_end *ends;
    int64_t total;
    int64_t *bytes, *offsets;
};

/* Allocates room for blocks whose `bytes` are known. */
static struct lam_varied lay_out(struct end_blocks *blocks, int size)
{
    int64_t offset = 0;
    blocks->offsets = lam_allocate((size_t)size, sizeof *blocks->offsets);
    for (int rank = 0; rank < size; rank++) {
        blocks->offsets[rank] = offset;
        offset += blocks->bytes[rank];
    }
    blocks->total = offset / (int64_t)sizeof(struct edge_end);
    blocks->ends = lam_allocate((size_t)blocks->total, sizeof(struct edge_end));
    return (struct lam_varied){blocks->ends, blocks->bytes, blocks->offsets,
                               lam_type_of(LAM_ID_BYTE)};
}

static void free_blocks(struct end_blocks *blocks)
{
    free(blocks->ends);
    free(blocks->bytes);
    free(blocks->offsets);
}

/* Sends each end to its owner. They keep their order, so that where two ranks share several edges,
 * both list those alike. */
static int deliver(struct lam_comm *comm, const struct edge_end *ends, int64_t count,
                   struct end_blocks *in)
{
    struct end_blocks out = {.bytes = lam_allocate((size_t)comm->size, sizeof *out.bytes)};
    for (int64_t i = 0; i < count; i++)
        out.bytes[ends[i].owner] += sizeof *ends;
    struct lam_varied data = lay_out(&out, comm->size);
    int64_t *placed = lam_allocate((size_t)comm->size, sizeof *placed);
    for (int64_t i = 0; i < count; i++) {
        int owner = ends[i].owner;
        out.ends[out.offsets[owner] / (int64_t)sizeof *ends + placed[owner]++] = ends[i];
    }
    free(placed);
    in->bytes = lam_allocate((size_t)comm->size, sizeof *in->bytes);
    int rc = lam_coll_alltoall(lam_buffer_of_bytes(out.bytes, sizeof *out.bytes),
                               lam_buffer_of_bytes(in->bytes, sizeof *in->bytes), comm);
    if (rc == MPI_SUCCESS)
        rc = lam_coll_alltoallv(data, lay_out(in, comm->size), comm);
    free_blocks(&out);
    return rc;
}

static struct lam_neighbors neighbors_among(const struct end_blocks *blocks, bool outgoing,
                                            bool weighted)
{
    size_t room = (size_t)blocks->total;
    struct lam_neighbors neighbors = {.ranks = lam_allocate(room, sizeof(int)),
                                      .weights = weighted ? lam_allocate(room, sizeof(int)) : NULL};
    for (const struct edge_end *end = blocks->ends; end < blocks->ends + blocks->total; end++) {
        if (end->outgoing != outgoing)
            continue;
        if (weighted)
            neighbors.weights[neighbors.count] = end->weight;
        neighbors.ranks[neighbors.count++] = end->neighbor;
    }
    return neighbors;
}

int lam_dist_graph_create(struct lam_comm *comm, int source_count, const int *sources,
                          const int *degrees, const int *destinations, const int *weights,
                          struct lam_info *info, struct lam_comm **result)
{
    int64_t edges = 0;
    for (int i = 0; i < source_count; i++) {
        if (degrees[i] < 0)
            return lam_fail(MPI_ERR_ARG, "degrees[%d] is %d, but must not be negative", i,
                            degrees[i]);
        edges += degrees[i];
    }
    int rc = lam_arg_neighbors(sources, source_count, comm->size, "sources");
    if (rc == MPI_SUCCESS)
        rc = check_edges(comm, edges, destinations, "destinations", weights, "weights");
    if (rc != MPI_SUCCESS)
        return rc;

    bool weighted = weights != MPI_UNWEIGHTED;
    struct edge_end *ends = lam_allocate(2 * (size_t)edges, sizeof *ends), *next = ends;
    for (int64_t i = 0, edge = 0; i < source_count; i++) {
        for (int k = 0; k < degrees[i]; k++, edge++) {
            int weight = weighted ? weights[edge] : 0;
            if (sources[i] != MPI_PROC_NULL)
                *next++ = (struct edge_end){sources[i], destinations[edge], weight, true};
            if (destinations[edge] != MPI_PROC_NULL)
                *next++ = (struct edge_end){destinations[edge], sources[i], weight, false};
        }
    }
    struct end_blocks mine = {0};
    rc = deliver(comm, ends, next - ends, &mine);
    if (rc == MPI_SUCCESS) {
        *result = create(comm, info);
        (*result)->topo->in = neighbors_among(&mine, false, weighted);
        (*result)->topo->out = neighbors_among(&mine, true, weighted);
    }
    free_blocks(&mine);
    free(ends);
    return rc;
}

int lam_dist_graph_neighbors_count(struct lam_comm *comm, int *indegree, int *outdegree,
                                   bool *weighted)
{
    *indegree = comm->topo->in.count;
    *outdegree = comm->topo->out.count;
    *weighted = comm->topo->in.weights || comm->topo->out.weights;
    return MPI_SUCCESS;
}

static void give_neighbors(const struct lam_neighbors *neighbors, int room, int *ranks,
                           int *weights)
{
    lam_ints_give(ranks, room, neighbors->ranks, neighbors->count);
    if (neighbors->weights && weights && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY)
        lam_ints_give(weights, room, neighbors->weights, neighbors->count);
}

int lam_dist_graph_neighbors(struct lam_comm *comm, int source_room, int *sources,
                             int *source_weights, int destination_room, int *destinations,
                             int *destination_weights)
{
    give_neighbors(&comm->topo->in, source_room, sources, source_weights);
    give_neighbors(&comm->topo->out, destination_room, destinations, destination_weights);
    return MPI_SUCCESS;
}
