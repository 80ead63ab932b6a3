/* Adds up the figures of call sites, and codes a rank's profile. */
#include "liblam/protocol/profile.h"

#include "liblam/util/memory.h"

#include <stdlib.h>

void lam_site_figures_add_message(struct lam_site_figures *figures, uint64_t bytes)
{
    int size_class = (63 - __builtin_clzll(bytes | 1)) / 2;
    figures->size_classes[LAM_MIN(size_class, LAM_SIZE_CLASSES - 1)]++;
    figures->least_bytes = figures->messages++ ? LAM_MIN(figures->least_bytes, bytes) : bytes;
    figures->most_bytes = LAM_MAX(figures->most_bytes, bytes);
    figures->bytes += bytes;
}

void lam_site_figures_add(struct lam_site_figures *figures, const struct lam_site_figures *more)
{
    if (more->messages && (!figures->messages || more->least_bytes < figures->least_bytes))
        figures->least_bytes = more->least_bytes;
    figures->most_bytes = LAM_MAX(figures->most_bytes, more->most_bytes);
    figures->calls += more->calls;
    figures->time_ns += more->time_ns;
    figures->messages += more->messages;
    figures->bytes += more->bytes;
    for (int i = 0; i < LAM_SIZE_CLASSES; i++)
        figures->size_classes[i] += more->size_classes[i];
}

static void *code_items(struct lam_wire *wire, void *items, size_t *count, size_t item_bytes)
{
    if (!wire->reading) {
        lam_wire_put_bytes(wire, items, *count * item_bytes);
        return items;
    }
    size_t length;
    const void *bytes = lam_wire_get_bytes(wire, &length);
    *count = length / item_bytes;
    return lam_duplicate(bytes, *count, item_bytes);
}

static void code_log(struct lam_wire *wire, struct lam_interval_log *log)
{
    lam_wire_code_raw(wire, &log->windows, sizeof log->windows);
    log->items = code_items(wire, log->items, &log->count, sizeof *log->items);
}

void lam_rank_profile_code(struct lam_wire *wire, struct lam_rank_profile *profile)
{
    lam_wire_code_raw(wire, &profile->opened_ns, sizeof profile->opened_ns);
    lam_wire_code_raw(wire, &profile->taken_ns, sizeof profile->taken_ns);
    lam_wire_code_raw(wire, &profile->overlap_ns, sizeof profile->overlap_ns);
    lam_wire_code_bool(wire, &profile->finalized);
    lam_wire_code_bool(wire, &profile->crowded);
    profile->sites = code_items(wire, profile->sites, &profile->site_count, sizeof *profile->sites);
    profile->traffic =
        code_items(wire, profile->traffic, &profile->traffic_count, sizeof *profile->traffic);
    code_log(wire, &profile->samples);
    code_log(wire, &profile->steps);
    code_log(wire, &profile->details);
}

void lam_rank_profile_destroy(struct lam_rank_profile *profile)
{
    free(profile->sites);
    free(profile->traffic);
    free(profile->samples.items);
    free(profile->steps.items);
    free(profile->details.items);
    *profile = (struct lam_rank_profile){0};
}
