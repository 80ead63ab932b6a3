/* Tells from the environment which other launcher, if any, started this process. */
#include "liblam/rank/pmi.h"
#include "liblam/rank/self.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdlib.h>

/* Set for the programs that a rank starts, which inherit its variables but are singletons. */
#define JOINED "LAM_MPI_JOINED"

/* A launcher's variable holds the job's size. If `sizeless`, it only shows who the launcher is. */
static const struct sign {
    const char *variable, *launcher, *remedy;
    bool sizeless;
} signs[] = {
    {"PMI_SIZE", "A PMI launcher", ", or have the launcher pass PMI_FD", false},
    {"PMI_PORT", "A PMI launcher", ", or have the launcher pass PMI_FD", true},
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", "", false},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher", "", false},
    {"SLURM_STEP_NUM_TASKS", "Slurm's srun", ", or with srun --mpi=pmi2 or srun --mpi=pmix", false},
};

static const struct lam_pmi *const interfaces[] = {&lam_pmi_1, &lam_pmi_x};

static bool says_one(const char *size_variable)
{
    const char *size = getenv(size_variable);
    return size && strtol(size, NULL, 10) <= 1;
}

/* A lone rank is better off as a singleton, which can spawn. But one launcher may run inside
 * another's job of one task, such as an interactive shell, so a size counts only for the interface
 * that came with it. */
static bool serves_several(const struct lam_pmi *interface)
{
    const char *value = getenv(interface->variable);
    if (!value)
        return false;
    if (interface == &lam_pmi_1)
        return !says_one("PMI_SIZE");
    bool from_slurm = lam_text_after(value, "slurm.");
    return !says_one(from_slurm ? "SLURM_STEP_NUM_TASKS" : "OMPI_COMM_WORLD_SIZE");
}

int lam_pmi_detect(const struct lam_pmi **found, struct lam_error *error)
{
    *found = NULL;
    if (getenv(LAM_ENV_SESSION))
        return 0;
    for (size_t i = 0; i < LAM_LENGTH(interfaces) && !*found; i++)
        if (serves_several(interfaces[i]))
            *found = interfaces[i];
    /* Open MPI's lone rank may have the variables of the step in which its daemons run. */
    if (*found || getenv(JOINED) || says_one("OMPI_COMM_WORLD_SIZE"))
        return 0;
    for (const struct sign *sign = signs; sign < signs + LAM_LENGTH(signs); sign++)
        if (getenv(sign->variable) && (sign->sizeless || !says_one(sign->variable)))
            return lam_error_set(
                error,
                "%s started copies of this program (%s=%s), but gave them no way to find each "
                "other that Lamina knows. Start it with Lamina's mpirun%s",
                sign->launcher, sign->variable, getenv(sign->variable), sign->remedy);
    return 0;
}

void lam_pmi_hide(void)
{
    for (size_t i = 0; i < LAM_LENGTH(interfaces); i++)
        unsetenv(interfaces[i]->variable);
    setenv(JOINED, "1", 1);
}
