/* Chooses hosts to boot, and finds hosts among nodes. */
#include "tools/mpirun/hosts.h"

#include "liblam/boot/allocation.h"
#include "liblam/boot/plan.h"
#include "tools/mpirun/flags.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static int add_all(struct lam_hostfile *hosts, const struct lam_hostfile *more,
                   struct lam_error *error)
{
    for (size_t i = 0; i < more->count; i++)
        if (lam_hostfile_add(hosts, &more->hosts[i], error) < 0)
            return -1;
    return 0;
}

static int read_hosts(const struct lam_options *options, struct lam_hostfile *hosts,
                      struct lam_error *error)
{
    if (options->own_universe)
        return lam_allocation_or_hostfile(hosts, options->hostfile, error);
    for (int i = 0; i < options->context_count; i++)
        if (add_all(hosts, &options->contexts[i].hosts, error) < 0)
            return -1;
    if (hosts->count == 0 && lam_allocation_read(hosts, error) < 0)
        return -1;
    if (hosts->count == 0 && add_all(hosts, &options->mapping.rank_file.hosts, error) < 0)
        return -1;
    if (hosts->count == 0 && options->default_hostfile &&
        lam_hostfile_read_any(hosts, options->default_hostfile, error) < 0)
        return lam_error_prefix(error, "the default hostfile, from --default-hostfile or a "
                                       "variable such as HYDRA_HOST_FILE");
    return 0;
}

static bool has_several_hostfiles(const struct lam_options *options)
{
    for (int i = 0; i < options->context_count; i++) {
        const char *name = options->contexts[i].hostfile;
        if (name && options->hostfile && strcmp(name, options->hostfile) != 0)
            return true;
    }
    return false;
}

int lam_hosts_read_programs_files(struct lam_options *options, struct lam_error *error)
{
    if (!has_several_hostfiles(options))
        return 0;
    options->own_universe = false;
    for (int i = 0; i < options->context_count; i++) {
        struct lam_app_context *context = &options->contexts[i];
        if (context->hostfile && context->hosts.count == 0 &&
            lam_allocation_or_hostfile(&context->hosts, context->hostfile, error) < 0)
            return -1;
    }
    return 0;
}

int lam_hosts_choose(struct lam_options *options, struct lam_hostfile *hosts,
                     struct lam_error *error)
{
    if (read_hosts(options, hosts, error) < 0)
        return -1;
    const struct lam_policy *policy = &options->job.policy;
    bool flags_bind = policy->unbound || policy->bind_to || policy->cpu_lists || policy->cpu_set ||
                      options->mapping.rank_file_path;
    if (hosts->binding && !flags_bind &&
        lam_placement_flags_bind(options, hosts->binding, error) < 0)
        return lam_error_prefix(error, "the hostfile's binding");
    if (hosts->count == 0 || !lam_launcher_flags_keep_ranks_here(options))
        return 0;
    int cpus = hosts->cpus;
    lam_hostfile_destroy(hosts);
    return lam_hostfile_add_name(hosts, "localhost", cpus, error);
}

int lam_hosts_find(const struct lam_options *options, const struct lam_connection *connection,
                   const char *name)
{
    const struct lam_universe *universe = &connection->universe;
    for (int slot = 0; slot < universe->count; slot++) {
        const struct lam_node *node = &universe->nodes[slot];
        if (node->state == LAM_NODE_UP && strcasecmp(node->host, name) == 0)
            return node->id;
    }
    if (lam_launcher_flags_keep_ranks_here(options) || lam_plan_is_local(name))
        return connection->map.here;
    struct lam_error ignored;
    struct lam_location_list list = {0};
    lam_location_append(&list, name, &connection->map, &ignored);
    int id = name[0] == 'n' && list.count == 1 ? list.nodes[0] : -1;
    free(list.nodes);
    return id;
}

static bool finds_all(const struct lam_options *options, const struct lam_connection *connection,
                      const struct lam_hostfile *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (lam_hosts_find(options, connection, hosts->hosts[i].name) < 0)
            return false;
    return true;
}

bool lam_hosts_are_nodes(const struct lam_options *options, const struct lam_connection *connection)
{
    for (int i = 0; i < options->context_count; i++)
        if (!finds_all(options, connection, &options->contexts[i].hosts))
            return false;
    return finds_all(options, connection, &options->mapping.rank_file.hosts);
}
