/* This rank's part in one attempt at a checkpoint. */
#pragma once

#include "liblam/protocol/checkpoint.h"
#include "liblam/util/error.h"

extern struct lam_attempt {
    uint64_t number, cut;
    enum lam_cr_stage stage;
    struct lam_error refusal;
} lam_attempt;

/* The stages are declared in the order in which an attempt passes through them. */
static inline bool lam_attempt_is_between(enum lam_cr_stage first, enum lam_cr_stage last)
{
    return lam_attempt.stage >= first && lam_attempt.stage <= last;
}

/* Gives up the attempt, unless there is none. The text follows "rank N". */
void lam_attempt_refuse(const char *format, ...) LAM_PRINTF(1, 2);
