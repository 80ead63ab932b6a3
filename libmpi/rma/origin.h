/* The origin's side of the operations that a target's engine carries out. */
#pragma once

#include "libmpi/p2p/request.h"
#include "libmpi/rma/access.h"

/* Sends an operation of any sort. It waits only if very many on that target are pending. */
lam_access_method lam_origin_issue;

/* A pending request, for an operation whose target is `rank`. */
struct lam_request *lam_origin_request(const struct lam_win *win, int rank);

/* Makes sure that lam_origin_await() will also wait until the target has applied the operations. */
void lam_origin_confirm(struct lam_win *win, struct lam_target *target);

/* Waits until the operations so far are complete here, and returns the first error among them. */
int lam_origin_await(struct lam_win *win, struct lam_target *target);

/* For every target: the first awaits, and the second confirms and awaits. Like the two above, they
 * return at once where nothing has been sent, so they may be called on any window. */
int lam_origin_await_all(struct lam_win *win);
int lam_origin_flush_all(struct lam_win *win);

/* The error that a refusal stands for. */
int lam_refusal_explain(const struct lam_win *win, const struct lam_target *target,
                        struct lam_refusal refusal) __attribute__((cold));

/* The parts of the frame handler that deal with an ANSWER; see rpi/engine/frame.h. */
void lam_origin_take(struct lam_target *target, const struct lam_rma_header *answer,
                     uint64_t offset, const void *bytes, size_t count);
void *lam_origin_place(const struct lam_target *target, uint64_t offset);
void lam_origin_lose(struct lam_target *target);
