/* The daemon's notices of deaths, revocations and agreements. */
#pragma once

#include "liblam/rank/survival.h"

/* The helper thread calls this with each, and does not hold the lock. */
void lam_ft_take_notice(const struct lam_notice *notice);
