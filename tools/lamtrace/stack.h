/* Prints the stacks of a running process, which it stops for a moment. */
#pragma once

#include "liblam/util/python.h"

/* Prints each thread's stack, with equal ones folded, and then an empty line. */
void lam_stack_print_all(pid_t pid, struct lam_python python);

/* Prints the stack of one thread, from where the signal came whose handler it is in. */
void lam_stack_print_crash(pid_t thread, struct lam_python python);
