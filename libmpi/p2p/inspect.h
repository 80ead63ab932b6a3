/* What this rank tells mpitask and mpimsg. */
#ifndef LAM_INSPECT_H
#define LAM_INSPECT_H

#include "liblam/record.h"

#include <stddef.h>

/* Describes the current call. `subject` is a struct lam_about, or NULL. */
void lam_inspect_wait(const void *subject, struct lam_record_wait *record);

/* The list_messages of struct lam_runtime_events. It runs in the helper thread. */
struct lam_record_message *lam_inspect_messages(size_t limit, size_t *count);

#endif
