/* Sums the ranks' profiles. In a large job the traffic table has a row for each run of ranks. */
#include "tools/mpirun/profile.h"

#include "liblam/protocol/note.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/format/table.h"
#include "tools/mpirun/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 16 };

struct total {
    struct lam_call_time all;
    uint64_t most_ns; /* The longest that one rank has spent in the call. */
    int most_rank;    /* That rank. */
};

static struct total *totals;
static size_t total_count;

static int rank_count;
static uint64_t open_ns, in_mpi_ns;
static uint64_t sent_bytes[MOST_ROWS][MOST_ROWS];

static int ranks_per_row(int size)
{
    return (size + MOST_ROWS - 1) / MOST_ROWS;
}

static void add_time(const struct lam_call_time *time, int rank)
{
    size_t at = 0;
    while (at < total_count && strncmp(totals[at].all.call, time->call, sizeof time->call) != 0)
        at++;
    if (at == total_count) {
        totals = lam_reallocate(totals, ++total_count, sizeof *totals);
        totals[at] = (struct total){0};
        memcpy(totals[at].all.call, time->call, sizeof time->call);
    }
    struct total *total = &totals[at];
    total->all.count += time->count;
    total->all.total_ns += time->total_ns;
    in_mpi_ns += time->total_ns;
    if (time->total_ns >= total->most_ns) {
        total->most_ns = time->total_ns;
        total->most_rank = rank;
    }
}

void lam_profile_take(struct lam_wire *note, int size)
{
    int rank = lam_wire_get_int(note), each = ranks_per_row(size);
    rank_count++;
    open_ns += lam_wire_get_number(note);
    for (struct lam_wire list = lam_wire_get_reader(note); lam_wire_has_more(&list);) {
        struct lam_call_time time;
        lam_wire_get_raw(&list, &time, sizeof time);
        add_time(&time, rank);
    }
    for (struct lam_wire list = lam_wire_get_reader(note); lam_wire_has_more(&list);) {
        struct lam_sent sent;
        lam_wire_get_raw(&list, &sent, sizeof sent);
        sent_bytes[rank / each][sent.rank / each] += sent.bytes;
    }
}

static int by_falling_time(const void *left, const void *right)
{
    uint64_t a = ((const struct total *)left)->all.total_ns;
    uint64_t b = ((const struct total *)right)->all.total_ns;
    return (a < b) - (a > b);
}

static void print_calls(void)
{
    qsort(totals, total_count, sizeof *totals, by_falling_time);
    fprintf(stderr, "  %-28s %12s %10s %6s %10s  %s\n", "CALL", "CALLS", "MEAN s", "SHARE",
            "MOST s", "ON RANK");
    for (const struct total *total = totals; total < totals + total_count; total++)
        fprintf(stderr, "  %-28s %12" PRIu64 " %10.6f %5.1f%% %10.6f  %d\n",
                lam_name_escape(total->all.call).text, total->all.count,
                total->all.total_ns / 1e9 / rank_count, 100.0 * total->all.total_ns / open_ns,
                total->most_ns / 1e9, total->most_rank);
}

static void print_traffic(int size)
{
    int each = ranks_per_row(size), rows = (size + each - 1) / each;
    fprintf(stderr, "  Bytes sent, from the row's rank to the column's");
    if (each > 1)
        fprintf(stderr, ". Each stands for %d ranks, from that one on", each);
    fprintf(stderr, ":\n  %5s", "");
    for (int column = 0; column < rows; column++)
        fprintf(stderr, " %5d", column * each);
    for (int row = 0; row < rows; row++) {
        fprintf(stderr, "\n  %5d", row * each);
        for (int column = 0; column < rows; column++)
            fprintf(stderr, " %5s", lam_cell_amount((double)sent_bytes[row][column]).text);
    }
    fputc('\n', stderr);
}

void lam_profile_print(int size)
{
    lam_output_end_line();
    if (rank_count == 0) {
        lam_command_say("there is no profile, since no rank finalized MPI");
        return;
    }
    lam_command_say(
        "profile of %d rank%s: %.3f s from MPI_Init to MPI_Finalize, %.1f%% of it in MPI",
        rank_count, lam_plural(rank_count), open_ns / 1e9 / rank_count,
        100.0 * in_mpi_ns / open_ns);
    print_calls();
    print_traffic(size);
    total_count = open_ns = in_mpi_ns = rank_count = 0;
    memset(sent_bytes, 0, sizeof sent_bytes);
}
