/* Tells by its ancestors which rank a process belongs to, and gives it that rank's variables. */
#include "lamd/descendants.h"

#include "lamd/crew.h"
#include "lamd/daemon.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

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
        if (!(rank = lam_crews_find_child(pid)))
            rank = lam_crews_find_child(getpgid(pid));
    return rank && !rank->crew->job.adopted ? rank : NULL;
}

void lam_descendants_recall_variables(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    const struct lam_rank *rank = find_rank(client->pid);
    struct lam_wire reply = {0};
    if (rank) {
        const struct lam_job *job = &rank->crew->job;
        struct lam_recipe recipe = {0};
        lam_recipe_begin(&recipe, rank->crew,
                         &job->programs[lam_job_program_of(job, rank->number)]);
        lam_recipe_set_rank(&recipe, rank->number);
        for (const char **setting = recipe.environment; *setting; setting++)
            if (lam_text_after(*setting, "LAM"))
                lam_wire_put_text(&reply, *setting);
        lam_recipe_clear(&recipe);
    }
    lam_link_send(client->link, LAM_REPLY, &reply);
}
