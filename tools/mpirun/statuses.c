/* Collects how ranks ended. */
#include "tools/mpirun/statuses.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static struct lam_rank_end *ends;
static size_t count;

void lam_statuses_note(const struct lam_rank_end *end)
{
    ends = lam_reallocate(ends, count + 1, sizeof *ends);
    ends[count++] = *end;
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct lam_rank_end *)a)->rank - ((const struct lam_rank_end *)b)->rank;
}

void lam_statuses_print(const char *prefix)
{
    if (count == 0)
        return;
    char *safe = lam_escape(prefix);
    qsort(ends, count, sizeof *ends, by_rank);
    for (const struct lam_rank_end *end = ends; end < ends + count; end++) {
        int killed = WIFSIGNALED(end->wait_status);
        printf("%s n%d %d %d %d\n", safe, end->node, end->pid, killed,
               killed ? WTERMSIG(end->wait_status) : WEXITSTATUS(end->wait_status));
    }
    free(safe);
    count = 0;
}
