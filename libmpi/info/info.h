/* Info objects: keys with values, in the order in which they were first set. */
#pragma once

#include "libmpi/core/object.h"

struct lam_info_entry {
    char *key, *value;
};

struct lam_info {
    struct lam_object object;
    int count;
    struct lam_info_entry *entries;
};

extern const struct lam_object_ops lam_info_object_ops;

/* Makes MPI_INFO_ENV. */
void lam_info_prepare(void);

/* Fills MPI_INFO_ENV, once the library is open. */
void lam_info_describe_world(const char *thread_level);

/* A new object with the entries of `model`, or with none if that is NULL. */
struct lam_info *lam_info_copy(const struct lam_info *model);

/* `info` may be NULL. */
void lam_info_destroy(struct lam_info *info);

/* Adds or replaces an entry, with copies of both strings. */
void lam_info_store(struct lam_info *info, const char *key, const char *value);
void lam_info_store_number(struct lam_info *info, const char *key, long long value);

/* Says which kinds of memory the library supports, as every object's hints must. */
void lam_info_store_memory_kinds(struct lam_info *info);

/* The key's value, or NULL if it has none or `info` is NULL. It lasts until the key changes. */
const char *lam_info_find(const struct lam_info *info, const char *key);

/* Returns text as MPI_Info_get_string() does: `*length` is the room in `buffer`, which may be 0,
 * and becomes the room that the whole text needs, with its NUL. */
void lam_text_give(const char *text, char *buffer, int *length);

/* Checks a buffer and its room, for lam_text_give(). */
int lam_arg_text_room(const char *buffer, int length, const char *name, const char *length_name);

int lam_arg_info_key(const char *key);

/* For a handle that counts only at a root. MPI_INFO_NULL gives NULL, as a bad handle does. */
int lam_arg_optional_info(MPI_Info handle, const char *name, struct lam_info **info);
