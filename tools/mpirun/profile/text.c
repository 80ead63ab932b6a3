/* Prints a profile. In a large job the table of traffic has a row for each run of ranks. */
#include "tools/mpirun/profile/text.h"

#include "liblam/util/array.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/format/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SITES = 12, MOST_ROWS = 16, WIDEST_PLACE = 60 };

/* All the calls of one function. */
struct function_total {
    char call[LAM_RECORD_NAME];
    uint64_t calls, time_ns, most_ns;
    int most_rank;
    int rank;         /* The one that is being added, */
    uint64_t rank_ns; /* and its time so far. */
};

static double mean_s(const struct lam_job_profile *profile, uint64_t time_ns)
{
    return (double)time_ns / 1e9 / profile->present_count;
}

static double percent(const struct lam_job_profile *profile, uint64_t time_ns)
{
    return 100.0 * (double)time_ns / (double)LAM_MAX(profile->whole_ns, 1);
}

static struct lam_cell sizes_of(const struct lam_site_figures *figures)
{
    if (figures->messages == 0)
        return lam_cell_format("-");
    struct lam_cell mean = lam_cell_amount((double)figures->bytes / (double)figures->messages);
    if (figures->least_bytes == figures->most_bytes)
        return mean;
    return lam_cell_format("%s (%s-%s)", mean.text,
                           lam_cell_amount((double)figures->least_bytes).text,
                           lam_cell_amount((double)figures->most_bytes).text);
}

static void print_sites(const struct lam_job_profile *profile)
{
    size_t count = LAM_MIN(profile->site_count, MOST_SITES);
    int width = (int)strlen("PLACE"), call_width = (int)strlen("CALL");
    for (const struct lam_job_site *site = profile->sites; site < profile->sites + count; site++) {
        width = LAM_MAX(width, (int)strnlen(site->place, WIDEST_PLACE));
        call_width = LAM_MAX(call_width, (int)strlen(site->call));
    }
    fprintf(stderr, "\n  %-*s  %-*s %10s %10s %10s %6s  %s\n", width, "PLACE", call_width, "CALL",
            "CALLS", "WAITING s", "TRANSFER s", "SHARE", "BYTES EACH");
    for (const struct lam_job_site *site = profile->sites; site < profile->sites + count; site++)
        fprintf(stderr, "  %-*s  %-*s %10" PRIu64 " %10.6f %10.6f %5.1f%%  %s\n", width,
                site->place, call_width, site->call, site->figures.calls,
                mean_s(profile, site->waiting_ns),
                mean_s(profile, site->figures.time_ns - site->waiting_ns),
                percent(profile, site->figures.time_ns), sizes_of(&site->figures).text);
    uint64_t rest_ns = 0;
    for (size_t i = count; i < profile->site_count; i++)
        rest_ns += profile->sites[i].figures.time_ns;
    if (count < profile->site_count)
        fprintf(stderr, "  and %zu more, with %.1f%% in all. --report lists them.\n",
                profile->site_count - count, percent(profile, rest_ns));
}

static void add_to_total(struct function_total *total, const struct lam_site_figures *figures,
                         int rank)
{
    total->rank_ns = (total->rank == rank ? total->rank_ns : 0) + figures->time_ns;
    total->rank = rank;
    total->calls += figures->calls;
    total->time_ns += figures->time_ns;
    if (total->rank_ns >= total->most_ns) {
        total->most_ns = total->rank_ns;
        total->most_rank = rank;
    }
}

static struct function_total *sum_functions(const struct lam_job_profile *profile, size_t *count)
{
    struct function_total *totals = NULL;
    for (int rank = 0; rank < profile->size; rank++) {
        const struct lam_rank_profile *own = &profile->ranks[rank].profile;
        for (size_t i = 0; i < own->site_count; i++) {
            const char *call = own->sites[i].site.call;
            if (own->sites[i].figures.calls == 0)
                continue;
            size_t at = 0;
            while (at < *count && strncmp(totals[at].call, call, LAM_RECORD_NAME) != 0)
                at++;
            if (at == *count)
                memcpy(LAM_ARRAY_APPEND(totals, *count)->call, call, LAM_RECORD_NAME);
            add_to_total(&totals[at], &own->sites[i].figures, rank);
        }
    }
    return totals;
}

static int by_falling_time(const void *left, const void *right)
{
    uint64_t a = ((const struct function_total *)left)->time_ns;
    uint64_t b = ((const struct function_total *)right)->time_ns;
    return (a < b) - (a > b);
}

static void print_functions(const struct lam_job_profile *profile)
{
    size_t count = 0;
    struct function_total *totals = sum_functions(profile, &count);
    if (count > 0)
        qsort(totals, count, sizeof *totals, by_falling_time);
    fprintf(stderr, "\n  %-28s %12s %10s %6s %10s  %s\n", "CALL", "CALLS", "MEAN s", "SHARE",
            "MOST s", "ON RANK");
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %-28s %12" PRIu64 " %10.6f %5.1f%% %10.6f  %d\n",
                lam_name_escape(totals[i].call).text, totals[i].calls,
                mean_s(profile, totals[i].time_ns), percent(profile, totals[i].time_ns),
                (double)totals[i].most_ns / 1e9, totals[i].most_rank);
    free(totals);
}

static void print_traffic(const struct lam_job_profile *profile)
{
    int each = lam_rows_of(profile->size, MOST_ROWS), rows = lam_rows_of(profile->size, each);
    uint64_t *bytes = lam_job_profile_traffic(profile, LAM_TRAFFIC_KINDS, each);
    fprintf(stderr, "\n  Bytes sent, from the row's rank to the column's");
    if (each > 1)
        fprintf(stderr, ". Each stands for %d ranks, from that one on", each);
    fprintf(stderr, ":\n  %5s", "");
    for (int column = 0; column < rows; column++)
        fprintf(stderr, " %5d", column * each);
    for (int row = 0; row < rows; row++) {
        fprintf(stderr, "\n  %5d", row * each);
        for (int column = 0; column < rows; column++)
            fprintf(stderr, " %5s", lam_cell_amount((double)bytes[row * rows + column]).text);
    }
    fputc('\n', stderr);
    free(bytes);
}

void lam_profile_print(const struct lam_job_profile *profile, const struct lam_causes *causes,
                       bool with_tables)
{
    struct lam_cell ranks =
        profile->present_count == profile->size
            ? lam_cell_format("%d", profile->size)
            : lam_cell_format("%d of %d", profile->present_count, profile->size);
    lam_command_say("profile of %s rank%s: %.3f s from MPI_Init %s, %.1f%% of it in MPI",
                    ranks.text, lam_plural((size_t)profile->size),
                    mean_s(profile, profile->open_ns),
                    profile->finalized_count == profile->present_count ? "to MPI_Finalize"
                                                                       : "until the job was ended",
                    percent(profile, profile->mpi_ns));
    fprintf(stderr, "  %s\n", causes->summary);
    for (size_t i = 0; i < causes->count; i++)
        fprintf(stderr, "  - %s\n", causes->items[i].text);
    if (profile->crowded && causes->count > 0)
        fputs("  There were more ranks than cores, so a late rank may just have had no core.\n",
              stderr);
    if (with_tables) {
        print_sites(profile);
        print_functions(profile);
        print_traffic(profile);
    }
}
