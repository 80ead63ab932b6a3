/* Standing in as a singleton's mpirun. */
#include "tools/mpirun/singleton.h"

#include "liblam/util/descriptors.h"
#include "liblam/util/process.h"
#include "tools/common/command/command.h"
#include "tools/common/command/settings.h"
#include "tools/common/universe/connection.h"
#include "tools/mpirun/command_line.h"
#include "tools/mpirun/watch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct lam_connection connection;

static void tell_singleton(void)
{
    struct lam_error ignored;
    lam_channel_send(&(struct lam_channel){.socket = STDIN_FILENO}, LAM_REPLY,
                     LAM_WIRE(LAM_TEXT(connection.local.session)), &ignored);
}

/* Leaves the singleton's session and closes its files, so that we get none of its terminal's
 * signals and keep none of its pipes open. */
static void detach(void)
{
    pid_t child = fork();
    if (child != 0)
        _exit(child < 0);
    setsid();
    lam_descriptors_close_inheritable();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void lam_singleton_adopt_if_asked(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], "--adopt") != 0)
        return;
    struct lam_process_state singleton = lam_process_examine(getppid());
    detach();
    struct lam_options options = {.watch.started = tell_singleton};
    lam_command_line_set_defaults(&options);
    lam_settings_load_for_job();
    if (!lam_connection_open(&connection))
        lam_connection_boot_temporary(&connection, NULL, NULL, 0);

    struct lam_program program = {.arguments = (const char *[]){singleton.name, NULL}, .count = 1};
    struct lam_job job = {
        .program_count = 1,
        .programs = &program,
        .size = 1,
        .nodes = &connection.map.here,
        .terminal = isatty(STDOUT_FILENO),
        .adopted = strtoull(argv[2], NULL, 10),
    };
    lam_attributes_read(&job.attributes);
    options.watch.session = connection.local.session;
    lam_watch_job(&connection.local.channel, &job, &options.watch);
    struct lam_error ignored;
    if (connection.universe.temporary)
        lam_local_halt(&connection.local, true, true, &ignored);
    exit(EXIT_SUCCESS);
}
