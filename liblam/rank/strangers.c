/* Recognises launchers that we cannot talk to, whose copies would each be a world of size 1. */
#include "liblam/rank/self.h"

#include <stdlib.h>

static const struct {
    const char *size_variable, *launcher;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun"},
    {"SLURM_STEP_NUM_TASKS", "Slurm's srun"},
    {"PMI_SIZE", "a PMI launcher, such as MPICH's mpiexec,"},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher"},
};

int lam_launcher_check(struct lam_error *error)
{
    /* What a rank of ours starts is a singleton, whoever started its daemon or mpirun. */
    if (getenv(LAM_ENV_SESSION))
        return 0;
    for (size_t i = 0; i < LAM_LENGTH(launchers); i++) {
        const char *size = getenv(launchers[i].size_variable);
        if (size && strtol(size, NULL, 10) > 1)
            return lam_error_set(error,
                                 "%s started this program (%s=%s), but it is linked with Lamina. "
                                 "Start it with Lamina's mpirun",
                                 launchers[i].launcher, launchers[i].size_variable, size);
    }
    return 0;
}
