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
    enum { COPY_NOTHING, COPY_VALUE, COPY_BY_CALLBACK } copying;
    bool has_delete_callback;
    union {
        MPI_Comm_copy_attr_function *comm;
        MPI_Type_copy_attr_function *type;
    } copy;
    union {
        MPI_Comm_delete_attr_function *comm;
        MPI_Type_delete_attr_function *type;
        MPI_Win_delete_attr_function *win;
    } delete;
    void *state;
};

struct lam_attribute {
    struct lam_attribute *older;
    struct lam_keyval *keyval;
    void *value;
};

static int create_keyval(struct lam_keyval model, int *number)
{
    struct lam_keyval *keyval = lam_duplicate(&model, 1, sizeof model);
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
    int *value;
    const char *fault = "which is no attribute key";
    if (*keyval)
        fault = "a key for another kind of object";
    else if (number == MPI_KEYVAL_INVALID)
        fault = "which is MPI_KEYVAL_INVALID";
    else if (lam_predefined_attribute(number, &value))
        fault = "a predefined key, which can only be read from a communicator";
    lam_fail(MPI_ERR_KEYVAL, "%s is %d, %s", name, number, fault);
    return MPI_ERR_KEYVAL;
}

static int call_copy(struct lam_object *owner, const struct lam_keyval *keyval, void *value,
                     void **copy, int *copied)
{
    int number = (int)keyval->object.index;
    if (keyval->serves == LAM_KIND_COMM)
        return keyval->copy.comm(LAM_HANDLE(MPI_Comm, owner), number, keyval->state, value, copy,
                                 copied);
    return keyval->copy.type(LAM_HANDLE(MPI_Datatype, owner), number, keyval->state, value, copy,
                             copied);
}

static int call_delete(struct lam_object *owner, const struct lam_keyval *keyval, void *value)
{
    int number = (int)keyval->object.index;
    if (!keyval->has_delete_callback)
        return MPI_SUCCESS;
    if (keyval->serves == LAM_KIND_COMM)
        return keyval->delete.comm(LAM_HANDLE(MPI_Comm, owner), number, value, keyval->state);
    if (keyval->serves == LAM_KIND_WIN)
        return keyval->delete.win(LAM_HANDLE(MPI_Win, owner), number, value, keyval->state);
    return keyval->delete.type(LAM_HANDLE(MPI_Datatype, owner), number, value, keyval->state);
}

static void add(struct lam_attributes *attributes, struct lam_keyval *keyval, void *value)
{
    struct lam_attribute attribute = {attributes->newest, hold_keyval(keyval), value};
    attributes->newest = lam_duplicate(&attribute, 1, sizeof attribute);
    if (lam_binding)
        lam_binding->hold(value);
}

static int get(const struct lam_attributes *attributes, const struct lam_keyval *keyval,
               void **value, bool *found)
{
    const struct lam_attribute *attribute = attributes->newest;
    while (attribute && attribute->keyval != keyval)
        attribute = attribute->older;
    *found = attribute;
    if (attribute)
        *value = attribute->value;
    return MPI_SUCCESS;
}

/* Removes the key's attribute, if there is one, and runs no callback. */
static void drop(struct lam_attributes *attributes, struct lam_keyval *keyval)
{
    struct lam_attribute **link = &attributes->newest;
    while (*link && (*link)->keyval != keyval)
        link = &(*link)->older;
    struct lam_attribute *attribute = *link;
    if (!attribute)
        return;
    *link = attribute->older;
    if (lam_binding)
        lam_binding->release(attribute->value);
    free(attribute);
    release_keyval(keyval);
}

static int delete_one(struct lam_object *owner, struct lam_attributes *attributes,
                      struct lam_keyval *keyval)
{
    void *value;
    bool found;
    get(attributes, keyval, &value, &found);
    if (!found)
        return MPI_SUCCESS;
    hold_keyval(keyval);
    int rc = call_delete(owner, keyval, value);
    if (rc == MPI_SUCCESS)
        drop(attributes, keyval);
    release_keyval(keyval);
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, "delete callback of an attribute");
}

static int set(struct lam_object *owner, struct lam_attributes *attributes,
               struct lam_keyval *keyval, void *value)
{
    hold_keyval(keyval);
    int rc = delete_one(owner, attributes, keyval);
    if (rc == MPI_SUCCESS)
        add(attributes, keyval, value);
    release_keyval(keyval);
    return rc;
}

int lam_attributes_delete(struct lam_object *owner, struct lam_attributes *attributes)
{
    int rc = MPI_SUCCESS;
    while (rc == MPI_SUCCESS && attributes->newest)
        rc = delete_one(owner, attributes, attributes->newest->keyval);
    return rc;
}

int lam_attributes_discard(struct lam_object *owner, struct lam_attributes *attributes)
{
    int first = lam_attributes_delete(owner, attributes);
    while (attributes->newest) {
        drop(attributes, attributes->newest->keyval);
        lam_attributes_delete(owner, attributes);
    }
    return first;
}

