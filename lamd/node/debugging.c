/* Starts gdb in a rank's place, and tells mpirun where the ranks are. */
#include "lamd/node/debugging.h"

#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

bool lam_rank_is_under_gdb(const struct lam_rank *rank)
{
    return rank->node_job->spec.gdb && rank->number == rank->node_job->spec.input_rank;
}

bool lam_rank_has_console(const struct lam_rank *rank)
{
    return lam_rank_is_under_gdb(rank) && rank->node_job->spec.console_rows > 0;
}

const char **lam_debugging_gdb_command(const struct lam_rank *rank)
{
    const struct lam_exec_spec *exec = &rank->node_job->exec;
    const char *gdb = lam_exec_spec_search(exec, "gdb"), **words = NULL;
    if (!gdb)
        return NULL;
    lam_texts_extend(&words, (const char *[]){gdb, "--quiet", "--return-child-result", "--args",
                                              exec->path, NULL});
    lam_texts_extend(&words, exec->program->arguments + 1);
    return words;
}

bool lam_debugging_take_signal(struct lam_node_job *node_job, int signal)
{
    /* Pairs with the load of each rank that waits in MPI_Init. */
    if (signal == SIGCONT && node_job->job_page &&
        atomic_exchange(&node_job->job_page->held, false))
        return true;
    if (signal != SIGINT || !node_job->spec.gdb)
        return false;
    for (const struct lam_rank *rank = node_job->ranks; rank < node_job->ranks + node_job->size;
         rank++)
        if (rank->running && lam_rank_is_under_gdb(rank))
            kill(rank->pid, SIGINT);
    return true;
}

void lam_debugging_serve_processes(struct lam_asker asker, struct lam_wire *question)
{
    const struct lam_node_job *node_job = lam_node_jobs_find(lam_wire_get_number(question));
    struct lam_wire answer = {0};
    for (int i = 0; node_job && i < node_job->size; i++) {
        const struct lam_rank *rank = &node_job->ranks[i];
        if (!rank->running)
            continue;
        pid_t pid = lam_rank_program_pid(rank);
        char link[32], path[PATH_MAX] = "";
        snprintf(link, sizeof link, "/proc/%d/exe", pid);
        (void)!readlink(link, path, sizeof path - 1);
        lam_wire_put_number(&answer, rank->number);
        lam_wire_put_number(&answer, rank->joined);
        lam_wire_put_number(&answer, pid);
        lam_wire_put_text(&answer, lam_node_self()->host);
        lam_wire_put_text(&answer, path);
    }
    lam_answer(asker, &answer);
}
