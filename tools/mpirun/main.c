/* mpirun and mpiexec: run a job in the booted universe, or else in a temporary one. */
#include "liblam/boot/module.h"
#include "tools/common/command.h"
#include "tools/mpirun/adopt.h"
#include "tools/mpirun/options.h"

#include <stdlib.h>
#include <unistd.h>

static int run(struct lam_options *options, struct lam_view *view)
{
    struct lam_error error;
    struct lam_job *job = &options->job;
    lam_job_inherit(job);
    job->terminal = isatty(STDOUT_FILENO);
    job->interfaces = lam_boot_settings.interfaces;
    if (lam_ports_parse(lam_boot_settings.ports, &job->ports, &error) < 0 ||
        lam_options_map(options, view, &error) < 0) {
        lam_command_say("%s", error.text);
        return EXIT_FAILURE;
    }
    int status = lam_watch_job(&view->local.channel, job, &options->watch);
    if (status != LAM_WATCH_LOST)
        return status;
    const struct lam_node *here = lam_view_node(view, view->map.here);
    lam_command_say("node n%d (%s) was lost with the job: its daemon ended", here->id, here->host);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    lam_adopt_if_asked(argc, argv);
    static struct lam_options options;
    lam_options_parse(&options, argv);
    lam_command_load_settings();
    struct lam_view view;
    if (!lam_view_open(&view))
        lam_view_boot_temporary(&view, NULL, 0);
    int status = run(&options, &view);

    /* A temporary universe that holds a detached job halts by itself, after that job. */
    bool left_running = options.job.detached && status == 0;
    struct lam_error ignored;
    if (view.local.channel.lost || (view.universe.temporary && !left_running))
        lam_local_halt(&view.local, true, true, &ignored);
    lam_view_close(&view);
    return status;
}
