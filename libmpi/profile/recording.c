/* Keeps the table of sites, and copies the recording for mpirun. */
#include "libmpi/profile/recording.h"

#include "liblam/util/array.h"
#include "liblam/util/text.h"

struct lam_recording lam_recording;

static enum lam_call_manner manner_of(const char *call)
{
    static const char *const patterns[] = {
        [LAM_MANNER_CHOOSES] = "MPI_Wait@(any|some)",
        [LAM_MANNER_POLLS] = "MPI_@(Test?(all|any|some)|I?(m)probe)",
        [LAM_MANNER_PEEKS] = "MPI_Request_get_status*",
        [LAM_MANNER_AWAITS_EPOCH] = "MPI_Win_@(start|complete|wait)",
        [LAM_MANNER_LOCKS] = "MPI_Win_lock?(_all)",
        [LAM_MANNER_FINALIZES] = "MPI_Finalize",
    };
    for (size_t manner = LAM_MANNER_PLAIN + 1; manner < LAM_LENGTH(patterns); manner++)
        if (lam_text_matches(call, patterns[manner]))
            return (enum lam_call_manner)manner;
    return LAM_MANNER_PLAIN;
}

struct lam_recorded_site *lam_recording_site(lam_site_id id)
{
    while (lam_recording.site_count <= id)
        (void)LAM_ARRAY_APPEND(lam_recording.sites, lam_recording.site_count);
    struct lam_recorded_site *site = &lam_recording.sites[id];
    if (LAM_UNLIKELY(!site->is_known)) {
        site->manner = manner_of(lam_site_call(id));
        site->is_known = true;
    }
    return site;
}

void lam_recording_add_extra(struct lam_interval_log *copy, const struct lam_interval *interval)
{
    if (copy->count == copy->limit) {
        copy->limit = copy->count + copy->count / 4 + 16;
        copy->items = lam_reallocate(copy->items, copy->limit, sizeof *copy->items);
    }
    copy->items[copy->count++] = *interval;
}

static struct lam_interval_log copy_log(const struct lam_interval_log *log)
{
    return (struct lam_interval_log){lam_duplicate(log->items, log->count, sizeof *log->items),
                                     log->count, log->count, log->windows};
}

static void copy_traffic(struct lam_rank_profile *profile, enum lam_traffic_kind kind)
{
    struct lam_traffic_run *run = NULL;
    for (int rank = 0; rank < lam_self->size; rank++) {
        uint64_t bytes = lam_recording.peers[rank].bytes[kind];
        if (bytes == 0) {
            run = NULL;
        } else if (run && run->bytes == bytes) {
            run->last = rank;
        } else {
            run = LAM_ARRAY_APPEND(profile->traffic, profile->traffic_count);
            *run = (struct lam_traffic_run){bytes, rank, rank, kind};
        }
    }
}

struct lam_rank_profile lam_recording_copy(int64_t now_ns)
{
    struct lam_rank_profile profile = {.taken_ns = now_ns,
                                       .samples = copy_log(&lam_recording.samples),
                                       .steps = copy_log(&lam_recording.steps),
                                       .details = copy_log(&lam_recording.details),
                                       .site_count = lam_recording.site_count};
    profile.sites = lam_allocate(profile.site_count, sizeof *profile.sites);
    for (lam_site_id id = 1; id < profile.site_count; id++) {
        if (lam_recording.sites[id].is_known) {
            lam_site_describe(&profile.sites[id].site, id);
            profile.sites[id].figures = lam_recording.sites[id].figures;
        }
    }
    for (enum lam_traffic_kind kind = 0; kind < LAM_TRAFFIC_KINDS; kind++)
        copy_traffic(&profile, kind);
    return profile;
}
