/* Datatypes. */
#ifndef LAM_TYPE_H
#define LAM_TYPE_H

#include "libmpi/core/object.h"
#include "rpi/data.h"

struct lam_type {
    struct lam_object object;
    int64_t size, true_lb;
    bool committed;
    bool dense;    /* Any number of items is one span of memory, in order, from true_lb on. */
    uint8_t basic; /* The one basic type that it is made of, or that of MPI_BYTE; never an ABI's. */
    struct lam_layout layout; /* Packs any part of any number of items. */
    int64_t lb, extent, true_extent;
    char name[MPI_MAX_OBJECT_NAME];
};

/* Makes the predefined types. */
void lam_type_prepare(void);

/* The predefined type that a `basic` byte names; MPI_BYTE's for an unknown one. */
struct lam_type *lam_type_of_basic(uint8_t basic);

/* The object of a handle that is known to be valid, such as MPI_BYTE. */
static inline struct lam_type *lam_type_of(MPI_Datatype handle)
{
    return (struct lam_type *)lam_objects.slots[LAM_INDEX(handle)];
}

void lam_type_destroy(struct lam_type *type);

static inline struct lam_type *lam_type_hold(struct lam_type *type)
{
    type->object.holds++;
    return type;
}

static inline void lam_type_release(struct lam_type *type)
{
    if (--type->object.holds == 0)
        lam_type_destroy(type);
}

#endif
