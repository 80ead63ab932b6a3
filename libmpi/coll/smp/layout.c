/* Working out how a communicator's ranks are spread over nodes. */
#include "libmpi/coll/smp/layout.h"

#include <stdlib.h>

/* A zero for each node id that the group has. The caller frees them. */
static int *zeros_by_node_id(const struct lam_group *group)
{
    int highest_id = 0;
    for (int rank = 0; rank < group->size; rank++)
        highest_id = LAM_MAX(highest_id, lam_runtime_first_node_of(group->processes[rank]));
    return lam_allocate((size_t)highest_id + 1, sizeof(int));
}

bool lam_smp_some_share_a_node(const struct lam_comm *comm)
{
    int *seen = zeros_by_node_id(comm->group);
    bool shared = false;
    for (int rank = 0; rank < comm->size && !shared; rank++)
        shared = seen[lam_runtime_first_node_of(comm->group->processes[rank])]++ > 0;
    free(seen);
    return shared;
}

/* Fills in `places` and `nodes`, and leaves the rank count of node n in `starts[n + 1]`. */
static void place_ranks(struct lam_smp_layout *layout, const struct lam_group *group)
{
    int *numbers = zeros_by_node_id(group); /* From 1; 0 if unseen. */
    for (int rank = 0; rank < group->size; rank++) {
        int *number = &numbers[lam_runtime_first_node_of(group->processes[rank])];
        if (*number == 0)
            *number = ++layout->nodes;
        layout->places[rank] = (struct lam_smp_place){*number - 1, layout->starts[*number]++};
    }
    free(numbers);
}

static void make_communicators(struct lam_smp_layout *layout, const struct lam_comm *comm)
{
    struct lam_smp_place own = layout->places[comm->rank];
    int start = layout->starts[own.node];
    layout->node = lam_comm_subset(comm, LAM_COMM_NODE, &layout->by_node[start],
                                   layout->starts[own.node + 1] - start);
    if (own.local_rank > 0)
        return;
    int *leaders = lam_allocate((size_t)layout->nodes, sizeof *leaders);
    for (int node = 0; node < layout->nodes; node++)
        leaders[node] = layout->by_node[layout->starts[node]];
    layout->leaders = lam_comm_subset(comm, LAM_COMM_LEADERS, leaders, layout->nodes);
    free(leaders);
}

struct lam_smp_layout *lam_smp_layout_create(const struct lam_comm *comm)
{
    size_t size = (size_t)comm->size;
    struct lam_smp_layout *layout = lam_allocate(1, sizeof *layout);
    layout->places = lam_allocate(size, sizeof *layout->places);
    layout->by_node = lam_allocate(size, sizeof *layout->by_node);
    layout->starts = lam_allocate(size + 1, sizeof *layout->starts);
    place_ranks(layout, comm->group);
    for (int node = 0; node < layout->nodes; node++)
        layout->starts[node + 1] += layout->starts[node];
    layout->in_order = true;
    for (int rank = 0; rank < comm->size; rank++) {
        int at = layout->starts[layout->places[rank].node] + layout->places[rank].local_rank;
        layout->by_node[at] = rank;
        layout->in_order &= at == rank;
    }
    make_communicators(layout, comm);
    return layout;
}

void lam_smp_layout_destroy(struct lam_smp_layout *layout)
{
    lam_comm_release(layout->node);
    if (layout->leaders)
        lam_comm_release(layout->leaders);
    free(layout->places);
    free(layout->by_node);
    free(layout->starts);
    free(layout);
}
