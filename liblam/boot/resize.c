/* Adding a node to a universe, and removing one. */
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "liblam/util/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static int choose_id(const struct lam_universe *universe, const char *host, int wanted,
                     struct lam_error *error)
{
    int highest = -1;
    for (int slot = 0; slot < universe->count; slot++) {
        const struct lam_node *node = &universe->nodes[slot];
        if (node->state == LAM_NODE_DOWN)
            continue;
        if (strcasecmp(node->host, host) == 0 ||
            (slot == universe->self && lam_plan_is_local(host)))
            return lam_error_set(error, "%s is in the universe already, as n%d", host, node->id);
        if (node->id == wanted)
            return lam_error_set(error, "the id n%d belongs to %s", wanted, node->host);
        highest = LAM_MAX(highest, node->id);
    }
    if (universe->count >= LAM_UNIVERSE_NODES)
        return lam_error_set(error, "the universe has had %d nodes, its limit", LAM_UNIVERSE_NODES);
    return wanted < 0 ? highest + 1 : wanted;
}

/* The new node has the last slot. */
static int add_node(struct lam_channel *channel, struct lam_boot_config *config,
                    const struct lam_progress *progress, struct lam_error *error)
{
    const struct lam_universe *universe = &config->universe;
    int slot = universe->count - 1,
        parent = universe->nodes[lam_universe_parent(universe, slot)].id;
    if (lam_boot_config_locate_parent(config, channel, parent, error) < 0 ||
        lam_boot_launch(config, slot, slot + 1, progress, error) < 0)
        return -1;
    /* The parent announces the new node before it answers, so afterwards we can reach that node. */
    if (lam_channel_ask_node(channel, parent, LAM_SERVICE_PING, NULL, error) < 0)
        return -1;
    return lam_channel_ask_node(channel, universe->nodes[slot].id, LAM_SERVICE_COMMIT, NULL, error);
}

int lam_boot_grow(struct lam_local *local, const struct lam_host *host, int id,
                  const struct lam_progress *progress, struct lam_error *error)
{
    struct lam_wire message = {0};
    struct lam_boot_config config = {0};
    if (lam_channel_call(&local->channel, LAM_GET_BOOT_CONFIG, &message, error) < 0)
        return -1;
    lam_boot_config_code(&message, &config);
    struct lam_universe *universe = &config.universe;
    id = message.failed ? lam_error_set(error, "the daemon sent a malformed boot configuration")
                        : choose_id(universe, host->name, id, error);
    if (id >= 0) {
        /* Arrays that were read have room for one more. */
        int slot = universe->count++;
        struct lam_node *node = &universe->nodes[slot];
        *node = (struct lam_node){.id = id, .cpus = host->cpus, .schedule = host->schedule};
        snprintf(node->host, sizeof node->host, "%s", host->name);
        config.logins[slot] = (struct lam_login){host->user, host->prefix, host->port};
        if (add_node(&local->channel, &config, progress, error) < 0)
            id = -1;
    }
    lam_wire_destroy(&message);
    return id;
}

int lam_boot_shrink(struct lam_local *local, int id, struct lam_error *error)
{
    struct lam_universe universe;
    if (lam_universe_describe(&local->channel, &universe, error) < 0)
        return -1;
    int here = universe.nodes[universe.self].id, up = 0;
    for (int slot = 0; slot < universe.count; slot++)
        up += universe.nodes[slot].state == LAM_NODE_UP;
    free(universe.nodes);
    if (id == here && up == 1)
        return lam_error_set(error, "n%d is the last node. To end the universe, run lamhalt", id);
    if (id == here)
        return lam_local_halt(local, false, true, error);
    return lam_channel_ask_node(&local->channel, here, LAM_SERVICE_LEAVE, LAM_WIRE(LAM_NUMBER(id)),
                                error);
}
