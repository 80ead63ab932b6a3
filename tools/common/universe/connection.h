/* A command's connection to a universe, with that universe's nodes. */
#pragma once

#include "liblam/boot/local.h"
#include "liblam/universe/hostfile.h"
#include "liblam/universe/location.h"

struct lam_connection {
    struct lam_local local;
    struct lam_universe universe;
    struct lam_location_map map; /* The nodes that are up, by rising id. */
};

/* Connects to the booted universe, first clearing up after dead ones. Returns false if none is up.
 */
bool lam_connection_open(struct lam_connection *connection);

/* The same, but exits with advice if none is up. */
void lam_connection_require(struct lam_connection *connection);

/* Ends a command that looks at jobs and has found no daemon. Its user may never need lamboot. */
_Noreturn void lam_connection_fail_without_job(void);

/* Connects to any session, such as those of lam_session_list(). Returns 1 if its daemon is up, 0 if
 * it is not, and -1 if it is of no use, as when it is stopped. */
int lam_connection_open_session(struct lam_connection *connection, const char *session,
                                struct lam_error *error);

/* Boots a temporary universe on the hosts, or with NULL on this machine, or exits. It halts when
 * the connection is closed and its jobs have ended. `prefix` is as for lam_plan_create(), and
 * `verbosity` as for lam_progress_begin(). */
void lam_connection_boot_temporary(struct lam_connection *connection,
                                   const struct lam_hostfile *hostfile, const char *prefix,
                                   int verbosity);

/* Replaces the connection to a booted universe by one to a stand-in: a temporary universe, whose
 * job lamclean and lamhalt end as if it ran in the booted one. */
void lam_connection_boot_stand_in(struct lam_connection *connection,
                                  const struct lam_hostfile *hostfile, int verbosity);

/* Calls `act` with each of the universe's stand-ins, and exits if that fails. */
void lam_connection_each_stand_in(const struct lam_connection *connection,
                                  int (*act)(struct lam_connection *stand_in,
                                             struct lam_error *error));

/* Fills in, or renews, the rest of a connection whose `local` is connected. A failure changes
 * nothing. */
int lam_connection_refresh(struct lam_connection *connection, struct lam_error *error);

void lam_connection_close(struct lam_connection *connection);

/* The node with an id that the map holds. */
const struct lam_node *lam_connection_node(const struct lam_connection *connection, int id);

/* The entries of a NULL-terminated list of location words, or of `otherwise` if it is empty. */
int lam_connection_locate(const struct lam_connection *connection, const char *const *words,
                          const char *otherwise, struct lam_location_list *list,
                          struct lam_error *error);
