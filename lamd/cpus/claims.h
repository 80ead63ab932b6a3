/* A job claims each CPU that it binds a rank to, by naming an abstract socket after it. All users
 * and universes of the machine see the name, and the kernel frees it however the daemon ends. */
#pragma once

#include <sched.h>

/* Start from {0}. */
struct lam_claims {
    cpu_set_t held;
    int *sockets; /* By CPU. */
};

/* Claims those of `cpus` that no other job has, and removes the rest from the set. */
void lam_claims_take(struct lam_claims *claims, cpu_set_t *cpus);

/* Gives up all but these. */
void lam_claims_keep(struct lam_claims *claims, const cpu_set_t *kept);

void lam_claims_release(struct lam_claims *claims);
