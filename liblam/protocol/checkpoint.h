/* What mpirun and the ranks say to each other about checkpoints. It needs lamd: under another
 * launcher, and in a singleton, no safe point is ever due.
 *
 * mpirun asks every rank's helper thread, as mpitask does, and repeats a directive until all ranks
 * have come to the stage that it leads to. So no rank ever waits for another.
 *
 *     command  stage      the rank
 *     WATCH    WATCHING   says how many safe points it has passed, and looks out for markers
 *     CUT      DUE        will cut at a safe point that no rank had reached; or it has MISSED that
 *              CUT        sends its markers, and writes its regions
 *              SAVED      has written them
 *              FLUSHED    has heard that its markers have arrived, and so all that it sent before
 *     SEAL     ENDED      stops noting what wildcards match, and completes its log
 *              SEALED     has written the log, and synced its file
 *     REST     RESTING    forgets the attempt
 */
#pragma once

#include "liblam/protocol/checkpoint_file.h"
#include "liblam/protocol/record.h"

enum lam_cr_command { LAM_CR_WATCH, LAM_CR_CUT_AT, LAM_CR_SEAL, LAM_CR_REST };

/* A rank passes the stages up to SEALED in this order, so they may be compared. The last three end
 * an attempt. */
enum lam_cr_stage {
    LAM_CR_RESTING, /* Also while it has yet to finish a restart. */
    LAM_CR_WATCHING,
    LAM_CR_DUE,
    LAM_CR_CUT,
    LAM_CR_SAVED,
    LAM_CR_FLUSHED,
    LAM_CR_ENDED,
    LAM_CR_SEALED,
    LAM_CR_MISSED,
    LAM_CR_FINISHED, /* It has come to MPI_Finalize before the cut. */
    LAM_CR_REFUSED,
};

struct lam_cr_directive {
    int64_t command;  /* enum lam_cr_command */
    uint64_t attempt; /* Counts from 1. */
    uint64_t cut;     /* Counts safe points from 1. */
};

/* What a rank had done with a communicator by its cut. All members must agree. */
struct lam_cr_tally {
    uint64_t context, members, collectives, children;
    char label[LAM_RECORD_NAME];
};

/* The answer to a directive. Tallies follow it once the rank has SEALED, and a text if it has
 * REFUSED.
 */
struct lam_cr_report {
    int64_t stage; /* enum lam_cr_stage */
    uint64_t safe_points;
    struct lam_stored_seal seal;
};

/* Paths in the directory of checkpoints: that of an attempt, and a rank's file in a checkpoint. */
#define LAM_CR_ATTEMPT_PATH "%s/partial-%ju"
#define LAM_CR_RANK_PATH "%s/rank-%d"

/* With images: a rank's shared windows in a checkpoint, and the folder of the mapped files. */
#define LAM_CR_WINDOWS_PATH "%s/windows-%d"
#define LAM_CR_COPIES "files"

/* What mpirun tells the ranks through their environment: the directory of checkpoints, and the
 * checkpoint to restore. */
#define LAM_ENV_CHECKPOINTS "LAM_JOB_CHECKPOINTS"
#define LAM_ENV_RESTART "LAM_JOB_RESTART"
