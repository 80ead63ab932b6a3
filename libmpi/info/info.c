/* Info objects. They hold a few entries each, so a search is linear. */
#include "libmpi/info/info.h"

#include "api/info.h"
#include "liblam/util/array.h"

#include <stdio.h>
#include <stdlib.h>

static void destroy(struct lam_object *object)
{
    lam_info_destroy((struct lam_info *)object);
}

const struct lam_object_ops lam_info_object_ops = {.kind = LAM_KIND_INFO, .destroy = destroy};

struct lam_info *lam_info_copy(const struct lam_info *model)
{
    struct lam_info *info = lam_allocate(1, sizeof *info);
    lam_object_add(&info->object, &lam_info_object_ops);
    for (int i = 0; model && i < model->count; i++)
        lam_info_store(info, model->entries[i].key, model->entries[i].value);
    return info;
}

static void free_entry(struct lam_info_entry *entry)
{
    free(entry->key);
    free(entry->value);
}

void lam_info_destroy(struct lam_info *info)
{
    if (!info)
        return;
    for (int i = 0; i < info->count; i++)
        free_entry(&info->entries[i]);
    lam_object_remove(&info->object);
    free(info->entries);
    free(info);
}

static struct lam_info_entry *find_entry(const struct lam_info *info, const char *key)
{
    for (int i = 0; info && i < info->count; i++)
        if (strcmp(info->entries[i].key, key) == 0)
            return &info->entries[i];
    return NULL;
}

const char *lam_info_find(const struct lam_info *info, const char *key)
{
    const struct lam_info_entry *entry = find_entry(info, key);
    return entry ? entry->value : NULL;
}

void lam_info_store(struct lam_info *info, const char *key, const char *value)
{
    /* Some ABIs have no room for the standard's longest key, so their programs cannot name it. */
    if (strlen(key) >= MPI_MAX_INFO_KEY)
        return;
    struct lam_info_entry fresh = {lam_format("%s", key),
                                   lam_format("%.*s", MPI_MAX_INFO_VAL, value)};
    struct lam_info_entry *entry = find_entry(info, key);
    if (entry)
        free_entry(entry);
    else
        entry = LAM_ARRAY_APPEND(info->entries, info->count);
    *entry = fresh;
}

void lam_info_store_number(struct lam_info *info, const char *key, long long value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", value);
    lam_info_store(info, key, text);
}

void lam_info_store_memory_kinds(struct lam_info *info)
{
    lam_info_store(info, "mpi_memory_alloc_kinds", "mpi,system");
}

void lam_text_give(const char *text, char *buffer, int *length)
{
    if (buffer && *length > 0)
        snprintf(buffer, (size_t)*length, "%s", text);
    *length = (int)strlen(text) + 1;
}

int lam_arg_text_room(const char *buffer, int length, const char *name, const char *length_name)
{
    int rc = lam_arg_natural(length, MPI_ERR_ARG, length_name);
    return rc != MPI_SUCCESS ? rc : lam_arg_array(buffer, length, name);
}

int lam_arg_info_key(const char *key)
{
    if (!key || !*key)
        return lam_fail(MPI_ERR_INFO_KEY, "key is %s", key ? "empty" : "NULL");
    return lam_arg_length(key, MPI_MAX_INFO_KEY - 1, MPI_ERR_INFO_KEY, "key");
}

int lam_arg_optional_info(MPI_Info handle, const char *name, struct lam_info **info)
{
    *info = NULL;
    if (handle == MPI_INFO_NULL)
        return MPI_SUCCESS;
    return LAM_ARG_OBJECT(handle, LAM_KIND_INFO, MPI_ERR_INFO, name, *info);
}

int lam_info_dup(struct lam_info *info, struct lam_info **copy)
{
    *copy = lam_info_copy(info);
    return MPI_SUCCESS;
}

int lam_info_free(struct lam_info *info)
{
    if (lam_object_is_predefined(&info->object))
        return lam_fail(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    lam_object_remove(&info->object);
    lam_object_release(info);
    return MPI_SUCCESS;
}

int lam_info_set(struct lam_info *info, const char *key, const char *value)
{
    if (!value)
        return lam_fail(MPI_ERR_INFO_VALUE, "value is NULL");
    int rc = lam_arg_length(value, MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE, "value");
    if (rc == MPI_SUCCESS)
        lam_info_store(info, key, value);
    return rc;
}

int lam_info_delete(struct lam_info *info, const char *key)
{
    struct lam_info_entry *entry = find_entry(info, key);
    if (!entry)
        return lam_fail(MPI_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
    free_entry(entry);
    info->count--;
    memmove(entry, entry + 1, (size_t)(info->entries + info->count - entry) * sizeof *entry);
    return MPI_SUCCESS;
}

int lam_info_get_string(struct lam_info *info, const char *key, int *length, char *buffer,
                        bool *found)
{
    int rc = lam_arg_text_room(buffer, *length, "value", "*buflen");
    const char *value = lam_info_find(info, key);
    *found = value;
    if (rc == MPI_SUCCESS && value)
        lam_text_give(value, buffer, length);
    return rc;
}

/* Here the length leaves out the NUL. */
int lam_info_get(struct lam_info *info, const char *key, int length, char *buffer, bool *found)
{
    int room = LAM_MIN(length, MPI_MAX_INFO_VAL) + 1;
    return lam_info_get_string(info, key, &room, buffer, found);
}

int lam_info_get_valuelen(struct lam_info *info, const char *key, int *length, bool *found)
{
    const char *value = lam_info_find(info, key);
    *found = value;
    if (value)
        *length = (int)strlen(value);
    return MPI_SUCCESS;
}

int lam_info_get_nthkey(struct lam_info *info, int n, char *key)
{
    if (n < 0 || n >= info->count)
        return lam_fail(MPI_ERR_ARG, "n is %d, but info has %d keys", n, info->count);
    snprintf(key, MPI_MAX_INFO_KEY, "%s", info->entries[n].key);
    return MPI_SUCCESS;
}
