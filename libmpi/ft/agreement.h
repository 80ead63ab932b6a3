/* Agreements among a communicator's survivors, which the job's leader decides. */
#pragma once

#include "liblam/rank/survival.h"

/* Ends the agreement that a decision or a refusal is about. */
void lam_agreement_conclude(const struct lam_notice *notice);

/* Whether this rank has voted in an agreement that no blocking call waits for. */
bool lam_agreement_in_background(void);
