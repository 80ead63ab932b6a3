/* Reaching the processes of other jobs. A process is reachable only after it has called
 * lam_rpi_own_address(). Whoever then adds its address can send to it, and it can answer. */
#pragma once

#include "rpi/engine/process.h"
#include "rpi/transport/transport.h"

int lam_rpi_own_address(struct lam_engine *engine, struct lam_rpi_address *address,
                        struct lam_error *error);

/* Returns the process's number. It is harmless to repeat, and for a process of this job. The caller
 * must have called lam_rpi_own_address(). */
int lam_process_add(struct lam_engine *engine, const struct lam_rpi_address *address);

/* Closes the connection to a process of another job, once what was sent has left. It does not wait,
 * and is safe at any time: the next message in either direction connects again, in order, provided
 * that its sender was given the other's address. */
void lam_process_disconnect(struct lam_engine *engine, int process);

/* Whether there is a connection to a process of another job. */
bool lam_process_is_connected(const struct lam_engine *engine, int process);
