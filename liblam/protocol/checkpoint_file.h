/* A file of a checkpoint. docs/checkpoints.md gives the format, which is a promise to users.
 *
 *     | "LAMINACR" | version | fields | checksum of all before |
 *
 * A number is 8 bytes, least significant first. A text is a number and then so many bytes.
 * A length is a number and, since version 2, the checksum of all that is before that checksum.
 * No field fails on the spot: after the first failure, reading yields zeros and writing does
 * nothing, and lam_stored_close() says what went wrong. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAM_STORED_MAGIC "LAMINACR"
enum { LAM_STORED_MAGIC_BYTES = 8, LAM_STORED_VERSION = 4 };

struct lam_stored;

/* What tells one file from any other. */
struct lam_stored_seal {
    uint64_t bytes, checksum;
};

/* These always return a file, which must be closed. */
struct lam_stored *lam_stored_create(const char *path);
struct lam_stored *lam_stored_open(const char *path);

/* From 1 to LAM_STORED_VERSION, unless the file has failed. */
int lam_stored_version(const struct lam_stored *file);

/* Checks the checksum of a small file before its fields are read. A larger one is damaged. */
void lam_stored_check_small(struct lam_stored *file, uint64_t most_bytes);

/* Ends a new file and syncs it, or checks an old one. Damage is reported before anything that
 * lam_stored_fail() was told, which it may well have caused, unless much is left to read. `seal`
 * may be NULL. */
int lam_stored_close(struct lam_stored *file, struct lam_stored_seal *seal,
                     struct lam_error *error);

/* Notes a failure, unless there has been one. */
void lam_stored_fail(struct lam_stored *file, const char *format, ...) LAM_PRINTF(2, 3);

/* Notes that the last field has a value that no sound file has. */
void lam_stored_fail_malformed(struct lam_stored *file);

/* Why the file has failed, or NULL. */
const char *lam_stored_failure(const struct lam_stored *file);

void lam_stored_put_bytes(struct lam_stored *file, const void *bytes, uint64_t length);
void lam_stored_put_number(struct lam_stored *file, uint64_t number);
void lam_stored_put_length(struct lam_stored *file, uint64_t length);
void lam_stored_put_text(struct lam_stored *file, const char *text);

/* With `bytes` NULL, skips them. */
void lam_stored_get_bytes(struct lam_stored *file, void *bytes, uint64_t length);
uint64_t lam_stored_get_number(struct lam_stored *file, uint64_t max);

/* A count of things that follow, each of which takes a byte or more. */
uint64_t lam_stored_get_length(struct lam_stored *file);

/* Fails the file unless it is safe to allocate for the length that has just been read. In version
 * 1, a long one is proved by reading ahead to the file's checksum. */
void lam_stored_vouch_for(struct lam_stored *file, uint64_t length);

/* For the caller to free(). */
char *lam_stored_get_text(struct lam_stored *file);

/* Whether it is a regular file that starts, as far as it goes, with these LAM_STORED_MAGIC_BYTES.
 */
bool lam_stored_recognize(const char *path, const char *expected);

/* Fails unless the file has this size and ends with this checksum. It reads no more than that. */
int lam_stored_check_seal(const char *path, struct lam_stored_seal seal, struct lam_error *error);
