/* What every MPI object starts with, and the table that leads from a handle to its object.
 *
 * A handle stands for an index. Indices are given out in rising order, as process ids are, and
 * start again only at LAM_INDEX_LIMIT, so a stale handle does not name the next object. An object's
 * slot in the table is the low bits of its index, and an index whose slot is taken is passed over.
 * The first LAM_FIRST_INDEX slots are kept for the predefined objects.
 *
 * A quarter of the slots are always vacant, so over 10 million indices are given out before any is
 * given again, as the manual promises.
 *
 * The requests and messages of side engines are the exception. They keep their slots, so that no
 * thread writes to the table, and take the next index of that slot for each use.
 *
 * A table that gets too full is copied to one of twice the length. The old one stays where it is
 * and is never freed, so no pointer into a table ever dangles. Growing in place would mean to
 * reserve address space for the largest table, and ranks must run under a small `ulimit -v`. */
#pragma once

#include "liblam/util/memory.h"
#include "libmpi/abi/abi.h"
#include "libmpi/core/closure.h"

#include <assert.h>
#include <stdatomic.h>

enum lam_kind {
    LAM_KIND_NONE,
    LAM_KIND_COMM,
    LAM_KIND_ERRHANDLER,
    LAM_KIND_FILE,
    LAM_KIND_GROUP,
    LAM_KIND_INFO,
    LAM_KIND_KEYVAL,
    LAM_KIND_MESSAGE,
    LAM_KIND_OP,
    LAM_KIND_REQUEST,
    LAM_KIND_SESSION,
    LAM_KIND_TYPE,
    LAM_KIND_WIN,
};

struct lam_object {
    enum lam_kind kind; /* That of `ops`, repeated here since every check of a handle reads it. */
    uint32_t index;
    int64_t holds; /* One for each of the program's handles, and for each user in the library. */
    const struct lam_object_ops *ops;
};

/* What the code that serves every kind of object needs of one kind. Any function may be NULL. */
struct lam_object_ops {
    enum lam_kind kind;
    /* Runs when lam_object_release() takes the last hold. */
    void (*destroy)(struct lam_object *object);
    /* Whether the program has freed it. An object that can tell is held while an error is blamed on
     * it, so that the handler can still use its handle. */
    bool (*is_freed)(const struct lam_object *object);
    /* Where it keeps its error handler, and the attributes that the program gives it. */
    struct lam_errhandler **(*errhandler)(struct lam_object *object);
    struct lam_attribute_list *(*attributes)(struct lam_object *object);
    /* Whether `key` is that of one of its predefined attributes. If so, stores the value. */
    bool (*predefined_attribute)(struct lam_object *object, int key, void **value);
};

/* The handle of any object. */
#define LAM_HANDLE(Handle, object) \
    LAM_HANDLE_AT(Handle, ((const struct lam_object *)(object))->index)

extern struct lam_object_table {
    struct lam_object **slots;
    uintptr_t length, mask;                  /* A power of two, and one less. */
    _Alignas(LAM_APART) uint32_t next_index; /* Threads in side engines read only the rest. */
} lam_objects __attribute__((visibility("hidden")));

/* The same table for those who lack the lock, and must see its slots and its mask change as one. */
extern _Atomic(const struct lam_object_view *) lam_objects_view
    __attribute__((visibility("hidden")));

struct lam_object_view {
    struct lam_object **slots;
    uintptr_t mask;
    const struct lam_object_view *outgrown; /* So that a leak checker finds it in use. */
};

/* Comes before any object is made. */
void lam_objects_prepare(void);

/* Gives an object an index and one hold. */
void lam_object_add(struct lam_object *object, const struct lam_object_ops *ops);

/* The same for a predefined object, whose index is its id. */
void lam_object_predefine(struct lam_object *object, const struct lam_object_ops *ops,
                          enum lam_id id);

/* Makes the object's handle invalid, unless it is so already. The memory stays the caller's. */
void lam_object_remove(struct lam_object *object);

/* Keeps room in the table for `count` objects that are used again and again, as requests are. Each
 * use begins with lam_object_list(), which gives a new index, and ends with lam_object_unlist(). */
