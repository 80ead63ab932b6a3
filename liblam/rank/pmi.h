/* The process management interfaces through which other launchers serve their ranks. Each offers a
 * key-value store, in which a value can be read once a fence has followed its put. */
#pragma once

#include "liblam/util/error.h"

#include <stddef.h>

struct lam_pmi_job {
    char name[256];
    int rank, size, appnum;
    int *nodes;     /* A small number for each rank's node. The caller frees it. */
    int descriptor; /* Readable when `passed` may have news. */
};

struct lam_pmi {
    const char *name;
    const char *variable; /* In the environment of each rank that is served this way. */
    int (*open)(struct lam_pmi_job *job, struct lam_error *error);
    int (*put)(const char *key, const void *value, size_t bytes, struct lam_error *error);
    /* Returns the value's whole length, even if only a part fits. */
    long (*get)(int rank, const char *key, void *value, size_t room, struct lam_error *error);
    /* Enters the fence, and returns at once. */
    int (*fence)(struct lam_error *error);
    /* Returns 1 once for each fence that has ended, and otherwise 0. Fails if the launcher has. */
    int (*passed)(struct lam_error *error);
    /* Any thread may call this, during another's call. */
    void (*abort)(int status, const char *reason);
    void (*close)(void);
};

extern const struct lam_pmi lam_pmi_1, lam_pmi_x;

/* Finds the interface that this process was started with, or NULL if it is a singleton. Fails if a
 * launcher that offers neither started several copies. */
int lam_pmi_detect(const struct lam_pmi **found, struct lam_error *error);

/* Keeps the programs that this rank starts from taking its place. */
void lam_pmi_hide(void);

/* Fills in each rank's node from PMI's "(vector,(NODE,NODES,RANKS),...)". Each block gives RANKS
 * ranks to each of NODES nodes from NODE on, and the blocks repeat until all ranks are placed. */
int lam_pmi_parse_mapping(const char *text, int size, int *nodes, struct lam_error *error);
