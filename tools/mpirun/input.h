/* Forwards mpirun's standard input to the job, one piece for each time that our daemon asks. */
#pragma once

#include "liblam/universe/channel.h"

/* Call this before each run. A restarted program runs from its beginning, and so reads its input
 * again. */
void lam_input_rewind(void);

/* Whether we are a background job of our terminal, so that what is typed is for someone else. */
bool lam_input_in_background(void);

/* Reads once, and sends a LAM_INPUT. Returns false if there was nothing to read yet. */
bool lam_input_forward(struct lam_channel *channel);

/* Tells one file of input from another. For anything but a file, it is all 0. */
struct lam_input_print {
    uint64_t bytes, checksum;
};

struct lam_input_print lam_input_identify(void);

/* False unless both are of files. */
bool lam_input_differs(struct lam_input_print a, struct lam_input_print b);

/* How far an image has read. */
struct lam_input_place {
    char *path; /* Empty unless the input is a file. */
    uint64_t offset;
    struct lam_input_print print;
};

/* The place that is so far behind the start of this run's input. The caller frees its path. */
struct lam_input_place lam_input_locate(uint64_t read_bytes);

/* Has the next run's input go on from there. A pipe is taken to bring the same bytes again. */
int lam_input_resume(const struct lam_input_place *place, struct lam_error *error);
