/* Starts the daemon here and those below it, and commits or undoes the whole boot. */
#include "liblam/boot/boot.h"

#include "liblam/boot/module.h"
#include "liblam/universe/session.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <unistd.h>

int lam_boot_children(struct lam_local *local, const struct lam_boot_config *config, int parent,
                      const struct lam_progress *progress, struct lam_error *error)
{
    const struct lam_universe *universe = &config->universe;
    int64_t first = (int64_t)parent * universe->fanout + 1;
    if (first >= universe->count)
        return 0;
    struct lam_boot_config theirs = *config;
    if (lam_boot_config_locate_parent(&theirs, &local->channel, universe->nodes[parent].id, error) <
        0)
        return lam_boot_launch_blame(config, parent, error);
    return lam_boot_launch(&theirs, (int)first,
                           (int)LAM_MIN(first + universe->fanout, universe->count), progress,
                           error);
}

/* Builds the same tree, but makes every login from here. */
static int boot_all(struct lam_local *local, const struct lam_boot_config *config,
                    const struct lam_progress *progress, struct lam_error *error)
{
    struct lam_boot_config part = *config;
    part.universe.count = 1;
    for (int parent = 0; part.universe.count < config->universe.count; parent++) {
        part.universe.count =
            LAM_MIN(part.universe.count + config->universe.fanout, config->universe.count);
        if (lam_boot_children(local, &part, parent, progress, error) < 0)
            return -1;
    }
    return 0;
}

int lam_boot_start_here(struct lam_local *local, const struct lam_boot_config *config,
                        struct lam_error *error)
{
    lam_session_remove_all_dead();
    if (!config->universe.temporary && lam_local_make_way(&config->universe, error) < 0)
        return -1;
    return lam_local_start(local, config, error);
}

/* Tells every node that the boot has succeeded. The news of a node's arrival travels ahead of its
 * answer, so afterwards this node's daemon knows them all. */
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

static bool is_only_from_origin(const struct lam_boot_config *config)
{
    struct lam_error ignored;
    const struct lam_boot_ops *ops = lam_boot_module(config, &ignored);
    return ops && ops->only_from_origin;
}

/* Lets a universe outlast the command that booted it, but not a Slurm job. Slurm does not know of
 * the daemon here, which may not even be on one of the job's hosts. So a step of the job, the
 * tether, takes over our connection to it, and the daemon halts when Slurm ends that step. */
static int detach(struct lam_local *local, const struct lam_boot_config *config,
                  const struct lam_progress *progress, struct lam_error *error)
{
    /* Where ssh has reached the other hosts, a step can still be started for this one alone. */
    struct lam_boot_config tied = *config;
    if (config->universe.in_batch_job)
        tied.universe.count = 1;
    return lam_boot_uses_steps(&tied)
               ? lam_boot_launch_tether(&tied, local->channel.socket, progress, error)
               : lam_channel_call(&local->channel, LAM_RELEASE, NULL, error);
}

static int try_boot(struct lam_local *local, const struct lam_boot_config *config,
                    bool all_from_here, const struct lam_progress *progress,
                    struct lam_error *error)
{
    if (lam_boot_start_here(local, config, error) < 0)
        return -1;
    if (progress->finished)
        progress->finished(&config->universe.nodes[0]);
    int rc = all_from_here ? boot_all(local, config, progress, error)
                           : lam_boot_children(local, config, 0, progress, error);
    if (rc == 0 && commit(local, &config->universe, error) == 0 &&
        (config->universe.temporary || detach(local, config, progress, error) == 0))
        return 0;
    struct lam_error ignored;
    lam_local_halt(local, true, true, &ignored);
    return rc < 0 ? rc : -1;
}

int lam_boot(struct lam_local *local, const struct lam_boot_config *config,
             const struct lam_progress *progress, struct lam_error *error)
{
    int rc = try_boot(local, config, config->universe.count > 1 && is_only_from_origin(config),
                      progress, error);
    if (rc != LAM_BOOT_FAILED_BELOW)
        return rc;
    /* On many clusters only the node that the user logged in to can log in to the others. */
    if (progress->restarted)
        progress->restarted(error->text);
    struct lam_boot_config again = *config;
    again.universe.id = lam_random() | 1;
    return try_boot(local, &again, true, progress, error) < 0 ? -1 : 0;
}

static int check_here(const struct lam_boot_config *config, struct lam_error *error)
{
    char *session = lam_session_path(lam_random() | 1);
    int lock = lam_session_create(session, error);
    if (lock >= 0) {
        lam_session_remove(session);
        close(lock);
    }
    free(session);
    struct lam_contact addresses;
    return lock < 0 ? -1 : lam_network_addresses(config->interfaces, &addresses, error);
}

int lam_boot_check_or_wipe_here(const struct lam_boot_config *config, struct lam_error *error)
{
    if (config->action == LAM_BOOT_CHECK)
        return check_here(config, error);
    const char **sessions = lam_session_list();
    int rc = 0;
    for (const char **session = sessions; *session; session++)
        if (lam_local_wipe(*session, error) < 0)
            rc = -1;
    lam_texts_destroy(sessions);
    return rc;
}

int lam_boot_check_or_wipe(const struct lam_boot_config *config,
                           const struct lam_progress *progress, struct lam_error *error)
{
    int rc = lam_boot_check_or_wipe_here(config, error);
    if (rc < 0) {
        lam_boot_launch_blame(config, 0, error);
        if (!progress->failed)
            return -1;
        progress->failed(error->text);
    } else if (progress->finished) {
        progress->finished(&config->universe.nodes[0]);
    }
    return lam_boot_launch(config, 1, config->universe.count, progress, error) < 0 ? -1 : rc;
}
