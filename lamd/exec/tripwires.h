/* An MPI that the auditor cannot replace would make each rank a world of its own. Bad values in its
 * variables make it fail at its start instead, with a message that says what to do. */
#pragma once

#include "lamd/exec/exec_spec.h"

void lam_tripwires_export(struct lam_exec_spec *exec);
