/* What every MPI object starts with, and the table that leads from a handle to its object. */
#ifndef LAM_OBJECT_H
#define LAM_OBJECT_H

#include "liblam/memory.h"
#include "libmpi/abi/abi.h"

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
    enum lam_kind kind;
    uint32_t index;
    int64_t holds; /* One for each of the program's handles, and for each user in the library. */
};

/* A callback of the program's is kept as this, and called as what it really is. */
typedef void lam_any_function(void);

/* The handle of any object. */
#define LAM_HANDLE(Handle, object) \
    LAM_HANDLE_AT(Handle, ((const struct lam_object *)(object))->index)

extern struct lam_object_table {
    struct lam_object **slots;
    uintptr_t length;
} lam_objects __attribute__((visibility("hidden")));

/* Gives an object an index and one hold. */
void lam_object_add(struct lam_object *object, enum lam_kind kind);

/* The same for a predefined object, whose index is LAM_INDEX() of its handle. */
void lam_object_predefine(struct lam_object *object, enum lam_kind kind, uintptr_t index);

/* Makes the object's handle invalid. The memory stays the caller's. */
void lam_object_remove(struct lam_object *object);

/* The object of this kind at `index`, or NULL. */
static inline void *lam_object_find(uintptr_t index, enum lam_kind kind)
{
    struct lam_object *object = index < lam_objects.length ? lam_objects.slots[index] : NULL;
    return object && object->kind == kind ? object : NULL;
}

/* Visits each object of a kind. The body may make and remove objects, but cannot `break`. */
#define LAM_OBJECTS_EACH(item, type, kind)                                              \
    for (uintptr_t item##_index = 0; item##_index < lam_objects.length; item##_index++) \
        for (type *item = lam_object_find(item##_index, kind); item; item = NULL)

static inline bool lam_object_is_predefined(const struct lam_object *object)
{
    return object->index < LAM_FIRST_INDEX;
}

/* Sets an object's name. As the standard says, it loses trailing spaces and what does not fit. */
void lam_object_name_store(char name[MPI_MAX_OBJECT_NAME], const char *text);

#endif
