/* Passes short blocks on through other ranks, where only the two ends know a block's length.
 *
 * The ranks stand in a circle. A block that has to go a distance d makes one hop for each bit of d,
 * so a rank talks only with those that are a power of two away. It holds at most one block for each
 * distance, in the slot of that number. A hop is one message, with a parcel for each full slot:
 *
 *     slot, length, bytes | slot, length, bytes | ... | 0, 0
 *
 * A long block goes straight to its place afterwards, and its parcel only announces it. The sender
 * alone decides which is which, so a receiver may have more room than it needs. */
#pragma once

#include "libmpi/coll/steps.h"

/* The longest block that is passed on. */
enum { LAM_RELAY_BYTES = 512 };

/* The circle of an intercommunicator holds one group after the other. Both see the same distances,
 * whichever they count first. In a call with a root, the root stands alone for its group. */
struct lam_circle {
    const struct lam_comm *comm;
    int root; /* As the call gives it, or MPI_UNDEFINED. */
    int size;
    int direction; /* In which blocks travel: 1 is towards higher ranks, and -1 towards lower. */
};

struct lam_circle_member {
    const struct lam_comm *comm;
    int rank; /* In comm->remote. */
};

/* Who stands at a distance from this rank, in the direction of travel. It may be negative. */
struct lam_circle_member lam_circle_member_at(struct lam_circle circle, int distance);

/* It lives in scratch memory. */
struct lam_relay;

/* It has `count` slots, from number `first` on. Returns NULL if the steps have stopped. */
struct lam_relay *lam_relay_create(struct lam_steps *steps, struct lam_circle circle, int first,
                                   int count);

/* The rest are steps, in the order of their use. */

void lam_relay_load(struct lam_steps *steps, struct lam_relay *relay, int slot,
                    struct lam_buffer data);

/* Sends the slots whose numbers have `bit` set to the rank that is so far ahead. */
void lam_relay_pass_on(struct lam_steps *steps, struct lam_relay *relay, int bit);

/* Receives what the rank that is `bit` behind passes on, and waits. */
void lam_relay_take_in(struct lam_steps *steps, struct lam_relay *relay, int bit);

void lam_relay_end_hops(struct lam_steps *steps, struct lam_relay *relay);

/* Sends the block that was loaded into a slot, if it is a long one. */
void lam_relay_send_long(struct lam_steps *steps, const struct lam_relay *relay, int slot,
                         struct lam_buffer data);

/* Fills `room` from a slot, or receives the long block that the slot announces. */
void lam_relay_unload(struct lam_steps *steps, struct lam_relay *relay, int slot,
                      struct lam_buffer room);
