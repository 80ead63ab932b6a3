/* Checking the arguments of collectives. */
#ifndef LAM_COLL_ARGUMENTS_H
#define LAM_COLL_ARGUMENTS_H

#include "libmpi/coll/collective.h"

/* One side of a collective as the program gave it, with the names of the arguments. */
struct lam_given {
    const void *base;
    int64_t count;
    MPI_Datatype type;
    const char *base_name, *count_name, *type_name;
    const struct lam_given_arrays *arrays; /* NULL for one buffer or equal blocks. */
};

struct lam_given_arrays {
    struct lam_block_shape shape;
    const char *displacements_name;
    bool has_types;
};

struct lam_given_operands {
    const void *data;
    void *result;
    int64_t count;
    MPI_Datatype type;
    const char *count_name;
};

#define LAM_GIVEN(base, count, type) \
    (&(struct lam_given){base, count, type, #base, #count, #type, NULL})
#define LAM_GIVEN_ARRAYS(counts, displacements, types, has_types) \
    (&(struct lam_given_arrays){                                  \
        {LAM_NUMBERS(counts), LAM_NUMBERS(displacements), types}, #displacements, has_types})
#define LAM_GIVEN_VARIED(base, counts, displacements, type)    \
    (&(struct lam_given){base, 0, type, #base, #counts, #type, \
                         LAM_GIVEN_ARRAYS(counts, displacements, NULL, false)})
#define LAM_GIVEN_MIXED(base, counts, displacements, types)         \
    (&(struct lam_given){base, 0, MPI_BYTE, #base, #counts, #types, \
                         LAM_GIVEN_ARRAYS(counts, displacements, types, true)})

/* What a side means to this rank. */
enum lam_use { LAM_IGNORED, LAM_NEEDED, LAM_NEEDED_OR_IN_PLACE };

/* Checks a side that has `peers` blocks. An ignored one becomes an empty buffer. */
int lam_arg_blocks(const struct lam_given *given, enum lam_use use, int peers,
                   struct lam_blocks *blocks);

/* Refuses a buffer that is given as both data and room, where MPI_IN_PLACE is meant. */
int lam_arg_apart(struct lam_buffer data, struct lam_buffer room);

int lam_arg_root(int root, const struct lam_comm *comm);
int lam_arg_coll_info(MPI_Info info);

#endif
