/* What MPI's dynamic processes need from the runtime. Any thread may make these calls, after
 * lam_runtime_join(). A singleton gets a daemon at its first call: that of the booted universe, or
 * else a temporary one, which lasts until the singleton and its children have ended. */
#pragma once

#include "liblam/protocol/port.h"
#include "liblam/util/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Gets a singleton its daemon now, so that it listens where the universe's nodes can reach it. */
int lam_runtime_attach(struct lam_error *error);

/* The last three may be NULL. */
struct lam_spawn_program {
    const char *const *arguments; /* The program, its arguments, and NULL. */
    int count;
    const char *directory;      /* By default the caller's. */
    const char *host;           /* A node's name or "nK". By default, nodes with free CPUs. */
    const char *const *exports; /* NAME=VALUE texts, and NULL. A PATH here finds the program. */
};

/* Starts one job of these programs, ranked in order, and stores its id. Its ranks inherit from the
 * caller as they would from mpirun, and their appnum is their program's index. Returns when all of
 * them run. After a failure none does, and the caller's job is unharmed.
 *
 * The children belong to the caller's mpirun: it prints their output and waits for them, and a
 * failure of either job ends both. */
int lam_runtime_spawn(const struct lam_spawn_program *programs, int program_count, const char *port,
                      uint64_t *id, struct lam_error *error);

/* The `port` with which this job was spawned, or NULL if it was not. Needs no daemon. */
const char *lam_runtime_parent_port(void);

/* A name is seen by the user's jobs on all nodes of the universe, and by those of other universes
 * with the same session suffix on the publisher's node. It lasts until it is unpublished or its job
 * has ended on that node. Publishing fails if the name is taken. */
int lam_runtime_publish(const char *name, const char *port, struct lam_error *error);

/* Fails if the name is not published with this port. */
int lam_runtime_unpublish(const char *name, const char *port, struct lam_error *error);

/* Fails, without waiting, if the name is not published. */
int lam_runtime_lookup(const char *name, char port[LAM_PORT_BYTES], struct lam_error *error);
