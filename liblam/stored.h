/* A file of a checkpoint. docs/checkpoints.md gives the format, which is a promise to users.
 *
 *     | "LAMINACR" | version | fields | checksum of all before |
 *
 * A number is 8 bytes, least significant first. A text is a number, its length, and then its bytes.
 * No field fails on the spot: after the first failure, reading yields zeros and writing does
 * nothing, and lam_stored_close() says what went wrong. */
#ifndef LAM_STORED_H
#define LAM_STORED_H

#include "liblam/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LAM_STORED_VERSION = 1 };

struct lam_stored;

/* What tells one file from any other. */
struct lam_stored_seal {
    uint64_t bytes, checksum;
};

/* These always return a file, which must be closed. */
struct lam_stored *lam_stored_create(const char *path);
struct lam_stored *lam_stored_open(const char *path);

/* Ends a new file and syncs it, or reads the rest of an old one and checks it. Damage is reported
 * before anything that lam_stored_fail() was told, which it may well have caused. `seal` may be
 * NULL. */
int lam_stored_close(struct lam_stored *file, struct lam_stored_seal *seal,
                     struct lam_error *error);

/* Notes a failure, unless there has been one. */
void lam_stored_fail(struct lam_stored *file, const char *format, ...) LAM_PRINTF(2, 3);

/* Why the file has failed, or NULL. */
const char *lam_stored_failure(const struct lam_stored *file);

void lam_stored_put_bytes(struct lam_stored *file, const void *bytes, uint64_t length);
void lam_stored_put_number(struct lam_stored *file, uint64_t number);
void lam_stored_put_text(struct lam_stored *file, const char *text);

/* With `bytes` NULL, skips them. */
void lam_stored_get_bytes(struct lam_stored *file, void *bytes, uint64_t length);
uint64_t lam_stored_get_number(struct lam_stored *file, uint64_t max);

/* A count of things that follow, each of which takes a byte or more. */
uint64_t lam_stored_get_count(struct lam_stored *file);

/* For the caller to free(). */
char *lam_stored_get_text(struct lam_stored *file);

/* Whether it is a regular file that starts, as far as it goes, as those of a checkpoint do. */
bool lam_stored_recognize(const char *path);

/* Fails unless the file has this size and ends with this checksum. It reads no more than that. */
int lam_stored_check_seal(const char *path, struct lam_stored_seal seal, struct lam_error *error);

#endif
