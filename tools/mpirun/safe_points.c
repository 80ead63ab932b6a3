/* Looks for the names of the calls in the programs' files. */
#include "tools/mpirun/safe_points.h"

#include "liblam/util/system.h"
#include "tools/mpirun/lookup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool mentions_calls(const char *path)
{
    static const char in_c[] = "MPIX_Checkpoint", in_fortran[] = "mpix_checkpoint";
    int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    struct stat status;
    size_t bytes = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *text = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (text == MAP_FAILED)
        return false;
    bool found = memmem(text, bytes, in_c, strlen(in_c)) ||
                 memmem(text, bytes, in_fortran, strlen(in_fortran));
    munmap(text, bytes);
    return found;
}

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
            found = path && mentions_calls(path);
            free(path);
        }
    }
    return found;
}
