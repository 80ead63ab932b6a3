/* The data of steps, and what it must turn into.
 *
 * All data is a sequence of elements of one base type. Each rank lays it out by a random datatype
 * of its own. A buffer keeps a twin with the bytes that it should hold, gaps and margins included,
 * and the two are compared after each round and when the step ends. */
#pragma once

#include "tests/random/plan.h"

/* ---- Elements (elements.c) */

enum family { UNSIGNED, SIGNED, FLOATING, PAIR };

struct base {
    const char *name;
    MPI_Datatype type;
    enum family family;
    int size, extent;
    uint64_t mask; /* The bits that new values have. Sums of these are exact in any order. */
};

/* COMPOSE is a user's operation that does not commute. */
enum op { SUM, MAX, MIN, BAND, BOR, BXOR, PROD, MAXLOC, MINLOC, REPLACE, COMPOSE };

const struct base *pick_base(uint64_t *dice, enum family last);
const struct base *base_uint32(void);
/* A predefined operation that suits the base. */
enum op pick_op(uint64_t *dice, const struct base *base);
MPI_Op handle_of(enum op op);
uint64_t combine(const struct base *base, enum op op, uint64_t left, uint64_t right);
void store(const struct base *base, char *at, uint64_t value);
/* Not for pairs. */
uint64_t load(const struct base *base, const char *at);

/* ---- Datatypes (layouts.c) */

/* A datatype, and a model of it that counts in extents of the base. No two elements overlap, and
 * all lie within the bounds. */
struct layout {
    const struct base *base;
    MPI_Datatype type;
    int length;
    long lower, extent;
    long *offsets; /* Of each element. */
    bool has_markers;
    struct layout *next;
};

enum shape { PLAIN, ASCENDING, ANY_SHAPE };

/* A committed type of so many elements, which is the base itself only if it is PLAIN. */
struct layout *pick_layout(struct step *s, uint64_t *dice, const struct base *base, int length,
                           enum shape shape);
/* One of which `length` elements are a whole number. */
struct layout *pick_divisor(struct step *s, uint64_t *dice, const struct base *base, int length,
                            enum shape shape);
/* Commits a type, and has the step free it. */
MPI_Datatype keep_type(struct step *s, MPI_Datatype type);
/* Frees the step's datatypes, which operations under way may still use. */
void free_types(struct step *s);

static inline long offset_of(const struct layout *layout, long element)
{
    return element / layout->length * layout->extent + layout->offsets[element % layout->length];
}

/* ---- Buffers (buffers.c) */

struct buffer {
    char *at; /* These three are the arguments of a call. */
    int count;
    MPI_Datatype type;
    const struct layout *layout;
    char *memory, *twin;
    size_t bytes;
    enum { FROM_MALLOC, FROM_MPI, FROM_STACK } source;
    struct buffer *next;
};
#define ARGUMENTS(buffer) (buffer)->at, (buffer)->count, (buffer)->type

/* Names a sequence of elements, which differs from step to step and from round to round: from its
 * element `skip` on, the one that member `from` has under `key`, combined with those of the next
 * `more` members. */
struct data {
    int key, from, more;
    enum op op;
    long skip;
};

uint64_t value_of(const struct step *s, const struct base *base, struct data data, long element);

/* A buffer of `count` times the layout, from malloc(), the stack or MPI_Alloc_mem(). */
struct buffer *buffer_of(struct step *s, const struct layout *layout, int count);
/* One for `length` elements, in a layout of this rank's choice. */
struct buffer *pick_buffer(struct step *s, const struct base *base, int length);
/* The same with data in it, or for which this data is due. */
struct buffer *buffer_holding(struct step *s, const struct base *base, int length,
                              struct data data);
struct buffer *buffer_receiving(struct step *s, const struct base *base, int length,
                                struct data data);

/* In this round and each later one, these elements hold the data at the start, have got it in the
 * end, or may be anything in the end. */
void holds(struct step *s, struct buffer *buffer, long first, long length, struct data data);
void receives(struct step *s, struct buffer *buffer, long first, long length, struct data data);
void receives_anything(struct step *s, struct buffer *buffer, long first, long length);
/* For this round alone. */
void receives_value(struct buffer *buffer, long element, uint64_t value);

void check_buffers(struct step *s);
/* Checks the buffers, and fills them with the next round's data. */
void next_round(struct step *s);
void free_buffers(struct step *s);
