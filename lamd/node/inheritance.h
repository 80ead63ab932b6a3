/* Makes ranks inherit from mpirun, although they are the daemon's children. */
#pragma once

#include "lamd/services/client.h"
#include "liblam/util/attributes.h"

struct lam_node_job;
struct lam_rank;

/* Finds what the node job's ranks must change in themselves, and tells mpirun what they cannot. */
lam_attribute_set lam_inheritance_plan(struct lam_node_job *node_job);

/* What the node job's ranks get: none on another node than mpirun's, or once that has left. */
const struct lam_descriptors *lam_inheritance_descriptors(const struct lam_node_job *node_job);

/* Tells a rank that may be saved which descriptors it is started with. */
void lam_inheritance_list_given(const struct lam_rank *rank, const int stdio[3]);

/* Tells mpirun beforehand what ranks on this node could not inherit. */
lam_request_handler lam_inheritance_try;
