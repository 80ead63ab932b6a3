/* Keeps the tracks, and logs their intervals as those end. */
#include "libmpi/profile/tracks.h"

#include "liblam/util/array.h"
#include "rpi/engine/lock.h"

static struct lam_track *tracks;
static size_t track_count, last_left;

static LAM_THREAD_LOCAL size_t own_track;
static LAM_THREAD_LOCAL bool in_call;

static int busy_count;
static int64_t busy_count_ns; /* When that last changed. */
static int64_t overlap_ns;    /* As in struct lam_rank_profile. */

static void change_busy_count(int change, int64_t now_ns)
{
    if (busy_count > 1)
        overlap_ns += (busy_count - 1) * (now_ns - busy_count_ns);
    busy_count += change;
    busy_count_ns = now_ns;
}

static bool is_busy(size_t index)
{
    return tracks[index].now.kind == LAM_INTERVAL_CALL;
}

static struct lam_track *take_track(int64_t now_ns)
{
    if (LAM_LIKELY(own_track < track_count && !is_busy(own_track)))
        return &tracks[own_track];
    for (own_track = 0; own_track < track_count; own_track++)
        if (!is_busy(own_track))
            return &tracks[own_track];
    struct lam_track *track = LAM_ARRAY_APPEND(tracks, track_count);
    track->now.start_ns = now_ns;
    track->now.track = (uint16_t)own_track;
    return track;
}

/* Ends the track's interval, and begins one that needs nothing. */
static void turn(struct lam_track *track, int64_t now_ns, enum lam_interval_kind kind,
                 lam_site_id site)
{
    track->now.end_ns = now_ns;
    lam_interval_log_add(&lam_recording.samples, &track->now);
    if (track->now.kind == LAM_INTERVAL_CALL)
        lam_interval_log_add(&lam_recording.details, &track->now);
    track->now = (struct lam_interval){.start_ns = now_ns,
                                       .site = site,
                                       .peer = LAM_NO_PEER,
                                       .track = track->now.track,
                                       .kind = kind};
}

struct lam_track *lam_track_enter(lam_site_id site)
{
    int64_t now_ns = lam_recording_now_ns();
    struct lam_track *track = take_track(now_ns);
    turn(track, now_ns, LAM_INTERVAL_CALL, site);
    track->counted_ns = now_ns;
    track->has_stepped = false;
    track->manner = lam_recording_site(site)->manner;
    if (track->manner != LAM_MANNER_POLLS && track->manner != LAM_MANNER_PEEKS)
        track->polling_ns = 0;
    else if (!track->polling_ns)
        track->polling_ns = now_ns;
    change_busy_count(1, now_ns);
    in_call = true;
    return track;
}

static void count_until(struct lam_track *track, int64_t now_ns)
{
    lam_recording.sites[track->now.site].figures.time_ns += (uint64_t)(now_ns - track->counted_ns);
    track->counted_ns = now_ns;
}

void lam_track_leave(void)
{
    struct lam_track *track = lam_track_current();
    if (!track)
        return;
    int64_t now_ns = lam_recording_now_ns();
    count_until(track, now_ns);
    turn(track, now_ns, LAM_INTERVAL_COMPUTING, track->now.site);
    change_busy_count(-1, now_ns);
    last_left = own_track;
    in_call = false;
}

struct lam_track *lam_track_current(void)
{
    return in_call ? &tracks[own_track] : NULL;
}

int64_t lam_track_step_ns(struct lam_track *track, int64_t last_ns)
{
    bool is_first = !track->has_stepped && track->now.start_ns >= last_ns;
    track->has_stepped = true;
    return is_first ? track->now.start_ns : lam_recording_now_ns();
}

void lam_track_set_need(struct lam_track *track, struct lam_interval need)
{
    struct lam_interval *now = &track->now;
    if (now->need == need.need && now->peer == need.peer && now->key == need.key &&
        (need.need != LAM_CALL_NEEDS_GROUP || now->number == need.number))
        return;
    if (now->need != LAM_CALL_NEEDS_NOTHING) {
        turn(track, lam_recording_now_ns(), LAM_INTERVAL_CALL, now->site);
        now->continued = true;
    }
    now->need = need.need;
    now->peer = need.peer;
    now->key = need.key;
    now->number = need.number;
}

/* The polls that came to nothing were waiting for the message that the last one has found. */
static void explain_polls(struct lam_interval_log *log, const struct lam_track *track)
{
    for (size_t i = log->count; i > 0 && log->items[i - 1].end_ns >= track->polling_ns; i--) {
        struct lam_interval *poll = &log->items[i - 1];
        if (poll->kind == LAM_INTERVAL_CALL && poll->track == track->now.track &&
            poll->start_ns >= track->polling_ns) {
            poll->need = LAM_CALL_NEEDS_MESSAGE;
            poll->peer = track->now.peer;
            poll->key = track->now.key;
            poll->number = track->now.number;
        }
    }
}

void lam_track_find_message(struct lam_track *track, int peer, uint32_t engine, uint32_t number)
{
    struct lam_interval *now = &track->now;
    bool has_waited = now->need == LAM_CALL_NEEDS_MESSAGE;
    bool takes_any = now->peer == LAM_NO_PEER ||
                     (track->manner == LAM_MANNER_CHOOSES && now->number == LAM_ANY_NUMBER);
    if (!track->polling_ns &&
        !(has_waited && (takes_any || (now->peer == peer && now->key == engine))))
        return;
    now->need = LAM_CALL_NEEDS_MESSAGE;
    now->peer = peer;
    now->key = engine;
    now->number = number;
    if (track->polling_ns) {
        explain_polls(&lam_recording.samples, track);
        explain_polls(&lam_recording.details, track);
        track->polling_ns = 0;
    }
}

void lam_tracks_count_until(int64_t now_ns)
{
    change_busy_count(0, now_ns);
    for (size_t i = 0; i < track_count; i++)
        if (is_busy(i))
            count_until(&tracks[i], now_ns);
}

/* The thread of an idle track may be long gone, so only the last to be left counts as computing. */
void lam_tracks_add_unfinished(struct lam_rank_profile *profile)
{
    profile->overlap_ns = overlap_ns;
    for (size_t i = 0; i < track_count; i++) {
        struct lam_interval interval = tracks[i].now;
        interval.end_ns = profile->taken_ns;
        interval.unfinished = !profile->finalized;
        if (is_busy(i) || i == last_left)
            lam_recording_add_extra(&profile->samples, &interval);
        if (is_busy(i) && lam_recording.details.limit)
            lam_recording_add_extra(&profile->details, &interval);
    }
}
