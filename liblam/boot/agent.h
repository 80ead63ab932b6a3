/* The local command, such as ssh or srun, through which a boot module reaches other hosts. */
#pragma once

#include "liblam/boot/module.h"

#include <sys/types.h>

struct lam_agent {
    pid_t pid;     /* 0 if none runs. */
    int input;     /* A socket; -1 if the caller gave the agent another. */
    int output;    /* Its standard output and error. */
    char *command; /* As a user would type it. */
};

/* `input` is its standard input, or -1 for a new socket. */
int lam_agent_start(struct lam_agent *agent, const struct lam_boot_ops *ops,
                    const struct lam_boot_target *target, int input, struct lam_error *error);

/* Runs another command of the module's scheduler to its end, and returns what it has
 * printed, for the caller to free. That is "" if it has failed. */
char *lam_agent_ask(const struct lam_boot_ops *ops, const char **words);

/* Closes its input, gives it `patience_ms` to end, and then kills it. Returns its exit status. */
int lam_agent_end(struct lam_agent *agent, int patience_ms);

/* Closes its input and output, and leaves it running. */
void lam_agent_leave(struct lam_agent *agent);
