/* Attributes and their keys.
 *
 * A callback runs without the lock. It or another thread may set and delete attributes meanwhile,
 * even on the object in hand. Still, a value is given to its delete callback only once, and not
 * while another thread copies it. */
#include "libmpi/attr/attr.h"

#include "api/attr.h"
#include "libmpi/attr/predefined.h"
#include "libmpi/core/callback.h"
#include "libmpi/core/fortran.h"
#include "libmpi/error/code.h"
#include "libmpi/observer/observer.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

struct lam_attribute {
    struct lam_attribute *older, *newer;
    struct lam_attribute *shadowed; /* An older one with the same key, which is being deleted. */
    struct lam_keyval *keyval;
    void *value;
    int holds;  /* The list's, and one for each copy callback that is running on the value. */
    bool dying; /* Its delete callback is running. It can still be read. */
};

static void destroy_keyval(struct lam_object *object)
{
    struct lam_keyval *keyval = (struct lam_keyval *)object;
    lam_object_remove(object);
    if (lam_binding)
        lam_binding->release(keyval->state);
    if (keyval->owns_state)
        free(keyval->state);
    free(keyval);
}

static const struct lam_object_ops keyval_ops = {.kind = LAM_KIND_KEYVAL,
                                                 .destroy = destroy_keyval};

/* How many copy callbacks this thread is in. */
static LAM_THREAD_LOCAL int copying;

int lam_keyval_create(enum lam_kind serves, lam_any_function *copy, lam_any_function *delete,
                      int *number, void *state)
{
    struct lam_keyval *keyval = lam_allocate(1, sizeof *keyval);
    *keyval = (struct lam_keyval){.serves = serves, .copy = copy, .delete = delete, .state = state};
    lam_object_add(&keyval->object, &keyval_ops);
    lam_observe_handle(keyval);
    *number = (int)keyval->object.index;
    return MPI_SUCCESS;
}

int lam_keyval_free(struct lam_keyval *keyval)
{
    /* Libraries free a key from its delete callback, which runs once for each attribute. */
    if (keyval->freed)
        return MPI_SUCCESS;
    LAM_OBSERVE(handle_freed, keyval->object.index);
    keyval->freed = true;
    lam_object_release(keyval);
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
    struct lam_callback callback;
    lam_callback_begin(&callback);
    copying++;
    int rc = is_comm
                 ? for_comm(LAM_HANDLE(MPI_Comm, owner), number, state, value, copy, copied)
                 : for_type(LAM_HANDLE(MPI_Datatype, owner), number, state, value, copy, copied);
    copying--;
    lam_callback_end(&callback);
    return rc;
}

static int call_delete(struct lam_object *owner, const struct lam_keyval *keyval, void *value)
{
    int number = (int)keyval->object.index, rc;
    if (!keyval->delete)
        return MPI_SUCCESS;
    struct lam_callback callback;
    lam_callback_begin(&callback);
    if (keyval->serves == LAM_KIND_COMM)
        rc = ((MPI_Comm_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Comm, owner), number,
                                                               value, keyval->state);
    else if (keyval->serves == LAM_KIND_WIN)
        rc = ((MPI_Win_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Win, owner), number,
                                                              value, keyval->state);
    else
        rc = ((MPI_Type_delete_attr_function *)keyval->delete)(LAM_HANDLE(MPI_Datatype, owner),
                                                               number, value, keyval->state);
    lam_callback_end(&callback);
    return rc;
}

static struct lam_attribute_list *attributes_of(struct lam_object *owner)
{
    return owner->ops->attributes(owner);
}

static int compare_keys(const void *one, const void *other)
{
    uint32_t left = ((const struct lam_attribute *)one)->keyval->object.index;
    uint32_t right = ((const struct lam_attribute *)other)->keyval->object.index;
    return (left > right) - (left < right);
}

static void add(struct lam_attribute_list *attributes, struct lam_keyval *keyval, void *value)
{
    struct lam_attribute *attribute = lam_allocate(1, sizeof *attribute);
    *attribute = (struct lam_attribute){
        .older = attributes->newest, .keyval = keyval, .value = value, .holds = 1};
    lam_object_hold(keyval);
    if (attribute->older)
        attribute->older->newer = attribute;
    attributes->newest = attribute;
    void **place = lam_tree_insert(attribute, &attributes->by_key, compare_keys);
    if (*place != attribute)
        attribute->shadowed = *place;
    *place = attribute;
    if (lam_binding)
        lam_binding->hold(value);
}

/* The newest attribute with this key or, if that is NULL, with any. NULL if there is none. */
static struct lam_attribute *find(struct lam_object *owner, const struct lam_keyval *keyval,
                                  bool even_dying)
{
    const struct lam_attribute_list *attributes = attributes_of(owner);
    struct lam_attribute *each = attributes->newest;
    if (keyval) {
        struct lam_attribute wanted = {.keyval = (struct lam_keyval *)keyval};
        void **place = tfind(&wanted, &attributes->by_key, compare_keys);
        each = place ? *place : NULL;
    }
    while (each && each->dying && !even_dying)
        each = keyval ? each->shadowed : each->older;
    return each;
}

