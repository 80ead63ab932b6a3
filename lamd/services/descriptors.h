/* The descriptors that mpirun passes for the ranks on its node. The daemon's copies last until the
 * run ends or mpirun leaves, so they never hold a pipe or a lock for longer than mpirun's own. */
#pragma once

#include "liblam/protocol/wire.h"

struct lam_client;

/* Start from {0}. Both numbers rise along the array. */
struct lam_descriptors {
    struct lam_passed_descriptor {
        int number; /* In mpirun, and in the ranks. */
        int copy;   /* In the daemon. */
    } * items;
    int count;
};

/* Takes LAM_PASS_DESCRIPTOR. */
void lam_descriptors_take(struct lam_client *client, struct lam_wire *request);

/* In a rank's new process, gives each descriptor its number. Fails with errno set. */
int lam_descriptors_install(const struct lam_descriptors *descriptors);

void lam_descriptors_clear(struct lam_descriptors *descriptors);
