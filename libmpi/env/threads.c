/* The levels of thread support, and their names. */
#include "libmpi/env/threads.h"

#include "liblam/util/memory.h"
#include "libmpi/abi/abi.h"

static const struct {
    int level;
    const char *name;
} levels[] = {
    {MPI_THREAD_SINGLE, "MPI_THREAD_SINGLE"},
    {MPI_THREAD_FUNNELED, "MPI_THREAD_FUNNELED"},
    {MPI_THREAD_SERIALIZED, "MPI_THREAD_SERIALIZED"},
    {MPI_THREAD_MULTIPLE, "MPI_THREAD_MULTIPLE"},
};

static size_t level_index(int required)
{
    size_t i = 0;
    while (i + 1 < LAM_LENGTH(levels) && levels[i].level < required)
        i++;
    return i;
}

int lam_thread_level_for(int required)
{
    return levels[level_index(required)].level;
}

const char *lam_thread_level_name(int level)
{
    return levels[level_index(level)].name;
}

int lam_thread_level_parse(const char *name, int *level)
{
    for (size_t i = 0; i < LAM_LENGTH(levels); i++) {
        if (strcmp(name, levels[i].name) == 0) {
            *level = levels[i].level;
            return 0;
        }
    }
    return -1;
}
