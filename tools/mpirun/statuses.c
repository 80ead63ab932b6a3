/* Collects how ranks ended. */
#include "tools/mpirun/statuses.h"

#include "liblam/util/array.h"
#include "liblam/util/escape.h"
#include "liblam/util/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static struct lam_rank_end *ends;
static size_t count;

void lam_statuses_note(const struct lam_rank_end *end)
{
    *LAM_ARRAY_APPEND(ends, count) = *end;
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
}

void lam_statuses_print_codes(const struct lam_connection *connection)
{
    if (count == 0)
        return;
    qsort(ends, count, sizeof *ends, by_rank);
    printf("mpirun: Exit codes:");
    for (const struct lam_rank_end *end = ends; end < ends + count; end++) {
        /* A spawned rank may be on a node that has joined since. */
        int slot = lam_universe_find(&connection->universe, end->node);
        if (end > ends && end->node == end[-1].node)
            putchar(',');
        else if (slot >= 0)
            printf(" [%s] ", connection->universe.nodes[slot].host);
        else
            printf(" [n%d] ", end->node);
        printf("%d", WIFSIGNALED(end->wait_status) ? 128 + WTERMSIG(end->wait_status)
                                                   : WEXITSTATUS(end->wait_status));
    }
    putchar('\n');
}

void lam_statuses_clear(void)
{
    count = 0;
}
