/* Telling observers how much data a one-sided operation moves. The boundary calls this as it enters
 * a call by the slow way, so that the fast path has no test for it. */
#pragma once

#include "libmpi/datatype/buffer.h"

/* The operation puts and fetches so many items. Nothing has been checked yet, so this passes over
 * arguments that the call is about to refuse. */
__attribute__((cold)) void lam_win_show_traffic(MPI_Win handle, int rank, int64_t put_count,
                                                int64_t fetched_count, MPI_Datatype datatype);
