/* Logs of one-sided accesses to one target, and the conflicts among them.
 *
 * Two accesses conflict if they overlap and one writes, unless both are accumulates on the same
 * elements, or one origin made both and had completed the first before it made the second. */
#pragma once

#include "liblam/protocol/wire.h"
#include "libmpi/observer/site.h"
#include "libmpi/rma/observed.h"

/* One span of an operation. It goes on the wire. */
struct lam_logged_span {
    int64_t low, high;
    uint64_t issued, completed; /* Counted in its origin's operations. */
    int32_t origin;
    uint32_t site;         /* A lam_site_id, or an index if the log has `sites`. */
    uint8_t element_bytes; /* Of an accumulate, and otherwise 0. */
    bool is_real, writes, fetches;
};

/* It starts zeroed. */
struct lam_access_log {
    struct lam_logged_span *spans;
    size_t count, settled;  /* The first so many have been through a local flush. */
    struct lam_site *sites; /* In a log that has been received. */
    size_t site_count;
    bool is_partial; /* It has left out some spans, to bound its memory. */
};

/* Adds an operation of the current call, which moves so many bytes. */
void lam_access_log_add(struct lam_access_log *log, const struct lam_window_access *access,
                        int64_t bytes);

/* Notes that the operations so far which fetch something are complete. */
void lam_access_log_flush_locally(struct lam_access_log *log);

void lam_access_log_put(const struct lam_access_log *log, struct lam_wire *wire);

/* Adds what another rank has put. */
void lam_access_log_merge(struct lam_access_log *log, struct lam_wire *wire);

void lam_access_log_site(const struct lam_access_log *log, const struct lam_logged_span *span,
                         struct lam_site *site);

/* Reports the conflicts, and leaves the spans sorted by their starts. */
void lam_access_log_check(struct lam_access_log *log, const struct lam_win *win, int target);

/* Leaves the log empty. */
void lam_access_log_clear(struct lam_access_log *log);
