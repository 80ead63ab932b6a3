/* Attributes and their keys.
 *
 * A callback may set and delete attributes, even on the object in hand, so no pointer into a list
 * is kept across one. */
#include "libmpi/attr/attr.h"

#include "api/attr.h"
#include "libmpi/attr/predefined.h"
#include "libmpi/binding/hooks.h"
#include "libmpi/comm/comm.h"
#include "libmpi/datatype/type.h"
#include "libmpi/error/code.h"
#include "libmpi/rma/window.h"

#include <stdlib.h>

/* The program's number for a key is its index. Each attribute holds its key. */
struct lam_keyval {
    struct lam_object object;
    enum lam_kind serves;
    bool freed;
    /* Their types follow from `serves`. In every ABI, those that do nothing are NULL. */
    lam_any_function *copy, *delete;
    void *state;
};

struct lam_attribute {
    struct lam_attribute *older;
    struct lam_keyval *keyval;
    void *value;
};

int lam_keyval_create(enum lam_kind serves, lam_any_function *copy, lam_any_function *delete,
                      int *number, void *state)
{
    struct lam_keyval *keyval = lam_allocate(1, sizeof *keyval);
    *keyval = (struct lam_keyval){.serves = serves, .copy = copy, .delete = delete, .state = state};
    lam_object_add(&keyval->object, LAM_KIND_KEYVAL);
    *number = (int)keyval->object.index;
    return MPI_SUCCESS;
}

static struct lam_keyval *hold_keyval(struct lam_keyval *keyval)
{
    keyval->object.holds++;
    return keyval;
}

static void release_keyval(struct lam_keyval *keyval)
{
    if (--keyval->object.holds > 0)
        return;
    lam_object_remove(&keyval->object);
    if (lam_binding)
        lam_binding->release(keyval->state);
    free(keyval);
}

int lam_keyval_free(struct lam_keyval *keyval)
{
    /* Libraries free a key from its delete callback, which runs once for each attribute. */
    if (keyval->freed)
        return MPI_SUCCESS;
    keyval->freed = true;
    release_keyval(keyval);
    return MPI_SUCCESS;
}

int lam_arg_keyval(int number, enum lam_kind kind, const char *name, struct lam_keyval **keyval)
{
    *keyval = lam_object_find((unsigned)number, LAM_KIND_KEYVAL);
    if (*keyval && (*keyval)->serves == kind)
        return MPI_SUCCESS;
    const char *fault = "which is no attribute key";
    if (*keyval)
        fault = "a key for another kind of object";
    else if (number == MPI_KEYVAL_INVALID)
        fault = "which is MPI_KEYVAL_INVALID";
    else if (lam_job_attribute(number))
        fault = "a predefined key, which can only be read from a communicator";
    lam_fail(MPI_ERR_KEYVAL, "%s is %d, %s", name, number, fault);
    return MPI_ERR_KEYVAL;
}

/* Leaves `copy` alone if the value is kept as it is. No call duplicates a window. */
static int call_copy(struct lam_object *owner, const struct lam_keyval *keyval, void *value,
                     void **copy, int *copied)
{
    int number = (int)keyval->object.index;
    MPI_Comm_copy_attr_function *for_comm = (MPI_Comm_copy_attr_function *)keyval->copy;
    MPI_Type_copy_attr_function *for_type = (MPI_Type_copy_attr_function *)keyval->copy;
    bool is_comm = keyval->serves == LAM_KIND_COMM;
    *copied = is_comm ? for_comm == MPI_COMM_DUP_FN : for_type == MPI_TYPE_DUP_FN;
    if (*copied || !keyval->copy)
        return MPI_SUCCESS;
    void *state = keyval->state;
    if (is_comm)
        return for_comm(LAM_HANDLE(MPI_Comm, owner), number, state, value, copy, copied);
    return for_type(LAM_HANDLE(MPI_Datatype, owner), number, state, value, copy, copied);
}

static int call_delete(struct lam_object *owner, const struct lam_keyval *keyval, void *value)
{
    int number = (int)keyval->object.index;
    if (!keyval->delete)
        return MPI_SUCCESS;
    if (keyval->serves == LAM_KIND_COMM)
        return ((MPI_Comm_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Comm, owner),
                                                                 number, value, keyval->state);
    if (keyval->serves == LAM_KIND_WIN)
        return ((MPI_Win_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Win, owner), number,
                                                                value, keyval->state);
    return ((MPI_Type_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Datatype, owner),
                                                             number, value, keyval->state);
}