void lam_objects_reserve(size_t count);

/* The first index from `index` on whose slot is vacant. */
uint32_t lam_objects_skip_taken(uint32_t index) __attribute__((cold));

static inline void lam_object_list(struct lam_object *object)
{
    uint32_t index = lam_objects.next_index;
    if (LAM_UNLIKELY(lam_objects.slots[index & lam_objects.mask]))
        index = lam_objects_skip_taken(index);
    lam_objects.slots[index & lam_objects.mask] = object;
    lam_objects.next_index = index + 1;
    object->index = index;
}

static inline void lam_object_unlist(const struct lam_object *object)
{
    lam_objects.slots[object->index & lam_objects.mask] = NULL;
}

void lam_object_move(struct lam_object *object) __attribute__((cold));

/* Makes the handle of an object invalid, and gives it the next index of its slot. When those run
 * out it takes another slot, and gives up a side engine's lock for a moment. */
static inline void lam_object_renew(struct lam_object *object)
{
    if (LAM_LIKELY(object->index + lam_objects.length < LAM_INDEX_LIMIT))
        object->index += (uint32_t)lam_objects.length;
    else
        lam_object_move(object);
}

/* The object of an index that is known to be valid. */
static inline void *lam_object_at(uintptr_t index)
{
    return lam_objects.slots[index & lam_objects.mask];
}

/* The object of this kind at `index`, or NULL. */
static inline void *lam_object_find(uintptr_t index, enum lam_kind kind)
{
    struct lam_object *object = lam_object_at(index);
    return object && object->index == index && object->kind == kind ? object : NULL;
}

/* The same without the lock. The slot of a valid handle does not change, in the present table or in
 * one that has been outgrown meanwhile. */
LAM_ALWAYS_INLINE void *lam_object_peek(uintptr_t index, enum lam_kind kind)
{
    /* Pairs with the release in grow(). */
    const struct lam_object_view *view =
        atomic_load_explicit(&lam_objects_view, memory_order_acquire);
    struct lam_object *object = view->slots[index & view->mask];
    return object && object->index == index && object->kind == kind ? object : NULL;
}

static inline void *lam_object_in_slot(uintptr_t slot, enum lam_kind kind)
{
    struct lam_object *object = lam_objects.slots[slot];
    return object && object->kind == kind ? object : NULL;
}

/* Visits each object of a kind, in no particular order. The body may remove objects, but must make
 * none, and cannot `break`. */
#define LAM_OBJECTS_EACH(item, type, kind)                                           \
    for (uintptr_t item##_slot = 0; item##_slot < lam_objects.length; item##_slot++) \
        for (type *item = lam_object_in_slot(item##_slot, kind); item; item = NULL)

/* A call holds its arguments while it lasts, since another thread or a callback may free them.
 * These take NULL, or an object of a kind that has a `destroy`, and need the library's lock.
 * Datatypes and operations have functions of their own. */
void lam_object_destroy(struct lam_object *object) __attribute__((cold));

static inline void lam_object_hold(void *object)
{
    assert(!object || (((struct lam_object *)object)->kind != LAM_KIND_TYPE &&
                       ((struct lam_object *)object)->kind != LAM_KIND_OP));
    if (object)
        ((struct lam_object *)object)->holds++;
}

LAM_ALWAYS_INLINE void lam_object_release(void *object)
{
    if (object && LAM_UNLIKELY(--((struct lam_object *)object)->holds == 0))
        lam_object_destroy(object);
}

/* The same for an object that threads hold under the locks of different engines. */
void lam_object_hold_shared(struct lam_object *object);
void lam_object_release_shared(struct lam_object *object);

static inline bool lam_object_is_predefined(const struct lam_object *object)
{
    return object->index < LAM_FIRST_INDEX;
}

/* Sets an object's name. As the standard says, it loses trailing spaces and what does not fit. */
void lam_object_name_store(char name[MPI_MAX_OBJECT_NAME], const char *text);

/* Serves MPI_Comm_get_name and its kin. */
int lam_object_get_name(const char *name, char *copy, int *length);
