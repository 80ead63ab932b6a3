/* Attributes: values that the program caches on an object, under keys that carry callbacks. */
#pragma once

#include "libmpi/core/object.h"

struct lam_attribute;

/* The program's number for a key is its index. Each attribute holds its key. */
struct lam_keyval {
    struct lam_object object;
    enum lam_kind serves;
    bool freed;
    /* Their types follow from `serves`. In every ABI, those that do nothing are NULL. */
    lam_any_function *copy, *delete;
    void *state;
    bool owns_state; /* A binding has put one from malloc() in place of the program's. */
};

/* An object's attributes. It starts as {0}. */
struct lam_attribute_list {
    struct lam_attribute *newest;
    void *by_key; /* A search tree, of the newest attribute with each key. */
};

/* For a dup call: runs the copy callbacks of the attributes of `owner`, oldest first, and adds what
 * they give to `to`. After a failure the caller still has to delete those. */
int lam_attributes_copy(struct lam_object *owner, struct lam_object *to);

/* Runs the delete callbacks, newest first, while the owner's handle is still valid. It stops at one
 * that fails, whose attribute stays. */
int lam_attributes_delete(struct lam_object *owner);

/* The same for an owner that must go whatever the callbacks say. Returns the first failure. */
int lam_attributes_discard(struct lam_object *owner);

/* Finds a key that the program has made for this kind of object. */
int lam_arg_keyval(int number, enum lam_kind kind, const char *name, struct lam_keyval **keyval);
