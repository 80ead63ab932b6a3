/* The table of those variables. */
#include "lamd/exec/rank_variables.h"

#include "liblam/protocol/protocol.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <stdio.h>

/* Neither MPICH nor Open MPI takes these for a launcher that it should talk to. OMPI_UNIVERSE_SIZE
 * is left out, since Open MPI's mpirun refuses to run where it is set. */
void lam_rank_variables_write(struct lam_rank_variables *variables, struct lam_rank_numbers numbers)
{
    const struct {
        const char *name;
        int value;
    } table[] = {
        {LAM_ENV_RANK, numbers.rank},
        {LAM_ENV_SIZE, numbers.size},
        {"LAM_LOCAL_RANK", numbers.local_rank},
        {"LAM_LOCAL_SIZE", numbers.local_size},
        {"OMPI_COMM_WORLD_RANK", numbers.rank},
        {"OMPI_COMM_WORLD_SIZE", numbers.size},
        {"OMPI_COMM_WORLD_LOCAL_RANK", numbers.local_rank},
        {"OMPI_COMM_WORLD_LOCAL_SIZE", numbers.local_size},
        {"OMPI_COMM_WORLD_NODE_RANK", numbers.local_rank},
        {"PMI_RANK", numbers.rank},
        {"PMI_SIZE", numbers.size},
        {"MPI_LOCALRANKID", numbers.local_rank},
        {"MPI_LOCALNRANKS", numbers.local_size},
    };
    static_assert(LAM_LENGTH(table) == LAM_RANK_VARIABLES, "each variable has room");
    for (size_t i = 0; i < LAM_LENGTH(table); i++)
        snprintf(variables->settings[i], sizeof variables->settings[i], "%s=%d", table[i].name,
                 table[i].value);
}

bool lam_rank_variables_would_mislead(const char *setting)
{
    return lam_text_after(setting, "PMI_FD=") || lam_text_after(setting, "PMI_PORT=");
}
