/* Tells from the environment which other launcher, if any, started this process. */
#include "liblam/memory.h"
#include "liblam/rank/pmi.h"
#include "liblam/rank/self.h"

#include <stdlib.h>

/* Set for the programs that a rank starts, which inherit its variables but are singletons. */
#define JOINED "LAM_MPI_JOINED"

/* One launcher may run inside another's job, so those that tend to be the inner one go first. */
static const struct sign {
    const char *size_variable, *launcher, *remedy;
} signs[] = {
    {"PMI_SIZE", "A PMI launcher", ", or have the launcher pass PMI_FD"},
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", ""},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher", ""},
    {"SLURM_STEP_NUM_TASKS", "Slurm's srun", ", or with srun --mpi=pmi2 or srun --mpi=pmix"},
};

static const struct lam_pmi *const interfaces[] = {&lam_pmi_1, &lam_pmi_x};

int lam_pmi_detect(const struct lam_pmi **found, struct lam_error *error)
{
    *found = NULL;
    const struct sign *sign = signs;
    const char *size = NULL;
    while (sign < signs + LAM_LENGTH(signs) && !(size = getenv(sign->size_variable)))
        sign++;
    /* A lone rank is better off as a singleton, which can spawn. */
    if (getenv(LAM_ENV_SESSION) || (size && strtol(size, NULL, 10) <= 1))
        return 0;
    for (size_t i = 0; i < LAM_LENGTH(interfaces) && !*found; i++)
        if (getenv(interfaces[i]->variable))
            *found = interfaces[i];
    if (*found || !size || getenv(JOINED))
        return 0;
    return lam_error_set(error,
                         "%s started copies of this program (%s=%s), but gave them no way to find "
                         "each other that Lamina knows. Start it with Lamina's mpirun%s",
                         sign->launcher, sign->size_variable, size, sign->remedy);
}

void lam_pmi_hide(void)
{
    for (size_t i = 0; i < LAM_LENGTH(interfaces); i++)
        unsetenv(interfaces[i]->variable);
    setenv(JOINED, "1", 1);
}
