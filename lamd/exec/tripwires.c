/* The variables that stop other MPIs. */
#include "lamd/exec/tripwires.h"

#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#define MPICH_ADVICE                                                                       \
    "(Lamina's mpirun started a program that has MPICH's own libmpi: rebuild it, or keep " \
    "LD_AUDIT)"

/* The MPI prints each of these values but the last. */
static const char *const tripwires[] = {
    "OMPI_MCA_pml=(Lamina's mpirun started a program that was built for Open MPI: rebuild it)",
    /* MPICH reads this in MPI_Init alone. */
    "MPIR_CVAR_DEFAULT_THREAD_LEVEL=" MPICH_ADVICE,
    /* For MPI_Init_thread. MPICH 4.0 would crash on the first, but stops at the second before. */
    "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE=" MPICH_ADVICE,
    "MPIR_CVAR_MAX_SMP_BCAST_MSG_SIZE=" MPICH_ADVICE,
};

void lam_tripwires_export(struct lam_exec_spec *exec)
{
    for (size_t i = 0; i < LAM_LENGTH(tripwires); i++)
        lam_exec_spec_export(exec, lam_text_copy(tripwires[i]));
}
