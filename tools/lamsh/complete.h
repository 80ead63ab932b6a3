/* Completion of commands, nodes and jobs. */
#ifndef LAM_LAMSH_COMPLETE_H
#define LAM_LAMSH_COMPLETE_H

/* A rl_attempted_completion_function. */
char **lam_complete(const char *word, int start, int end);

#endif
