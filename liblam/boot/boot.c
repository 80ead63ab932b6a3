/* Booting, as the origin and as a visited host. */
#include "liblam/boot/boot.h"

#include "liblam/boot/module.h"
#include "liblam/boot/plan.h"
#include "liblam/memory.h"
#include "liblam/session.h"
#include "liblam/ssi.h"
#include "liblam/system.h"
#include "liblam/text.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Boots the children of a node that is up. They boot theirs, as far as the order lists them. */
static int boot_children(struct lam_local *local, const struct lam_order *order, int parent,
                         const struct lam_progress *progress, struct lam_error *error)
{
    const struct lam_universe *universe = &order->universe;
    int64_t first = (int64_t)parent * universe->fanout + 1;
    if (first >= universe->count)
        return 0;
    struct lam_order theirs = *order;
    if (lam_order_locate_parent(&theirs, &local->channel, universe->nodes[parent].id, error) < 0)
        return lam_visit_blame(order, parent, error);
    return lam_visit(&theirs, (int)first, (int)LAM_MIN(first + universe->fanout, universe->count),
                     progress, error);
}

/* Builds the same tree, but makes every login from here. */
static int boot_all(struct lam_local *local, const struct lam_order *order,
                    const struct lam_progress *progress, struct lam_error *error)
{
    struct lam_order part = *order;
    part.universe.count = 1;
    for (int parent = 0; part.universe.count < order->universe.count; parent++) {
        part.universe.count =
            LAM_MIN(part.universe.count + order->universe.fanout, order->universe.count);
        if (boot_children(local, &part, parent, progress, error) < 0)
            return -1;
    }
    return 0;
}

static int start_here(struct lam_local *local, const struct lam_order *order,
                      struct lam_error *error)
{
    lam_session_sweep_all();
    if (!order->universe.temporary && lam_local_make_way(&order->universe, error) < 0)
        return -1;
    return lam_local_start(local, order, error);
}

/* Each answer travels behind the news of its node's arrival, so afterwards our table is whole. */
static int commit(struct lam_local *local, const struct lam_universe *universe,
                  struct lam_error *error)
{
    int *ids = lam_allocate(universe->count, sizeof *ids);
    for (int slot = 0; slot < universe->count; slot++)
        ids[slot] = universe->nodes[slot].id;
    struct lam_question question = {LAM_SERVICE_COMMIT, .nodes = ids,
                                    .node_count = universe->count};
    int rc = lam_channel_ask(&local->channel, &question, error);
    free(ids);
    return rc;
}

static bool has_steps(const struct lam_order *order)
{
    struct lam_error ignored;
    const struct lam_boot_ops *ops = lam_boot_module(order, &ignored);
    return ops && lam_boot_has_steps(ops);
}

/* Lets a universe outlast the command that booted it, but not a scheduler's job. The daemon here is
 * in no step, and may not even be on one of the job's hosts, so a step becomes its owner. */
static int let_go(struct lam_local *local, const struct lam_order *order,
                  const struct lam_progress *progress, struct lam_error *error)
{
    return has_steps(order) ? lam_visit_tether(order, local->channel.socket, progress, error)
                            : lam_channel_call(&local->channel, LAM_RELEASE, NULL, error);
}

static int try_boot(struct lam_local *local, const struct lam_order *order, bool all_from_here,
                    const struct lam_progress *progress, struct lam_error *error)
{
    if (start_here(local, order, error) < 0)
        return -1;
    if (progress->finished)
        progress->finished(&order->universe.nodes[0]);
    int rc = all_from_here ? boot_all(local, order, progress, error)
                           : boot_children(local, order, 0, progress, error);
    if (rc == 0 && commit(local, &order->universe, error) == 0 &&
        (order->universe.temporary || let_go(local, order, progress, error) == 0))
        return 0;
    struct lam_error ignored;
    lam_local_halt(local, true, true, &ignored);
    return rc < 0 ? rc : -1;
}

int lam_boot(struct lam_local *local, const struct lam_order *order,
             const struct lam_progress *progress, struct lam_error *error)
{
    int rc = try_boot(local, order, order->universe.count > 1 && has_steps(order), progress, error);
    if (rc != LAM_VISIT_FAILED_BELOW)
        return rc;
    /* On many clusters only the node that the user logged in to can log in to the others. */
    if (progress->restarted)
        progress->restarted(error->text);
    struct lam_order again = *order;
    again.universe.id = lam_random() | 1;
    return try_boot(local, &again, true, progress, error) < 0 ? -1 : 0;
}

