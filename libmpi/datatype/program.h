/* A datatype compiled for moving data.
 *
 * A program is an array of steps. A step repeats its body at a stride. The body is a span of bytes,
 * a list of other steps, or a table of equal pieces. Two planes of three doubles, and then an int:
 *
 *     steps[0]  endless, one extent apart, 52 bytes each: steps 2 and 3
 *     steps[1]  3 times, 16 apart, 8 bytes each
 *     steps[2]  2 times, 100 apart, 24 bytes each: step 1
 *     steps[3]  at 200, once, 4 bytes
 *
 * The bytes that it visits, in order, are the *stream*. A place in the stream is found by one
 * division and one binary search for each level. Lists are shared, so a program grows with the
 * description of its type, not with the number of pieces. It holds no pointer: a copy of its
 * lam_program_bytes() works in any process of the job. */
#pragma once

#include "libmpi/datatype/type.h"

struct lam_type_step {
    int64_t offset; /* In memory, from the place of the body that holds this step. */
    int64_t start;  /* In the stream, from the start of that body. */
    int64_t count, stride;
    int64_t bytes;            /* In the stream, for one repetition. Zero only for an empty type. */
    uint32_t first, children; /* The body's steps. A span has neither, a table only `first`. */
};

/* Many small pieces at irregular places. A table takes the room of some steps in the array. */
struct __attribute__((may_alias)) lam_table {
    int64_t piece_bytes;
    int64_t offsets[];
};

struct lam_type_program {
    uint64_t length;
    struct lam_type_step steps[];
};

static inline size_t lam_program_bytes(const struct lam_type_program *program)
{
    return sizeof *program + program->length * sizeof *program->steps;
}

static inline bool lam_step_has_span(const struct lam_type_step *step)
{
    return step->first == 0;
}

/* Whether the whole stream is one span of memory. */
static inline bool lam_program_is_dense(const struct lam_type_program *program)
{
    return lam_step_has_span(program->steps) && program->steps->stride == program->steps->bytes;
}

/* The table that is the step's body, or NULL. */
static inline const struct lam_table *lam_step_table(const struct lam_type_program *program,
                                                     const struct lam_type_step *step)
{
    return step->first > 0 && step->children == 0 ? (const void *)&program->steps[step->first]
                                                  : NULL;
}

/* The type's program, which it owns. The first call compiles it. */
const struct lam_type_program *lam_type_program(const struct lam_type *type);

/* The step in the body of `parent` that holds this byte of the body's stream. */
const struct lam_type_step *lam_program_find(const struct lam_type_program *program,
                                             const struct lam_type_step *parent, int64_t position);

/* These move the bytes [position, position + bytes) of the stream of the items at `base`. */
void lam_program_pack(const struct lam_type_program *program, const void *base, int64_t position,
                      void *to, int64_t bytes);
void lam_program_unpack(const struct lam_type_program *program, void *base, int64_t position,
                        const void *from, int64_t bytes);

/* The `layout` member of every type. */
extern const struct lam_layout lam_type_layout;
