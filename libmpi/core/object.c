/* The table of objects, and their names. */
#include "libmpi/core/object.h"

#include "libmpi/core/abort.h"
#include "libmpi/core/call.h"

#include <assert.h>
#include <stdio.h>

static struct lam_object *first_slots[2 * LAM_FIRST_INDEX];
struct lam_object_table lam_objects = {first_slots, LAM_LENGTH(first_slots),
                                       LAM_LENGTH(first_slots) - 1, LAM_FIRST_INDEX};

static size_t reserved_slots = LAM_FIRST_INDEX;

static const struct lam_object_view first_view = {first_slots, LAM_LENGTH(first_slots) - 1, NULL};
_Atomic(const struct lam_object_view *) lam_objects_view = &first_view;

void lam_objects_prepare(void)
{
    /* With slot 0 taken, each new round of the table begins in lam_objects_skip_taken(). */
    static struct lam_object placeholder = {.kind = LAM_KIND_NONE};
    lam_objects.slots[0] = &placeholder;
}

/* Indices that had different slots have different ones in a table of twice the length, too. */
static void grow(void)
{
    uintptr_t length = 2 * lam_objects.length;
    if (length > LAM_INDEX_LIMIT)
        lam_abort_job(MPI_ERR_NO_MEM,
                      lam_format("%s: the process has %zu MPI objects, and can have no more",
                                 lam_call->name, reserved_slots - LAM_FIRST_INDEX));
    lam_sides_cover(&lam_engine);
    struct lam_object **slots = lam_allocate(length, sizeof(struct lam_object *));
    for (uintptr_t slot = 0; slot < lam_objects.length; slot++)
        if (lam_objects.slots[slot])
            slots[lam_objects.slots[slot]->index & (length - 1)] = lam_objects.slots[slot];
    struct lam_object_view *view = lam_allocate(1, sizeof *view);
    *view = (struct lam_object_view){slots, length - 1, atomic_load(&lam_objects_view)};
    /* Pairs with the acquire in lam_object_peek(). */
    atomic_store_explicit(&lam_objects_view, view, memory_order_release);
    lam_objects = (struct lam_object_table){slots, length, length - 1, lam_objects.next_index};
    lam_sides_uncover(&lam_engine);
}

void lam_objects_reserve(size_t count)
{
    reserved_slots += count;
    while (reserved_slots > lam_objects.length / 4 * 3)
        grow();
}

uint32_t lam_objects_skip_taken(uint32_t index)
{
    while (lam_object_at(index))
        index += index & lam_objects.mask ? 1 : LAM_FIRST_INDEX;
    return index % LAM_INDEX_LIMIT;
}

void lam_object_predefine(struct lam_object *object, const struct lam_object_ops *ops,
                          enum lam_id id)
{
    assert(!lam_objects.slots[id]);
    *object = (struct lam_object){.kind = ops->kind, .index = id, .holds = 1, .ops = ops};
    lam_objects.slots[id] = object;
}

void lam_object_add(struct lam_object *object, const struct lam_object_ops *ops)
{
    *object = (struct lam_object){.kind = ops->kind, .holds = 1, .ops = ops};
    lam_objects_reserve(1);
    lam_object_list(object);
}

void lam_object_move(struct lam_object *object)
{
    struct lam_engine *from = lam_library_enter();
    struct lam_object **old_slot = &lam_objects.slots[object->index & lam_objects.mask];
    lam_object_list(object);
    *old_slot = NULL;
    lam_library_return(from);
}

void lam_object_remove(struct lam_object *object)
{
    if (lam_object_at(object->index) != object)
        return;
    lam_object_unlist(object);
    if (!lam_object_is_predefined(object))
        reserved_slots--;
}

void lam_object_destroy(struct lam_object *object)
{
    assert(object->holds == 0 && object->ops->destroy);
    struct lam_engine *from = lam_library_enter();
    object->ops->destroy(object);
    lam_library_return(from);
}

/* Returns how many there are now. A program with one thread is spared the atomic addition. */
static int64_t add_shared_holds(struct lam_object *object, int64_t change)
{
    if (lam_engine.lock.mode != LAM_LOCK_PLAIN)
        return object->holds += change;
    return __atomic_add_fetch(&object->holds, change, __ATOMIC_ACQ_REL);
}

void lam_object_hold_shared(struct lam_object *object)
{
    add_shared_holds(object, +1);
}

void lam_object_release_shared(struct lam_object *object)
{
    if (add_shared_holds(object, -1) == 0)
        lam_object_destroy(object);
}

void lam_object_name_store(char name[MPI_MAX_OBJECT_NAME], const char *text)
{
    size_t length = strnlen(text, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(name, length + 1, "%s", text);
}

int lam_object_get_name(const char *name, char *copy, int *length)
{
    *length = snprintf(copy, MPI_MAX_OBJECT_NAME, "%s", name);
    return MPI_SUCCESS;
}