static void release_attribute(struct lam_attribute *attribute)
{
    if (--attribute->holds > 0)
        return;
    if (lam_binding)
        lam_binding->release(attribute->value);
    lam_object_release(attribute->keyval);
    free(attribute);
}

/* Removes an attribute, and runs no callback. */
static void drop(struct lam_attribute_list *attributes, struct lam_attribute *attribute)
{
    if (attribute->older)
        attribute->older->newer = attribute->newer;
    *(attribute->newer ? &attribute->newer->older : &attributes->newest) = attribute->older;
    void **place = tfind(attribute, &attributes->by_key, compare_keys);
    struct lam_attribute *above = *place;
    if (above != attribute) {
        while (above->shadowed != attribute)
            above = above->shadowed;
        above->shadowed = attribute->shadowed;
    } else if (attribute->shadowed) {
        *place = attribute->shadowed;
    } else {
        tdelete(attribute, &attributes->by_key, compare_keys);
    }
    release_attribute(attribute);
}

/* Keeps a delete callback from running while another thread copies the value. A thread that is in
 * a copy callback itself does not wait, since it might wait for ever. */
static void await_copies(const struct lam_attribute *attribute)
{
    if (!attribute->keyval->delete || copying > 0)
        return;
    while (attribute->holds > 1) {
        lam_engine_leave(&lam_engine);
        usleep(100);
        lam_engine_reenter(&lam_engine);
    }
}

/* If the callback fails the attribute stays, unless it `must_go` or has been replaced meanwhile. */
static int delete_one(struct lam_object *owner, struct lam_attribute *attribute, bool must_go)
{
    assert(!attribute->dying);
    attribute->dying = true;
    await_copies(attribute);
    int rc = call_delete(owner, attribute->keyval, attribute->value);
    if (rc == MPI_SUCCESS || must_go || find(owner, attribute->keyval, false))
        drop(attributes_of(owner), attribute);
    else
        attribute->dying = false;
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, "delete callback of an attribute");
}

/* Deletes what find() gives, until none is left or a callback fails. */
static int delete_all(struct lam_object *owner, const struct lam_keyval *keyval)
{
    int rc = MPI_SUCCESS;
    for (struct lam_attribute *each; rc == MPI_SUCCESS && (each = find(owner, keyval, false));)
        rc = delete_one(owner, each, false);
    return rc;
}

int lam_attr_delete(struct lam_object *owner, struct lam_keyval *keyval)
{
    struct lam_attribute *attribute = find(owner, keyval, false);
    return attribute ? delete_one(owner, attribute, false) : MPI_SUCCESS;
}

int lam_attr_put(struct lam_object *owner, struct lam_keyval *keyval, void *value)
{
    lam_object_hold(keyval);
    int rc = delete_all(owner, keyval);
    if (rc == MPI_SUCCESS)
        add(attributes_of(owner), keyval, value);
    lam_object_release(keyval);
    return rc;
}

int lam_attr_get(struct lam_object *owner, int number, const char *name, void **value, bool *found)
{
    *found =
        owner->ops->predefined_attribute && owner->ops->predefined_attribute(owner, number, value);
    if (*found)
        return MPI_SUCCESS;
    struct lam_keyval *keyval;
    int rc = lam_arg_keyval(number, owner->kind, name, &keyval);
    if (rc != MPI_SUCCESS)
        return rc;
    const struct lam_attribute *attribute = find(owner, keyval, true);
    *found = attribute;
    if (attribute)
        *value = attribute->value;
    return MPI_SUCCESS;
}

int lam_attributes_delete(struct lam_object *owner)
{
    return delete_all(owner, NULL);
}

int lam_attributes_discard(struct lam_object *owner)
{
    int first = MPI_SUCCESS;
    for (struct lam_attribute *each; (each = find(owner, NULL, false));) {
        int rc = delete_one(owner, each, true);
        first = first != MPI_SUCCESS ? first : rc;
    }
    return first;
}

static int copy_one(struct lam_object *owner, struct lam_keyval *keyval,
                    struct lam_attribute_list *to)
{
    struct lam_attribute *attribute = find(owner, keyval, false);
    if (!attribute)
        return MPI_SUCCESS;
    attribute->holds++;
    void *copy = attribute->value;
    int copied, rc = call_copy(owner, keyval, attribute->value, &copy, &copied);
    if (rc == MPI_SUCCESS && copied)
        add(to, keyval, copy);
    release_attribute(attribute);
    return rc == MPI_SUCCESS ? rc : lam_fail_in_callback(rc, "copy callback of an attribute");
}

int lam_attributes_copy(struct lam_object *owner, struct lam_object *to)
{
    /* A list of the keys, in the reverse order, which the callbacks cannot reach. */
    struct lam_attribute_list pending = {0};
    for (const struct lam_attribute *each = attributes_of(owner)->newest; each; each = each->older)
        if (!each->dying)
            add(&pending, each->keyval, NULL);
    int rc = MPI_SUCCESS;
    while (pending.newest) {
        if (rc == MPI_SUCCESS)
            rc = copy_one(owner, pending.newest->keyval, attributes_of(to));
        drop(&pending, pending.newest);
    }
    return rc;
}
