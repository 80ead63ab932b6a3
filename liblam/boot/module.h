/* The boot kind of SSI module, and the settings that all its modules share. A module's query is
 * given the struct lam_boot_config. */
#pragma once

#include "liblam/boot/config.h"

/* What a local command is to run, and where. */
struct lam_boot_target {
    const struct lam_node *nodes;
    int count;        /* 1, unless the module has steps. Then 0 means any one of its hosts. */
    const char *user; /* May be empty. */
    int port;         /* Of the remote shell's server, or 0. */
    const char *program, *argument;
    bool stays; /* The program runs for as long as its daemon, and not just during the boot. */
};

struct lam_boot_ops {
    /* The words of the command, which connects its standard streams to those of each copy of the
     * program. The caller gives the list to lam_texts_destroy(). */
    const char **(*command)(const struct lam_boot_target *target, struct lam_error *error);
    const char *agent_setting;           /* Where users name another command, for messages. */
    const char *advice;                  /* What to try when the command fails. */
    bool only_from_origin;               /* The command works on the first node alone. */
    const struct lam_boot_ops *fallback; /* What reaches a host where it has failed, or NULL. */
    const char *busy_notice; /* Part of a refusal that may be over in a moment, or NULL. */

    /* A scheduler's command runs a step: on several hosts at once, and for as long as their daemons
     * live, so that the scheduler can end them. These two are NULL for a remote shell. */
    const char *death_notice;            /* A glob for its line about a copy that has died. */
    const char *const *harmful_settings; /* Starts of variables that it must not inherit. */
};

static inline bool lam_boot_has_steps(const struct lam_boot_ops *ops)
{
    return ops->death_notice != NULL;
}

/* The ssh module, and whether the user has told it how to reach a host. `config` may be NULL. */
extern const struct lam_boot_ops lam_boot_ssh;
bool lam_boot_ssh_is_customised(const struct lam_boot_config *config);

/* Its command line, where no setting gives one. */
const char *lam_boot_ssh_default_agent(void);

/* The module that reaches the hosts of `config`, or NULL. */
const struct lam_boot_ops *lam_boot_module(const struct lam_boot_config *config,
                                           struct lam_error *error);

/* Whether there is such a module, and it has steps. */
bool lam_boot_uses_steps(const struct lam_boot_config *config);

/* For a module: the words of the user's `line`, as the start of such a list. */
const char **lam_boot_split_agent(const char *line, struct lam_error *error);

/* For a remote shell: ends that list with the host, and the command for the host's own shell. */
void lam_boot_add_shell_operands(const char ***words, const struct lam_boot_target *target);

/* Valid after lam_ssi_load(). */
extern struct lam_boot_settings {
    const char *interfaces, *ports, *node_variables;
    long fanout, timeout_s, patience_s, grace_s;
} lam_boot_settings;
