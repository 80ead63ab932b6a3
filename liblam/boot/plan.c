/* Turns a hostfile into a boot configuration, and tells which of its names mean this machine. */
#include "liblam/boot/plan.h"

#include "liblam/boot/allocation.h"
#include "liblam/boot/module.h"
#include "liblam/universe/session.h"
#include "liblam/util/limits.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool is_own_address(const union lam_address *address)
{
    static struct lam_contact own;
    struct lam_error ignored;
    if (lam_address_is_loopback(address))
        return true;
    if (own.count == 0)
        lam_network_addresses("", &own, &ignored);
    return lam_contact_has(&own, address);
}

static bool resolves_to_us(const char *name)
{
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    union lam_address address = {.v6 = {0}};
    memcpy(&address, found->ai_addr, LAM_MIN(found->ai_addrlen, sizeof address));
    freeaddrinfo(found);
    return is_own_address(&address);
}

/* A cluster's /etc/hosts has a line for each of its hosts, so it is read only once. */
static const char **read_own_aliases(void)
{
    const char **aliases = lam_allocate(1, sizeof *aliases);
    FILE *hosts = fopen("/etc/hosts", "re");
    char *line = NULL;
    for (size_t room; hosts && getline(&line, &room, hosts) > 0;) {
        *strchrnul(line, '#') = '\0';
        char *rest, *number = strtok_r(line, " \t\n", &rest);
        union lam_address address;
        if (!number || !lam_address_parse(number, &address) || !is_own_address(&address))
            continue;
        for (const char *alias; (alias = strtok_r(NULL, " \t\n", &rest));)
            lam_texts_add_copy(&aliases, alias);
    }
    free(line);
    if (hosts)
        fclose(hosts);
    return aliases;
}

static bool is_own_alias(const char *name)
{
    static const char **aliases;
    if (!aliases)
        aliases = read_own_aliases();
    const char **alias = aliases;
    while (*alias && strcasecmp(*alias, name) != 0)
        alias++;
    return *alias;
}

const char *lam_plan_node_name(void)
{
    const char *name = getenv("SLURMD_NODENAME");
    return name ? name : lam_host_name();
}

bool lam_plan_is_local(const char *name)
{
    const char *own = lam_host_name();
    union lam_address address;
    if (strcasecmp(name, "localhost") == 0 || strcasecmp(name, own) == 0 ||
        strcmp(name, lam_plan_node_name()) == 0)
        return true;
    if (lam_address_parse(name, &address))
        return is_own_address(&address);
    size_t label = strcspn(own, ".");
    bool starts_alike = strcspn(name, ".") == label && strncasecmp(name, own, label) == 0;
    return is_own_alias(name) || (starts_alike && (!name[label] || resolves_to_us(name)));
}

/* The variables that carry the session's name and the boot settings to other nodes. */
static const char **list_settings(void)
{
    static const char *const passed[] = {"LAM_MPI_SESSION_PREFIX=", "LAM_MPI_SSI_boot",
                                         "LAMRSH=", NULL};
    const char **settings = NULL;
    char *suffix = lam_session_suffix();
    lam_texts_append(&settings, lam_format("LAM_MPI_SESSION_SUFFIX=%s", suffix));
    free(suffix);
    for (char **setting = environ; *setting; setting++)
        if (lam_text_starts_any(*setting, passed))
            lam_texts_add_copy(&settings, *setting);
    return settings;
}

static int count_usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? lam_cpus_usable(&cpus) : 1;
}

static void add_hosts(struct lam_boot_config *config, const struct lam_hostfile *hostfile,
                      const char *prefix)
{
    struct lam_universe *universe = &config->universe;
    struct lam_node *origin = &universe->nodes[0];
    int next_id = 0;
    origin->id = -1;
    for (size_t i = 0; i < hostfile->count; i++) {
        const struct lam_host *host = &hostfile->hosts[i];
        bool local = lam_plan_is_local(host->name);
        if (local && origin->id >= 0) {
            origin->cpus += host->cpus;
            origin->max_ranks =
                origin->max_ranks && host->max_ranks ? origin->max_ranks + host->max_ranks : 0;
            continue;
        }
        int slot = local ? 0 : universe->count++;
        struct lam_node *node = &universe->nodes[slot];
        *node = (struct lam_node){.id = next_id++,
                                  .cpus = host->cpus,
                                  .max_ranks = host->max_ranks,
                                  .schedule = host->schedule};
        snprintf(node->host, sizeof node->host, "%s", host->name);
        config->logins[slot] =
            (struct lam_login){host->user, host->prefix ? host->prefix : prefix, host->port};
    }
    if (origin->id < 0)
        origin->id = next_id;
}

int lam_plan_create(struct lam_boot_config *config, const struct lam_hostfile *hostfile,
                    const char *prefix, struct lam_error *error)
{
    size_t room = 1 + (hostfile ? hostfile->count : 0);
    *config = (struct lam_boot_config){
        .universe = {.id = lam_random() | 1,
                     .fanout = (int)lam_boot_settings.fanout,
                     .patience_s = (int)lam_boot_settings.patience_s,
                     .count = 1,
                     .nodes = lam_allocate(room, sizeof(struct lam_node))},
        .logins = lam_allocate(room, sizeof *config->logins),
        .interfaces = lam_boot_settings.interfaces,
        .batch_job = {lam_allocation_exists(), lam_boot_settings.node_variables,
                      lam_allocation_attach_command()},
        .environment = list_settings(),
    };
    for (size_t i = 0; i < sizeof config->key; i += sizeof(uint64_t))
        memcpy(config->key + i, &(uint64_t){lam_random()}, sizeof(uint64_t));
    struct lam_node *origin = config->universe.nodes;
    *origin = (struct lam_node){.cpus = hostfile ? 1 : count_usable_cpus(), .schedule = !hostfile};
    snprintf(origin->host, sizeof origin->host, "%s", lam_host_name());
    if (hostfile)
        add_hosts(config, hostfile, prefix);
    config->universe.in_batch_job = lam_allocation_owns_universe() && !lam_boot_uses_steps(config);
    return lam_ports_parse(lam_boot_settings.ports, &config->ports, error);
}

void lam_plan_destroy(struct lam_boot_config *config)
{
    free(config->universe.nodes);
    free(config->logins);
    lam_texts_destroy(config->batch_job.attach);
    lam_texts_destroy(config->environment);
}
