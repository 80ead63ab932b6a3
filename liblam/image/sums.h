/* A long file that many processes have open is checksummed by one of them, which leaves a note for
 * the rest. The note is named by the file's inode, size and times, so any change outdates it. */
#pragma once

#include <stdint.h>

#define LAM_SUM_SUFFIX ".sum"

/* The checksum of the file's first `bytes`. `notes` is the directory of copies, or NULL if the file
 * must be read. Fails as lam_plain_pass() does, and like it takes no lock of the C library. */
int lam_sum_of(int descriptor, uint64_t bytes, const char *notes, uint64_t *checksum);