static int check_here(const struct lam_order *order, struct lam_error *error)
{
    char *session = lam_session_path(lam_random() | 1);
    int lock = lam_session_create(session, error);
    if (lock >= 0) {
        lam_session_remove(session);
        close(lock);
    }
    free(session);
    struct lam_contact addresses;
    return lock < 0 ? -1 : lam_network_addresses(order->interfaces, &addresses, error);
}

static int survey_here(const struct lam_order *order, struct lam_error *error)
{
    if (order->action == LAM_ORDER_CHECK)
        return check_here(order, error);
    const char **sessions = lam_session_list();
    for (const char **session = sessions; *session; session++)
        lam_local_wipe(*session);
    lam_texts_destroy(sessions);
    return 0;
}

int lam_boot_survey(const struct lam_order *order, const struct lam_progress *progress,
                    struct lam_error *error)
{
    int rc = survey_here(order, error);
    if (rc < 0) {
        lam_visit_blame(order, 0, error);
        if (!progress->failed)
            return -1;
        progress->failed(error->text);
    } else if (progress->finished) {
        progress->finished(&order->universe.nodes[0]);
    }
    return lam_visit(order, 1, order->universe.count, progress, error) < 0 ? -1 : rc;
}

/* An address that we have too, such as a container bridge's, would lead to ourselves; unless all
 * do, and so the parent is on this machine. The address that ssh came from goes first. */
static void rank_addresses(struct lam_contact *parent)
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

static const struct lam_node *ordered_nodes;

static void report_up(const struct lam_node *node)
{
    char slot[24];
    snprintf(slot, sizeof slot, "%td", node - ordered_nodes);
    lam_visit_report("up", slot);
}

static int obey(struct lam_order *order, struct lam_local *local, struct lam_error *error)
{
    for (const char **setting = order->environment; *setting; setting++)
        putenv((char *)*setting);
    if (lam_ssi_load(error) < 0)
        return -1;
    ordered_nodes = order->universe.nodes;
    rank_addresses(&order->parent);
    bool booting = order->action == LAM_ORDER_BOOT;
    if ((booting ? start_here(local, order, error) : survey_here(order, error)) < 0)
        return -1;
    report_up(&ordered_nodes[order->universe.self]);
    const struct lam_progress relay = {.finished = report_up, .watch_input = true};
    if (!booting || (boot_children(local, order, order->universe.self, &relay, error) == 0 &&
                     lam_channel_call(&local->channel, LAM_RELEASE, NULL, error) == 0))
        return 0;
    struct lam_error ignored;
    lam_local_halt(local, false, true, &ignored);
    return -1;
}

static int report(int rc, const struct lam_error *error)
{
    lam_visit_report(rc == 0 ? "done" : "failed", rc == 0 ? NULL : error->text);
    return rc == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int lam_boot_obey(void)
{
    struct lam_wire message = {0};
    struct lam_order order;
    struct lam_local local;
    struct lam_error error;
    int rc = lam_order_read(STDIN_FILENO, &message, &order, &error);
    return report(rc < 0 ? rc : obey(&order, &local, &error), &error);
}

/* All hosts of a step get one order, which has the first one's slot. */
static int obey_in_step(struct lam_order *order, struct lam_local *local, struct lam_error *error)
{
    struct lam_universe *universe = &order->universe;
    const char *name = lam_plan_node_name();
    while (universe->self < universe->count &&
           strcmp(universe->nodes[universe->self].host, name) != 0)
        universe->self++;
    if (universe->self == universe->count)
        return lam_error_set(error, "a daemon was started on %s, which was not asked for", name);
    return obey(order, local, error) < 0 ? lam_visit_blame(order, universe->self, error) : 0;
}

int lam_boot_obey_in_step(void)
{
    /* When we end, the scheduler kills what is left. So its warning goes to the daemon, and we stay
     * until that has cleared up. */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    struct lam_wire message = {0};
    struct lam_order order;
    struct lam_local local = {0};
    struct lam_error error;
    int rc = lam_order_read(STDIN_FILENO, &message, &order, &error);
    if (report(rc < 0 ? rc : obey_in_step(&order, &local, &error), &error) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    while (waitpid(local.keeper, NULL, WNOHANG) == 0) {
        bool warned = sigwaitinfo(&signals, NULL) == SIGTERM;
        int daemon = warned ? lam_session_daemon(local.session) : 0;
        if (daemon > 0)
            kill(daemon, SIGTERM);
    }
    return EXIT_SUCCESS;
}

int lam_boot_hold_tether(void)
{
    /* Users signal a job's steps to warn their programs. Only the job's end may end this one. */
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGTERM);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    lam_visit_report("done", NULL);
    while (getchar() != EOF)
        continue;
    return EXIT_SUCCESS;
}
