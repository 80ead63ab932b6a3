/* Divides the time of the program's threads into calls and the computing between them.
 *
 * A call runs in a track. A thread returns to the track that it had, unless another has taken that
 * meanwhile, so there are only as many tracks as there have been calls at once. */
#pragma once

#include "libmpi/profile/recording.h"

struct lam_track {
    struct lam_interval now; /* What the track is doing, without an end. */
    enum lam_call_manner manner;
    bool has_stepped;   /* See lam_track_step_ns(). */
    int64_t counted_ns; /* Up to when the call's time is in its site's figures. */
    int64_t polling_ns; /* When the polls began that have found nothing so far; or 0. */
};

/* This thread begins a call, or goes on with one after a callback. */
struct lam_track *lam_track_enter(lam_site_id site);

/* It leaves that call, for good or for a callback. */
void lam_track_leave(void);

/* The track of this thread's call, until the lock is next given up; or NULL. */
struct lam_track *lam_track_current(void);

/* The time of a step that the call takes now. A call's first step counts as taken at its start,
 * which spares a reading of the clock. `last_ns` is that of the step before with the same key. */
int64_t lam_track_step_ns(struct lam_track *track, int64_t last_ns);

static inline void lam_track_count_message(const struct lam_track *track, uint64_t bytes)
{
    lam_site_figures_add_message(&lam_recording.sites[track->now.site].figures, bytes);
}

/* From now on the call needs this. `need` gives the fields `need`, `peer`, `key` and `number`. */
void lam_track_set_need(struct lam_track *track, struct lam_interval need);

/* The call has found the message `number` from `peer`, which may be the one that it waited for. */
void lam_track_find_message(struct lam_track *track, int peer, uint32_t engine, uint32_t number);

/* Counts the time of the calls that are under way. */
void lam_tracks_count_until(int64_t now_ns);

/* Adds what the tracks are doing, and how long they have overlapped, to a copy of the recording. */
void lam_tracks_add_unfinished(struct lam_rank_profile *profile);
