/* The stored form of a log's entries. */
#include "libmpi/cr/entry.h"

#include "libmpi/engine/engine.h"
#include "rpi/engine/queue.h"

#include <limits.h>
#include <stdlib.h>

static void put_choice(struct lam_stored *file, int value)
{
    lam_stored_put_number(file, value == LAM_ANY ? UINT64_MAX : (uint64_t)value);
}

static int get_choice(struct lam_stored *file, int max, bool may_be_any)
{
    uint64_t value = lam_stored_get_number(file, may_be_any ? UINT64_MAX : (uint64_t)max);
    return value > (uint64_t)max ? LAM_ANY : (int)value;
}

void lam_entry_put(struct lam_stored *file, const struct lam_entry *entry)
{
    lam_stored_put_number(file, entry->kind);
    lam_stored_put_text(file, entry->lineage);
    put_choice(file, entry->rank);
    put_choice(file, entry->tag);
    if (entry->kind == LAM_ENTRY_WILDCARD)
        return;
    lam_stored_put_number(file, (uint64_t)entry->process);
    if (entry->kind == LAM_ENTRY_LATE) {
        lam_stored_put_length(file, entry->length);
        lam_stored_put_bytes(file, entry->data, entry->length);
        return;
    }
    lam_stored_put_number(file, entry->length);
    if (entry->kind == LAM_ENTRY_EARLY) {
        lam_stored_put_number(file, entry->taken);
        lam_stored_put_number(file, entry->checksum);
    }
}

static void get_message(struct lam_stored *file, struct lam_entry *entry)
{
    entry->process = get_choice(file, lam_self->size - 1, false);
    if (entry->kind != LAM_ENTRY_LATE) {
        entry->length = lam_stored_get_number(file, INT64_MAX);
        if (entry->kind == LAM_ENTRY_PROBED)
            return;
        entry->taken = lam_stored_get_number(file, entry->length);
        entry->checksum = lam_stored_get_number(file, UINT64_MAX);
        return;
    }
    entry->length = lam_stored_get_length(file);
    lam_stored_vouch_for(file, entry->length);
    if (lam_stored_failure(file))
        return;
    if (!(entry->data = malloc(entry->length + 1)))
        lam_stored_fail(file, "there is no memory for a message of %ju bytes",
                        (uintmax_t)entry->length);
    lam_stored_get_bytes(file, entry->data, entry->length);
}

bool lam_entry_get(struct lam_stored *file, struct lam_entry *entry)
{
    uint64_t last_kind = lam_stored_version(file) < 2 ? LAM_ENTRY_WILDCARD : LAM_ENTRY_PROBED;
    *entry =
        (struct lam_entry){.kind = (enum lam_entry_kind)lam_stored_get_number(file, last_kind)};
    if (entry->kind == LAM_ENTRY_END)
        return false;
    bool wild = entry->kind == LAM_ENTRY_WILDCARD;
    entry->lineage = lam_stored_get_text(file);
    entry->rank = get_choice(file, lam_self->size - 1, wild);
    entry->tag = get_choice(file, INT_MAX, wild);
    if (!wild)
        get_message(file, entry);
    return true;
}
