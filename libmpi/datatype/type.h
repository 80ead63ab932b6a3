/* Datatypes.
 *
 * Whichever constructor made it, a derived type is a list of blocks that is repeated at a stride. A
 * vector is one block repeated, and a struct is many blocks taken once. That tree knows the basic
 * types, and serves whatever needs them. Data is moved by the type's program (program.h). */
#pragma once

#include "libmpi/attr/attr.h"
#include "libmpi/core/object.h"
#include "rpi/transport/data.h"

struct lam_type_program;
struct lam_contents;

/* The standard's groups of predefined types, which decide the operations that a type allows. */
enum lam_type_class {
    LAM_CLASS_OTHER,
    LAM_CLASS_SIGNED,
    LAM_CLASS_UNSIGNED,
    LAM_CLASS_LOGICAL,
    LAM_CLASS_BYTE,
    LAM_CLASS_REAL,
    LAM_CLASS_COMPLEX,
    LAM_CLASS_PAIR,
};

/* How a predefined type is held in memory; for a complex type, each half; for a pair, its value. */
enum lam_form {
    LAM_FORM_INT8,
    LAM_FORM_INT16,
    LAM_FORM_INT32,
    LAM_FORM_INT64,
    LAM_FORM_INT128,
    LAM_FORM_HALF,
    LAM_FORM_FLOAT,
    LAM_FORM_DOUBLE,
    LAM_FORM_LONG_DOUBLE,
    LAM_FORM_QUAD,
};

/* `length` items of a type, one extent apart. */
struct lam_block {
    int64_t displacement, length;
    struct lam_type *type;
};

struct lam_shape {
    int64_t repeats, stride;
    int64_t block_count;
    struct lam_block *blocks; /* NULL for a basic type. Each holds its type. */
    int combiner;             /* The constructor, on which some ABIs' bounds depend. */
};

/* The least and the greatest of some displacements, if there are any. */
struct lam_range {
    int64_t low, high;
    bool exists;
};

struct lam_type {
    struct lam_object object;
    int64_t size, true_lb;
    bool committed;
    bool dense;    /* Any number of items is one span of memory, in order, from true_lb on. */
    bool one_span; /* One item is. */
    uint8_t basic; /* The one basic type that it is made of, or that of MPI_BYTE; never an ABI's. */
    uint8_t class, form; /* Of a predefined type: an enum lam_type_class and an enum lam_form. */
    uint8_t alignment;
    bool permanent;           /* The program may not free it. */
    struct lam_layout layout; /* Packs any part of any number of items. */
    int64_t lb, extent, true_extent;
    /* The one predefined type, perhaps a pair, that all its data has. Otherwise NULL. */
    struct lam_type *uniform;
    int64_t elements;      /* The number of basic types in one item. */
    int64_t external_size; /* In external32. */
    struct lam_range lb_markers, ub_markers;
    struct lam_shape shape;
    int depth;                        /* Of the tree below it. */
    int handles;                      /* How many of the holds are the program's. */
    struct lam_contents *contents;    /* What MPI_Type_get_contents gives; NULL for a named type. */
    struct lam_type_program *program; /* Read it through lam_type_program(). */
    size_t memo;                      /* For the compiler; zero outside it. */
    /* In some views of a plain array: a view of MPI_BYTE for the same memory, which it holds. */
    struct lam_type *view_of_bytes;
    struct lam_attribute_list attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

extern const struct lam_object_ops lam_type_object_ops;

/* Makes the predefined types. */
void lam_type_prepare(void);

/* The predefined type that a `basic` byte names; MPI_BYTE's for an unknown one. */
struct lam_type *lam_type_of_basic(uint8_t basic);

/* A predefined type, such as LAM_ID_BYTE. */
static inline struct lam_type *lam_type_of(enum lam_id id)
{
    return lam_object_at(id);
}

/* Makes an uncommitted type, with one hold. It takes over shape.blocks, which came from malloc(),
 * even if it fails because a size or a bound does not fit in 64 bits. */
int lam_type_create(struct lam_shape shape, struct lam_type **result);

/* The same for a shape of one block. */
int lam_type_create_regular(int64_t repeats, int64_t stride, struct lam_block block, int combiner,
                            struct lam_type **type);

/* Replaces the bounds of a type that has just been made. If that fails, the type is released. */
int lam_type_resize(struct lam_type *type, int64_t lb, int64_t extent);

/* The error for a constructor whose arithmetic overflows. */
int lam_type_too_large(void) __attribute__((cold));

/* For messages: the type's name, or words that stand in for it. */
const char *lam_type_label(const struct lam_type *type);

/* Where the data of `count` items lies: from `low` up to, but without, `high`. */
static inline struct lam_range lam_type_reach(const struct lam_type *type, int64_t count)
{
    if (count == 0 || type->size == 0)
        return (struct lam_range){0};
    int64_t last = (count - 1) * type->extent;
    return (struct lam_range){type->true_lb + LAM_MIN(last, 0),
                              type->true_lb + type->true_extent + LAM_MAX(last, 0), true};
}

/* A *view* is a duplicate of a datatype that stands for it in one operation on GPU memory
 * (libmpi/gpu/calls/views.h). It is never dense, so its data moves by its layout. */
static inline bool lam_type_is_view(const struct lam_type *type)
{
    return type->layout.device;
}

/* The datatype that the program gave. */
static inline struct lam_type *lam_type_original(const struct lam_type *type)
{
    return lam_type_is_view(type) ? type->shape.blocks->type : (struct lam_type *)type;
}

/* These need the lock of any engine. A permanent type is not counted, so no thread writes to it. */
static inline struct lam_type *lam_type_hold(struct lam_type *type)
{
    if (LAM_UNLIKELY(!type->permanent))
        lam_object_hold_shared(&type->object);
    return type;
}

/* Takes a hold for a new handle of the program's, unless the type is one that it never frees. */
static inline struct lam_type *lam_type_hand_out(struct lam_type *type)
{
    if (!type->permanent)
        lam_type_hold(type)->handles++;
    return type;
}

LAM_ALWAYS_INLINE void lam_type_release(struct lam_type *type)
{
    if (LAM_UNLIKELY(!type->permanent))
        lam_object_release_shared(&type->object);
}

/* Displaces a buffer's base, which C's own sum may not do: the base can be MPI_BOTTOM, NULL where a
 * buffer is ignored, or so far before its data that the sum wraps round. */
static inline void *lam_address_plus(const void *base, int64_t bytes)
{
    return (void *)((uintptr_t)base + (uintptr_t)bytes);
}
