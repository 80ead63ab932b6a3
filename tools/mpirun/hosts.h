/* From the hosts that the command line names to the nodes of a universe. */
#pragma once

#include "tools/common/universe/connection.h"
#include "tools/mpirun/options.h"

/* Where programs name different hostfiles, each file's hosts become its program's, as by -host. */
int lam_hosts_read_programs_files(struct lam_options *options, struct lam_error *error);

/* The hosts for a temporary universe: the hostfile's, or else those that -host names, or else the
 * batch job's, the rank file's or the default hostfile's, if any. A hostfile's binding= goes into
 * the options. */
int lam_hosts_choose(struct lam_options *options, struct lam_hostfile *hosts,
                     struct lam_error *error);

/* The id of the node that a host name, or else a word like n3, stands for; or -1. */
int lam_hosts_find(const struct lam_options *options, const struct lam_connection *connection,
                   const char *name);

/* Whether the universe holds every host that -host and the rank file name. */
bool lam_hosts_are_nodes(const struct lam_options *options,
                         const struct lam_connection *connection);
