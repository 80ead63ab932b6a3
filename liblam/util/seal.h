/* Authenticated encryption for one connection between daemons.
 *
 * Each direction has a key of its own from liblam/util/exchange.h, and messages are numbered, so
 * none can be replayed, reordered or reflected. */
#pragma once

#include "liblam/util/exchange.h"

#include <stdint.h>

enum { LAM_SEAL_TAG_BYTES = 16 };

/* It starts as zeros, and lam_exchange_finish() fills in the keys. */
struct lam_seal {
    struct lam_keys keys;
    uint64_t sent, received;
};

/* These work in place. The tag follows the `length` bytes, and covers `label` too. */
void lam_seal_close(struct lam_seal *seal, uint32_t label, unsigned char *bytes, size_t length);
bool lam_seal_open(struct lam_seal *seal, uint32_t label, unsigned char *bytes, size_t length);
