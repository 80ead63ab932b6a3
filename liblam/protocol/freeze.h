/* How mpirun freezes a whole job, so that each rank can save an image of its process.
 *
 * A rank whose threads are stopped may take no lock, and so cannot allocate or read a message.
 * Orders and reports therefore pass through its entry in the job page, where its daemon puts the
 * one and copies the other. mpirun gives an order only when all ranks have carried out the last.
 *
 *     order     the rank's helper thread
 *     BEGIN     takes the library's lock, which keeps the program out of MPI, and goes on polling
 *     DRAIN     counts its frames. When two counts of the job agree, none is on its way.
 *     HALT      stops polling
 *     STOP      closes the transports, and stops the other threads
 *     SAVE      writes its image                  ◀── a restored rank comes back here
 *     CONTINUE  lets the threads run, and opens the transports
 *     RELEASE   gives up the lock
 *
 * After a refusal mpirun skips to CONTINUE, and the job goes on. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"

#include <stdatomic.h>

enum lam_freeze_command {
    LAM_FREEZE_NONE,
    LAM_FREEZE_BEGIN,
    LAM_FREEZE_DRAIN,
    LAM_FREEZE_HALT,
    LAM_FREEZE_STOP,
    LAM_FREEZE_SAVE,
    LAM_FREEZE_CONTINUE,
    LAM_FREEZE_RELEASE,
    LAM_FREEZE_COMMANDS
};

/* An order is a command and a serial number in one word, on which a rank can sleep. */
static inline uint32_t lam_freeze_order(uint32_t serial, enum lam_freeze_command command)
{
    return serial * LAM_FREEZE_COMMANDS + command;
}

static inline enum lam_freeze_command lam_freeze_command_of(uint32_t order)
{
    return (enum lam_freeze_command)(order % LAM_FREEZE_COMMANDS);
}

/* Why a rank is not to be saved now. Among several ranks' objections the highest counts. */
enum lam_freeze_objection {
    LAM_FREEZE_WILLING,
    LAM_FREEZE_BUSY, /* It is in a short step that cannot be cut. */
    LAM_FREEZE_REFUSED,
    LAM_FREEZE_DAMAGED,         /* A restored rank cannot read the rest of the checkpoint. */
    LAM_FREEZE_FINISHED,        /* It is closing MPI. */
    LAM_FREEZE_HAS_SAFE_POINTS, /* The program says itself what is to be saved, and when. */
};

struct lam_freeze_report {
    int32_t objection; /* enum lam_freeze_objection */
    int32_t moving;    /* A frame has yet to leave, or has come in part. */
    uint32_t sent, arrived;
    uint64_t written_bytes, image_bytes; /* These two change during a SAVE. */
    struct lam_stored_seal seal;
    char reason[512]; /* For the objection. It follows "rank N". */
};

struct lam_freeze {
    /* The daemon writes these. */
    _Atomic uint32_t order;
    uint64_t attempt;     /* For LAM_CR_ATTEMPT_PATH. */
    uint64_t input_bytes; /* What the rank had read of mpirun's standard input at the SAVE. */

    _Atomic uint32_t done; /* The latest order that the report answers. */
    struct lam_freeze_report report;
};

/* Whether the rank's helper thread is occupied with a freeze, and so answers no query. */
static inline bool lam_freeze_is_on(const struct lam_freeze *freeze)
{
    return freeze->order && lam_freeze_command_of(freeze->done) != LAM_FREEZE_RELEASE;
}

/* The descriptor of the job page, in the environment of a rank that is being restored. */
#define LAM_ENV_JOB_PAGE "LAM_JOB_PAGE"
