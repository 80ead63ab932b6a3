/* Tells by its ancestors which rank a process belongs to, and gives it that rank's variables. */
#include "lamd/node/descendants.h"

#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/exec_spec.h"
#include "lamd/node/job.h"
#include "lamd/node/rank.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void lam_descendants_show_session(void)
{
    /* It stays open for as long as the daemon lives. */
    int file = memfd_create(LAM_SESSION_FILE, MFD_CLOEXEC);
    lam_write_all(file, lamd.session, strlen(lamd.session));
}

/* A process whose parent has ended is our child, but is still in its rank's group. */
static struct lam_rank *find_rank(pid_t pid)
{
    struct lam_rank *rank = NULL;
    for (; pid > 0 && !rank; pid = lam_process_examine(pid).parent)
        if (!(rank = lam_node_jobs_find_child(pid)))
            rank = lam_node_jobs_find_child(getpgid(pid));
    return rank && !rank->node_job->spec.adopted ? rank : NULL;
}

void lam_descendants_recall_variables(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    const struct lam_rank *rank = find_rank(client->pid);
    struct lam_wire reply = {0};
    if (rank) {
        const struct lam_job *job = &rank->node_job->spec;
        struct lam_exec_spec exec = {0};
        lam_exec_spec_begin(&exec, job, rank->node_job->id,
                            &job->programs[lam_job_program_of(job, rank->number)]);
        lam_exec_spec_set_rank(&exec, lam_node_job_numbers_of(rank));
        for (const char **setting = exec.environment; *setting; setting++)
            if (lam_text_after(*setting, "LAM"))
                lam_wire_put_text(&reply, *setting);
        lam_exec_spec_clear(&exec);
    }
    lam_link_send(client->link, LAM_REPLY, &reply);
}
