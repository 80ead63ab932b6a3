/* The local calls: what has failed, and what the program has acknowledged. */
#include "api/ft.h"

#include <stdlib.h>

int lam_comm_first_dead(struct lam_comm *comm, int count, struct lam_group **group)
{
    int *dead;
    lam_health_list_dead(comm, &dead);
    *group = lam_group_of_processes(comm->group->session, dead, count);
    free(dead);
    return MPI_SUCCESS;
}

int lam_comm_ack_failed(struct lam_comm *comm, int wanted, int *acknowledged)
{
    struct lam_health *health = &comm->health;
    health->acknowledged = LAM_MAX(health->acknowledged, LAM_MIN(wanted, health->failed));
    *acknowledged = health->acknowledged;
    lam_health_review(comm);
    return MPI_SUCCESS;
}

int lam_comm_failure_ack(struct lam_comm *comm)
{
    int acknowledged;
    return lam_comm_ack_failed(comm, comm->health.failed, &acknowledged);
}