static struct lam_attributes *attributes_of(struct lam_object *owner)
{
    if (owner->kind == LAM_KIND_COMM)
        return &((struct lam_comm *)owner)->attributes;
    if (owner->kind == LAM_KIND_WIN)
        return &((struct lam_win *)owner)->attributes;
    return &((struct lam_type *)owner)->attributes;
}

static void add(struct lam_attributes *attributes, struct lam_keyval *keyval, void *value)
{
    struct lam_attribute attribute = {attributes->newest, hold_keyval(keyval), value};
    attributes->newest = lam_duplicate(&attribute, 1, sizeof attribute);
    if (lam_binding)
        lam_binding->hold(value);
}

/* The link to the key's attribute, which is NULL if there is none. */
static struct lam_attribute **find(struct lam_attributes *attributes,
                                   const struct lam_keyval *keyval)
{
    struct lam_attribute **link = &attributes->newest;
    while (*link && (*link)->keyval != keyval)
        link = &(*link)->older;
    return link;
}

/* Removes the key's attribute, if there is one, and runs no callback. */
static void drop(struct lam_attributes *attributes, struct lam_keyval *keyval)
{
    struct lam_attribute **link = find(attributes, keyval), *attribute = *link;
    if (!attribute)
        return;
    *link = attribute->older;
    if (lam_binding)
        lam_binding->release(attribute->value);
    free(attribute);
    release_keyval(keyval);
}

int lam_attr_delete(struct lam_object *owner, struct lam_keyval *keyval)
{
    const struct lam_attribute *attribute = *find(attributes_of(owner), keyval);
    if (!attribute)
        return MPI_SUCCESS;
    hold_keyval(keyval);
    int rc = call_delete(owner, keyval, attribute->value);
    if (rc == MPI_SUCCESS)
        drop(attributes_of(owner), keyval);
    release_keyval(keyval);
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, "delete callback of an attribute");
}

int lam_attr_put(struct lam_object *owner, struct lam_keyval *keyval, void *value)
{
    hold_keyval(keyval);
    int rc = lam_attr_delete(owner, keyval);
    if (rc == MPI_SUCCESS)
        add(attributes_of(owner), keyval, value);
    release_keyval(keyval);
    return rc;
}

int lam_attr_get(struct lam_object *owner, int number, const char *name, void **value, bool *found)
{
    *found = lam_predefined_attribute(owner, number, value);
    if (*found)
        return MPI_SUCCESS;
    struct lam_keyval *keyval;
    int rc = lam_arg_keyval(number, owner->kind, name, &keyval);
    if (rc != MPI_SUCCESS)
        return rc;
    const struct lam_attribute *attribute = *find(attributes_of(owner), keyval);
    *found = attribute;
    if (attribute)
        *value = attribute->value;
    return MPI_SUCCESS;
}

int lam_attributes_delete(struct lam_object *owner)
{
    const struct lam_attributes *attributes = attributes_of(owner);
    int rc = MPI_SUCCESS;
    while (rc == MPI_SUCCESS && attributes->newest)
        rc = lam_attr_delete(owner, attributes->newest->keyval);
    return rc;
}

int lam_attributes_discard(struct lam_object *owner)
{
    struct lam_attributes *attributes = attributes_of(owner);
    int first = lam_attributes_delete(owner);
    while (attributes->newest) {
        drop(attributes, attributes->newest->keyval);
        lam_attributes_delete(owner);
    }
    return first;
}

static int copy_one(struct lam_object *owner, struct lam_keyval *keyval, struct lam_attributes *to)
{
    const struct lam_attribute *attribute = *find(attributes_of(owner), keyval);
    if (!attribute)
        return MPI_SUCCESS;
    void *copy = attribute->value;
    int copied, rc = call_copy(owner, keyval, attribute->value, &copy, &copied);
    if (rc != MPI_SUCCESS)
        return lam_fail_in_callback(rc, "copy callback of an attribute");
    if (copied)
        add(to, keyval, copy);
    return MPI_SUCCESS;
}

int lam_attributes_copy(struct lam_object *owner, struct lam_object *to)
{
    /* A list of the keys, in the reverse order, which the callbacks cannot reach. */
    struct lam_attributes pending = {0};
    for (const struct lam_attribute *each = attributes_of(owner)->newest; each; each = each->older)
        add(&pending, each->keyval, NULL);
    int rc = MPI_SUCCESS;
    while (pending.newest) {
        if (rc == MPI_SUCCESS)
            rc = copy_one(owner, pending.newest->keyval, attributes_of(to));
        drop(&pending, pending.newest->keyval);
    }
    return rc;
}
