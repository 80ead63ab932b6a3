/* Asks that of the setting, and then of each program that the command line names. */
#include "tools/mpirun/safe_points.h"

#include "liblam/protocol/safe_points.h"
#include "liblam/util/system.h"
#include "tools/mpirun/lookup.h"

#include <stdlib.h>
#include <string.h>

bool lam_job_has_safe_points(const struct lam_options *options)
{
    const char *module = lam_getenv("LAM_MPI_SSI_cr");
    if (module)
        return strcmp(module, "self") == 0;
    bool found = false;
    for (int i = 0; i < options->context_count; i++) {
        const struct lam_program *program = &options->contexts[i].program;
        /* The program may be an argument of another, as of env or numactl. */
        for (const char **word = program->arguments; *word && !found; word++) {
            char *path = lam_lookup_program(*word, program->directory);
            found = path && lam_program_has_safe_points(path);
            free(path);
        }
    }
    return found;
}
