/* Reads hints. The standard ignores spaces around a boolean, an integer and each item of a list.
 * Wherever these take an `info`, it may be NULL. */
#pragma once

#include "libmpi/info/info.h"

/* 1 for "true", 0 for "false", and -1 if the key is missing or has any other value. */
int lam_hint_flag(const struct lam_info *info, const char *key);

/* Leaves `value` alone if the key is missing, or fails if it is no number from `min` to `max`. */
int lam_hint_number(const struct lam_info *info, const char *key, long min, long max, long *value,
                    struct lam_error *error);

#define LAM_ALIGNMENT_HINT "mpi_minimum_memory_alignment"

/* The alignment that `info` asks of memory, and at least that of a cache line. */
int lam_hint_alignment(const struct lam_info *info, int64_t *result);

/* A hint that an object keeps, for the program to read back. A table of them ends with {0}. */
struct lam_hint {
    const char *key;
    const char *initial;
    const char *words[5]; /* The values that it may have. With none, it is a boolean. */
    bool is_list;         /* It may have several, with commas between. */
    bool fixed;           /* It counts only when the object is made. */
};

/* Stores in `kept` the hints of the table to which `info` gives a valid value. */
void lam_hints_keep(struct lam_info *kept, const struct lam_hint *table,
                    const struct lam_info *info, bool object_is_new);

/* A new info object for the program: the table's defaults, overridden by any in `kept`. */
struct lam_info *lam_hints_report(const struct lam_info *kept, const struct lam_hint *table);
