/* A directory of checkpoints. One mpirun has it at a time.
 *
 *     DIR/partial-7/        an attempt, which becomes a checkpoint by being renamed
 *     DIR/checkpoint-12/    manifest, rank-0, rank-1, ...
 *     DIR/files/            with images: a copy of each file that they map
 *     DIR/undo/             with images: see job_files.h
 *     DIR/commands-0123/    with images: see kept_commands.h
 */
#pragma once

#include "liblam/protocol/checkpoint_file.h"
#include "tools/mpirun/input.h"

/* What a checkpoint says of its job. */
struct lam_manifest {
    char *directory;  /* mpirun's current one. */
    char **arguments; /* mpirun's, from its name on, and NULL. */
    int program_count, size;
    int *counts;                   /* The ranks of each program. */
    struct lam_stored_seal *seals; /* Of each rank's file. */

    bool has_images; /* And not regions. Only then does it have the rest. */
    char *commands;  /* The folder of those that took it. */
    struct lam_input_place input;
};

struct lam_checkpoint_store {
    char *path; /* Absolute. */
    int descriptor;
    long highest; /* Checkpoints count from 1. */
    long good;    /* The latest that is not known to be bad, or 0. */
};

/* Locks the directory, and removes what attempts have left there. */
int lam_checkpoint_store_open(struct lam_checkpoint_store *store, const char *path,
                              struct lam_error *error);

/* The path of checkpoint number `good`, for the caller to free(). */
char *lam_checkpoint_store_path(const struct lam_checkpoint_store *store);

/* Gives up that checkpoint for the one before, if there is one. */
void lam_checkpoint_store_step_back(struct lam_checkpoint_store *store);

/* Reads its manifest, and checks that the ranks' files are those that it lists. */
int lam_checkpoint_store_read(const struct lam_checkpoint_store *store,
                              struct lam_manifest *manifest, struct lam_error *error);

/* Removes the copies of files that no checkpoint needs. A commit does so by itself. */
void lam_checkpoint_store_prune(const struct lam_checkpoint_store *store, int ranks);

void lam_manifest_destroy(struct lam_manifest *manifest);

/* Makes the next checkpoint of an attempt's directory, and removes all others but the last good
 * one and those that hold something of the user's. */
int lam_checkpoint_store_commit(struct lam_checkpoint_store *store, const char *attempt,
                                const struct lam_manifest *manifest, struct lam_error *error);
