/* The commands of the console. Most run the Lamina command that does the same. */
#pragma once

#include <stdbool.h>

enum lam_operand { LAM_TAKES_NOTHING, LAM_TAKES_JOB = 1, LAM_TAKES_NODE = 2, LAM_TAKES_FILE = 4 };

struct lam_console_command {
    const char *name, *operands, *help;
    int takes; /* enum lam_operand: what is completed. */
    /* The program that does the work, and a flag for it. */
    const char *program, *flag;
    int (*run)(const struct lam_console_command *command, char **operands);
};

/* It ends with {0}. */
extern const struct lam_console_command lam_console_commands[];

extern struct lam_console {
    bool interactive;
    bool done;
} lam_console;

/* NULL if there is none. */
const struct lam_console_command *lam_console_find(const char *name);

/* Runs a line, and returns an exit status. */
int lam_console_run(const char *line);