static int copy_one(struct lam_object *owner, const struct lam_attributes *from,
                    struct lam_keyval *keyval, struct lam_attributes *to)
{
    void *value;
    bool found;
    get(from, keyval, &value, &found);
    if (!found)
        return MPI_SUCCESS;
    int copied = keyval->copying == COPY_VALUE;
    if (keyval->copying == COPY_BY_CALLBACK) {
        int rc = call_copy(owner, keyval, value, &value, &copied);
        if (rc != MPI_SUCCESS)
            return lam_fail_in_callback(rc, "copy callback of an attribute");
    }
    if (copied)
        add(to, keyval, value);
    return MPI_SUCCESS;
}

int lam_attributes_copy(struct lam_object *owner, const struct lam_attributes *from,
                        struct lam_attributes *to)
{
    if (!from->newest)
        return MPI_SUCCESS;
    /* A list of the keys, in the reverse order, which the callbacks cannot reach. */
    struct lam_attributes pending = {0};
    for (const struct lam_attribute *each = from->newest; each; each = each->older)
        add(&pending, each->keyval, NULL);
    int rc = MPI_SUCCESS;
    while (pending.newest) {
        if (rc == MPI_SUCCESS)
            rc = copy_one(owner, from, pending.newest->keyval, to);
        drop(&pending, pending.newest->keyval);
    }
    return rc;
}

int lam_comm_create_keyval(MPI_Comm_copy_attr_function *copy, MPI_Comm_delete_attr_function *delete,
                           int *number, void *state)
{
    struct lam_keyval keyval = {.serves = LAM_KIND_COMM,
                                .has_delete_callback = delete != MPI_COMM_NULL_DELETE_FN,
                                .copy.comm = copy,
                                .delete.comm = delete,
                                .state = state};
    if (copy != MPI_COMM_NULL_COPY_FN)
        keyval.copying = copy == MPI_COMM_DUP_FN ? COPY_VALUE : COPY_BY_CALLBACK;
    return create_keyval(keyval, number);
}

int lam_comm_set_attr(struct lam_comm *comm, struct lam_keyval *keyval, void *value)
{
    return set(&comm->object, &comm->attributes, keyval, value);
}

int lam_comm_get_attr(struct lam_comm *comm, int number, void **value, bool *found)
{
    int *predefined;
    *found = lam_predefined_attribute(number, &predefined);
    if (*found) {
        *value = predefined;
        return MPI_SUCCESS;
    }
    struct lam_keyval *keyval;
    int rc = lam_arg_keyval(number, LAM_KIND_COMM, "keyval", &keyval);
    return rc != MPI_SUCCESS ? rc : get(&comm->attributes, keyval, value, found);
}

int lam_comm_delete_attr(struct lam_comm *comm, struct lam_keyval *keyval)
{
    return delete_one(&comm->object, &comm->attributes, keyval);
}

int lam_type_create_keyval(MPI_Type_copy_attr_function *copy, MPI_Type_delete_attr_function *delete,
                           int *number, void *state)
{
    struct lam_keyval keyval = {.serves = LAM_KIND_TYPE,
                                .has_delete_callback = delete != MPI_TYPE_NULL_DELETE_FN,
                                .copy.type = copy,
                                .delete.type = delete,
                                .state = state};
    if (copy != MPI_TYPE_NULL_COPY_FN)
        keyval.copying = copy == MPI_TYPE_DUP_FN ? COPY_VALUE : COPY_BY_CALLBACK;
    return create_keyval(keyval, number);
}

int lam_type_set_attr(struct lam_type *type, struct lam_keyval *keyval, void *value)
{
    return set(&type->object, &type->attributes, keyval, value);
}

int lam_type_get_attr(struct lam_type *type, struct lam_keyval *keyval, void **value, bool *found)
{
    return get(&type->attributes, keyval, value, found);
}

int lam_type_delete_attr(struct lam_type *type, struct lam_keyval *keyval)
{
    return delete_one(&type->object, &type->attributes, keyval);
}

int lam_win_create_keyval(MPI_Win_copy_attr_function *copy, MPI_Win_delete_attr_function *delete,
                          int *number, void *state)
{
    (void)copy; /* No call duplicates a window. */
    struct lam_keyval keyval = {.serves = LAM_KIND_WIN,
                                .has_delete_callback = delete != MPI_WIN_NULL_DELETE_FN,
                                .delete.win = delete,
                                .state = state};
    return create_keyval(keyval, number);
}

int lam_win_set_attr(struct lam_win *win, struct lam_keyval *keyval, void *value)
{
    return set(&win->object, &win->attributes, keyval, value);
}

int lam_win_get_attr(struct lam_win *win, int number, void **value, bool *found)
{
    *found = lam_win_predefined_attribute(win, number, value);
    if (*found)
        return MPI_SUCCESS;
    struct lam_keyval *keyval;
    int rc = lam_arg_keyval(number, LAM_KIND_WIN, "win_keyval", &keyval);
    return rc != MPI_SUCCESS ? rc : get(&win->attributes, keyval, value, found);
}

int lam_win_delete_attr(struct lam_win *win, struct lam_keyval *keyval)
{
    return delete_one(&win->object, &win->attributes, keyval);
}
