/* Does on this host what the boot config on standard input asks, and reports on standard output.
 * liblam/boot/launch.h is the other end. */
#include "lamd/boot_agent.h"

#include "liblam/boot/boot.h"
#include "liblam/boot/handover.h"
#include "liblam/boot/node_variables.h"
#include "liblam/boot/plan.h"
#include "liblam/settings/ssi.h"
#include "liblam/universe/session_socket.h"
#include "liblam/util/memory.h"
#include "liblam/util/process.h"
#include "liblam/util/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* An address that we have too, such as a container bridge's, would lead to ourselves; unless all
 * do, and so the parent is on this machine. The address that ssh came from goes first. */
static void sort_addresses(struct lam_contact *parent)
{
    struct lam_contact own, foreign = {0};
    struct lam_error ignored;
    lam_network_addresses("", &own, &ignored);
    for (int i = 0; i < parent->count; i++)
        if (!lam_contact_has(&own, &parent->addresses[i]))
            foreign.addresses[foreign.count++] = parent->addresses[i];
    if (foreign.count > 0)
        *parent = foreign;

    const char *connection = getenv("SSH_CONNECTION");
    char *text = lam_format("%.*s", connection ? (int)strcspn(connection, " ") : 0,
                            connection ? connection : "");
    union lam_address client;
    for (int i = 1; i < parent->count && lam_address_parse(text, &client); i++)
        if (lam_address_same_host(&parent->addresses[i], &client)) {
            client = parent->addresses[i];
            parent->addresses[i] = parent->addresses[0];
            parent->addresses[0] = client;
        }
    free(text);
}

/* These last as long as the process, whose environment comes to point into the message. */
static struct lam_wire message;
static struct lam_boot_config config;
static struct lam_local local;

static void report_up(const struct lam_node *node)
{
    char slot[24];
    snprintf(slot, sizeof slot, "%td", node - config.universe.nodes);
    lam_boot_launch_report("up", slot);
}

/* If this fails, the daemon still ends with the job's first node. */
static void attach_to_batch_job(void)
{
    if (lam_texts_count(config.batch_job.attach) == 0)
        return;
    const char **words = NULL;
    char *session = lam_format("%d", local.supervisor);
    lam_texts_extend(&words, config.batch_job.attach);
    lam_texts_append(&words, session);
    pid_t child = lam_child_start(
        words, (struct lam_child){.input = LAM_CHILD_NULL, .output = LAM_CHILD_NULL});
    if (child > 0)
        lam_child_wait(child);
    free(session);
    free(words);
}

/* An agent that `stays` remains its daemon's owner, so a batch system that kills it ends both. */
static int carry_out(bool stays, struct lam_error *error)
{
    for (const char **setting = config.environment; *setting; setting++)
        putenv((char *)*setting);
    if (lam_ssi_load(error) < 0)
        return -1;
    sort_addresses(&config.parent);
    bool booting = config.action == LAM_BOOT_START;
    if (booting && lam_handover_receive(config.key, error) < 0)
        return -1;
    int rc = booting ? lam_boot_start_here(&local, &config, error)
                     : lam_boot_check_or_wipe_here(&config, error);
    if (rc < 0)
        return -1;
    if (stays)
        attach_to_batch_job();
    report_up(&config.universe.nodes[config.universe.self]);
    const struct lam_progress relay = {.finished = report_up, .watch_input = true};
    if (!booting || (lam_boot_children(&local, &config, config.universe.self, &relay, error) == 0 &&
                     (stays || lam_channel_call(&local.channel, LAM_RELEASE, NULL, error) == 0)))
        return 0;
    struct lam_error ignored;
    lam_local_halt(&local, false, true, &ignored);
    return -1;
}

static sigset_t block_signals(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    return signals;
}

/* When we end, the batch system kills what is left, and removes our TMPDIR. So its warning goes to
 * the daemon, and we stay until that has cleared up. */
static void stay_with_daemon(void)
{
    sigset_t signals = block_signals();
    while (waitpid(local.supervisor, NULL, WNOHANG) == 0) {
        bool warned = sigwaitinfo(&signals, NULL) == SIGTERM;
        int daemon = warned ? lam_session_daemon(local.session) : 0;
        if (daemon > 0)
            kill(daemon, SIGTERM);
    }
}

/* All hosts of a step get one config, which has the first one's slot. */
static int carry_out_in_step(struct lam_error *error)
{
    struct lam_universe *universe = &config.universe;
    const char *name = lam_plan_node_name();
    while (universe->self < universe->count &&
           strcmp(universe->nodes[universe->self].host, name) != 0)
        universe->self++;
    if (universe->self == universe->count)
        return lam_error_set(error, "a daemon was started on %s, which was not asked for", name);
    lam_node_variables_adapt_step();
    return carry_out(true, error) < 0 ? lam_boot_launch_blame(&config, universe->self, error) : 0;
}

int lam_boot_agent_run(enum lam_boot_agent_mode mode)
{
    if (mode == LAM_AGENT_IN_STEP)
        block_signals();
    struct lam_error error;
    int rc = lam_boot_config_read(STDIN_FILENO, &message, &config, &error);
    if (rc == 0)
        rc = mode == LAM_AGENT_IN_STEP ? carry_out_in_step(&error)
                                       : carry_out(mode == LAM_AGENT_STAYS, &error);
    lam_boot_launch_report(rc == 0 ? "done" : "failed", rc == 0 ? NULL : error.text);
    if (rc == 0 && mode != LAM_AGENT_LEAVES)
        stay_with_daemon();
    return rc == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int lam_boot_agent_tether(void)
{
    /* Users signal a job's steps to warn their programs. Only the job's end may end this one. */
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTERM);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    lam_boot_launch_report("done", NULL);
    while (getchar() != EOF)
        continue;
    return EXIT_SUCCESS;
}
