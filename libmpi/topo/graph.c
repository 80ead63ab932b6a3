/* Graph topologies, in which every rank knows the whole graph. */
#include "api/topo.h"

/* Where a node's edges start. With the number of nodes, it gives the number of edges. */
static int first_edge(const int *index, int node)
{
    return node > 0 ? index[node - 1] : 0;
}

static int degree_of(const int *index, int node)
{
    return index[node] - first_edge(index, node);
}

static int check_graph(const struct lam_comm *comm, int nodes, const int *index, const int *edges)
{
    if (nodes > comm->size)
        return lam_fail(MPI_ERR_ARG, "nnodes is %d, but %s has %d processes", nodes,
                        lam_comm_label(comm), comm->size);
    for (int node = 0; node < nodes; node++)
        if (index[node] < first_edge(index, node))
            return lam_fail(MPI_ERR_ARG, "index[%d] is %d, but must be at least %d", node,
                            index[node], first_edge(index, node));
    return lam_arg_neighbors(edges, first_edge(index, nodes), nodes, "edges");
}

static struct lam_neighbors neighbors_of(const struct lam_topo *graph, int node)
{
    int count = degree_of(graph->index, node);
    const int *ranks = graph->edges + first_edge(graph->index, node);
    return (struct lam_neighbors){.count = count,
                                  .ranks = lam_duplicate(ranks, (size_t)count, sizeof *ranks)};
}

int lam_graph_create(struct lam_comm *comm, int nodes, const int *index, const int *edges,
                     struct lam_comm **result)
{
    int rc = check_graph(comm, nodes, index, edges);
    if (rc != MPI_SUCCESS)
        return rc;
    *result = lam_comm_of_first_ranks(comm, nodes);
    if (!*result)
        return MPI_SUCCESS;
    struct lam_topo *graph = (*result)->topo = lam_topo_create(MPI_GRAPH);
    graph->index = lam_duplicate(index, (size_t)nodes, sizeof *index);
    graph->edges = lam_duplicate(edges, (size_t)first_edge(index, nodes), sizeof *edges);
    graph->in = neighbors_of(graph, comm->rank);
    graph->out = neighbors_of(graph, comm->rank);
    return MPI_SUCCESS;
}

int lam_graph_map(struct lam_comm *comm, int nodes, const int *index, const int *edges, int *rank)
{
    *rank = comm->rank < nodes ? comm->rank : MPI_UNDEFINED;
    return check_graph(comm, nodes, index, edges);
}

int lam_graphdims_get(struct lam_comm *comm, int *nodes, int *edges)
{
    *nodes = comm->size;
    *edges = first_edge(comm->topo->index, comm->size);
    return MPI_SUCCESS;
}

int lam_graph_get(struct lam_comm *comm, int index_room, int edge_room, int *index, int *edges)
{
    const struct lam_topo *graph = comm->topo;
    lam_ints_give(index, index_room, graph->index, comm->size);
    lam_ints_give(edges, edge_room, graph->edges, first_edge(graph->index, comm->size));
    return MPI_SUCCESS;
}

int lam_graph_neighbors_count(struct lam_comm *comm, int rank, int *count)
{
    int rc = lam_arg_member(rank, comm->group, MPI_ERR_RANK, "rank");
    if (rc == MPI_SUCCESS)
        *count = degree_of(comm->topo->index, rank);
    return rc;
}

int lam_graph_neighbors(struct lam_comm *comm, int rank, int room, int *neighbors)
{
    const struct lam_topo *graph = comm->topo;
    int count;
    int rc = lam_graph_neighbors_count(comm, rank, &count);
    if (rc == MPI_SUCCESS)
        lam_ints_give(neighbors, room, graph->edges + first_edge(graph->index, rank), count);
    return rc;
}
