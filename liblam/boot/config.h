/* The boot configuration: all that a daemon needs in order to start. It travels on standard input,
 * and to other hosts without the key, which follows as liblam/boot/handover.h describes. */
#pragma once

#include "liblam/universe/universe.h"
#include "liblam/util/exchange.h"

enum lam_boot_action {
    LAM_BOOT_START, /* Start a daemon, then those of the nodes below it. */
    LAM_BOOT_CHECK, /* See that a daemon could start. */
    LAM_BOOT_WIPE,  /* End the session's daemon, and remove what it left. */
};

/* How to reach a node. Empty texts mean the defaults. */
struct lam_login {
    const char *user, *prefix;
    int port;
};

/* What the daemons know of the batch job in which they were booted. */
struct lam_batch_job {
    bool exists;
    const char *node_variables; /* boot_node_variables */
    const char **attach;        /* Given a pid too, this makes that session part of the job. */
};

struct lam_boot_config {
    int action; /* enum lam_boot_action */
    unsigned char key[LAM_KEY_BYTES];
    struct lam_universe universe;
    struct lam_login *logins;  /* By slot. */
    struct lam_contact parent; /* Empty at the origin. The likeliest address is first. */
    const char *interfaces;
    struct lam_ports ports;
    struct lam_batch_job batch_job;
    const char **environment; /* The session's name and the boot settings, as NAME=VALUE. */
};

void lam_boot_config_code(struct lam_wire *wire, struct lam_boot_config *config);

/* Reads a greeting and a configuration from a pipe or a socket. `config` points into `message`. */
int lam_boot_config_read(int descriptor, struct lam_wire *message, struct lam_boot_config *config,
                         struct lam_error *error);

/* Reads exactly so much of a configuration, or of the key that follows it. */
int lam_boot_config_read_bytes(int descriptor, void *bytes, size_t length, struct lam_error *error);

/* Has the node `id` listen for children, and makes it the parent in `config`. */
int lam_boot_config_locate_parent(struct lam_boot_config *config, struct lam_channel *channel,
                                  int id, struct lam_error *error);

/* The bytes that lam_boot_config_read() expects, with zeros for the key. */
struct lam_wire lam_boot_config_frame(const struct lam_boot_config *config);
