/* Runs a program for the daemon itself, and collects what it prints without waiting for it. */
#pragma once

#include "liblam/util/error.h"

struct lam_capture_request {
    const char **words; /* The first is the program's path. */
    char **environment;
    const char *directory;
    int limit_s; /* The program is killed after so long. 0 is never. */
    /* Gets all of the output, which is empty if the program could not run. */
    void (*done)(void *context, const char *output);
    void *context;
};

/* The capture lasts until `done` has returned, or it is cancelled. NULL on failure. */
struct lam_capture *lam_capture_start(struct lam_capture_request request, struct lam_error *error);

/* Kills the program, and never calls `done`. */
void lam_capture_cancel(struct lam_capture *capture);
