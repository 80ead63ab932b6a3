/* Refuses a restart that would give a message to another receive than the unbroken run does.
 *
 * A restart's prologue, from _restore to its first safe point, is rightly empty if the program's
 * safe point stands at the top of its loop, and rightly a whole step if that stands at the bottom.
 * So it takes evidence to call a message one of the set-up. There are two sorts:
 *
 *   - The last run came to its site in its prologue, and in none of its steps (usage.h).
 *   - Sender and receiver both reach the first safe point with their regions as they were restored,
 *     so no step has been taken. That holds for any build and any format.
 *
 * A set-up receive must not take a logged message, and a set-up message must be received within the
 * prologue. Communicators that have changed places show in the sites that receive on them. */
#pragma once

#include "libmpi/cr/usage.h"

/* Whether a restart is refused for what its messages show: the parameter cr_verify. */
extern long lam_cr_verify;

/* Comes after each _restore of a restart. */
void lam_audit_begin(void);

/* A late message of the log has become an unmatched one. */
void lam_audit_add_logged(const struct lam_comm *comm);

/* Comes at each safe point, for as long as it returns true. */
bool lam_audit_pass(void);

bool lam_audit_is_in_prologue(void);

/* Whether it needs to observe the program's sends and receives. */
bool lam_audit_is_on(void);

/* The logged message that a receive with this envelope would take, or NULL. */
const struct lam_envelope *lam_audit_find_logged(const struct lam_envelope *wanted);

/* A receive is about to take a logged message. */
void lam_audit_delivery(const struct lam_sample *receive, const struct lam_envelope *message);

/* The site of this receive has received on another communicator earlier in the step. */
void lam_audit_order(uint64_t earlier_comm_hash, const struct lam_sample *receive);

void lam_audit_send(const struct lam_sample *send, int process);

/* One of the program's receives has taken a message that is not from the log. */
void lam_audit_count_new(int process);

/* The messages that one rank's prologue has sent to another's. */
struct lam_setup_count {
    uint32_t certain; /* Their sites are those of the set-up. */
    uint32_t likely;  /* They are the set-up's if the receiver has taken no step either. */
};

void lam_audit_take_count(int process, struct lam_setup_count count);
