/* The life of a topology. */
#include "libmpi/comm/topology.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

struct lam_topo *lam_topo_create(int kind)
{
    struct lam_topo topo = {.holds = 1, .kind = kind};
    return lam_duplicate(&topo, 1, sizeof topo);
}

struct lam_topo *lam_topo_hold(struct lam_topo *topo)
{
    if (topo)
        topo->holds++;
    return topo;
}

void lam_topo_release(struct lam_topo *topo)
{
    if (!topo || --topo->holds > 0)
        return;
    int *arrays[] = {topo->in.ranks, topo->in.weights, topo->out.ranks, topo->out.weights,
                     topo->dims,     topo->periods,    topo->index,     topo->edges};
    for (size_t i = 0; i < LAM_LENGTH(arrays); i++)
        free(arrays[i]);
    free(topo);
}
