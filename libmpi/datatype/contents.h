/* The arguments of the constructor that made a type, kept so that the program can decode it. */
#pragma once

#include "libmpi/datatype/type.h"
#include "libmpi/error/arguments.h"

/* The array of MPI_Type_get_contents in which an argument comes back. */
enum lam_argument_sort {
    LAM_AS_INTEGER,
    LAM_AS_ADDRESS,
    LAM_AS_LARGE_COUNT,
};

struct lam_argument {
    enum lam_argument_sort sort;
    int64_t length;
    struct lam_numbers numbers;
};

enum { LAM_MOST_ARGUMENTS = 8 };

struct lam_construction {
    int combiner;
    struct lam_type *old; /* NULL if there is none, and for a struct, whose blocks have them. */
    struct lam_argument arguments[LAM_MOST_ARGUMENTS];
};

/* An argument that is one variable. */
#define LAM_ARGUMENT(sort, variable) ((struct lam_argument){sort, 1, LAM_NUMBERS(&(variable))})

/* The sort of an argument that a large-count constructor widens. */
static inline enum lam_argument_sort lam_widened(enum lam_argument_sort sort, bool large)
{
    return large ? LAM_AS_LARGE_COUNT : sort;
}

/* Gives a new type a copy of its arguments, and makes its one hold the program's. */
void lam_contents_attach(struct lam_type *type, struct lam_construction construction);

/* The constructor that the program called. It accepts NULL. */
int lam_contents_combiner(const struct lam_contents *contents);

/* It accepts NULL. */
void lam_contents_destroy(struct lam_contents *contents);
