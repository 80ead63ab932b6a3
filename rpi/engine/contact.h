/* Reaching the processes of other jobs. A process is reachable only after it has called
 * lam_contact_mine(). Whoever then introduces its contact can send to it, and it can answer. */
#pragma once

#include "rpi/engine/process.h"
#include "rpi/rpi.h"

int lam_contact_mine(struct lam_contact *contact, struct lam_error *error);

/* Returns the process's number. It is harmless to repeat, and for a process of this job. The caller
 * must have called lam_contact_mine(). */
int lam_contact_introduce(const struct lam_contact *contact);

/* Closes the connection to a process of another job, once what was sent has left. It does not wait,
 * and is safe at any time: the next message in either direction connects again, in order, provided
 * that its sender was given the other's contact. */
void lam_contact_drop(int process);

/* Whether there is a connection to a process of another job. */
bool lam_contact_is_open(int process);
