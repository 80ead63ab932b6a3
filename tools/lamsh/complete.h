/* Completion of commands, nodes and jobs. */
#pragma once

/* A rl_attempted_completion_function. */
char **lam_complete(const char *word, int start, int end);
