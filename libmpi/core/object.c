/* The table of objects, and their names. */
#include "libmpi/core/object.h"

#include "api/comm.h"

#include <stdio.h>
#include <stdlib.h>

static struct lam_object *first_slots[2 * LAM_FIRST_INDEX];
struct lam_object_table lam_objects = {first_slots, LAM_LENGTH(first_slots)};

static uint32_t next_unused = LAM_FIRST_INDEX;

/* A stack of the indices that were given back. */
static uint32_t *vacant;
static size_t vacant_count, vacant_room;

static void grow(void)
{
    struct lam_object **slots = lam_allocate(2 * lam_objects.length, sizeof(struct lam_object *));
    memcpy(slots, lam_objects.slots, lam_objects.length * sizeof(struct lam_object *));
    if (lam_objects.slots != first_slots)
        free(lam_objects.slots);
    lam_objects = (struct lam_object_table){slots, 2 * lam_objects.length};
}

void lam_object_predefine(struct lam_object *object, enum lam_kind kind, uintptr_t index)
{
    *object = (struct lam_object){.kind = kind, .index = (uint32_t)index, .holds = 1};
    lam_objects.slots[index] = object;
}

void lam_object_add(struct lam_object *object, enum lam_kind kind)
{
    uint32_t index = vacant_count > 0 ? vacant[--vacant_count] : next_unused++;
    if (index == lam_objects.length)
        grow();
    lam_object_predefine(object, kind, index);
}

void lam_object_remove(struct lam_object *object)
{
    lam_objects.slots[object->index] = NULL;
    if (lam_object_is_predefined(object))
        return;
    if (vacant_count == vacant_room) {
        vacant_room = 2 * vacant_room + 64;
        vacant = lam_reallocate(vacant, vacant_room, sizeof *vacant);
    }
    vacant[vacant_count++] = object->index;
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
