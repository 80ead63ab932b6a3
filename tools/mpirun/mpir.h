/* The MPIR process acquisition interface, by which a parallel debugger finds the ranks. */
#pragma once

#include "tools/common/inspect/task_list.h"

/* Whether a debugger has asked to be told of the ranks. If it asks before the launch, they are held
 * in MPI_Init until it has been told. */
bool lam_mpir_is_wanted(void);

/* Lists the job's processes for debuggers, and tells one that has asked. It is to be called every
 * so often, by one thread, and costs nothing once all ranks have started MPI. It returns whether
 * they have. */
bool lam_mpir_update(const char *session, uint64_t job, int size, struct lam_nodes nodes);
