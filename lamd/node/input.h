/* mpirun's standard input, on its way to the ranks of this node that read it. It comes one piece at
 * a time, and the next is asked for when each of them has had room for the last. */
#pragma once

#include "liblam/protocol/wire.h"

struct lam_node_job;
struct lam_rank;

/* Starts from {0}, which is closed. */
struct lam_input {
    struct lam_node_job *node_job;
    struct lam_input_pipe *pipes;
    int count;
    int open, busy; /* Of the pipes. A busy one has not taken all of the piece. */
    struct lam_wire piece;
};

/* Returns the rank's end of a new pipe, or -1 with errno set. */
int lam_input_open(struct lam_rank *rank);

/* Has the input written to this descriptor instead, which it then owns. */
void lam_input_attach(struct lam_rank *rank, int descriptor);

/* How many bytes a rank whose threads are stopped has read from its pipe. */
uint64_t lam_input_count_read(const struct lam_rank *rank);

/* Takes a LAM_TO_NODE_INPUT. */
void lam_input_take(struct lam_input *input, struct lam_wire *message);

void lam_input_close(struct lam_input *input);
