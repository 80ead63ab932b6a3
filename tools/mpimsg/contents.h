/* The items of a message, in the notation of its datatype. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "tools/common/format/json.h"

/* The largest item of any basic datatype. */
enum { LAM_ITEM_BYTES = 32 };

/* The first `limit` items of a snapshot's one message: an array of numbers, or of strings for
 * characters and for what only hexadecimal bytes can show. Null if the sender still has them. */
json_t *lam_contents_list(const struct lam_snapshot *snapshot, int64_t limit);

void lam_contents_print(const struct lam_snapshot *snapshot, int64_t limit);
