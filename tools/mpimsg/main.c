/* mpimsg: shows the messages that no receive has matched. */
#include "liblam/location.h"
#include "tools/common/command.h"
#include "tools/common/inspect.h"
#include "tools/common/texts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_LIMIT = 1000, MAX_LIMIT = 100000 };

static const char usage[] =
    "Usage: mpimsg [FLAGS] [NODES]\n"
    "Shows each message that has reached a rank, and that no receive has matched. G/L is the rank "
    "in\n"
    "MPI_COMM_WORLD, then the rank in the communicator. A star marks a collective's message.\n"
    "\n"
    "  -B K        show K messages at most (1000)\n"
    "  -gps        add the receiver's node to its name\n"
    "  -h, --help  show this text\n"
    "  --version   show the version\n";

static const int widths[] = {15, 15, 8, 9, 9, 12, 3, 0};

struct row {
    uint64_t job;
    int rank, node;
    struct lam_record_message message;
};

static struct row *rows;
static size_t row_count;

static void collect(void *context, int node, struct lam_wire *answer)
{
    (void)context;
    while (answer->at < answer->length && !answer->failed) {
        struct row row = {.job = lam_wire_get_number(answer), .node = node};
        row.rank = lam_wire_get_int(answer);
        if (!lam_wire_get_number(answer))
            lam_command_say(
                "rank %d on n%d is stopped or does not answer, so its messages are not shown",
                row.rank, node);
        size_t length;
        const void *bytes = lam_wire_get_bytes(answer, &length);
        struct lam_wire list = lam_wire_borrow(bytes, length);
        rows = lam_reallocate(rows, row_count + length / sizeof row.message + 1, sizeof *rows);
        for (size_t i = 0; i < length / sizeof row.message; i++) {
            lam_wire_get_raw(&list, &row.message, sizeof row.message);
            rows[row_count++] = row;
        }
    }
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_receiver_and_age(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->job != b->job)
        return compare(a->job, b->job);
    return a->rank != b->rank ? a->rank - b->rank
                              : compare(a->message.sequence, b->message.sequence);
}

static void print_row(const struct row *row, bool gps)
{
    const struct lam_record_message *message = &row->message;
    struct lam_cell dest =
        lam_cell_format("%s%d/%s", gps ? lam_cell_format("n%d,", row->node).text : "", row->rank,
                        message->dest < 0 ? "?" : lam_cell_number(message->dest).text);
    lam_inspect_print_row(widths,
                          (const char *[]){
                              lam_cell_ranks(message->source_world_rank, message->source).text,
                              dest.text,
                              lam_cell_number(message->tag).text,
                              lam_cell_comm(message->comm, message->collective).text,
                              lam_cell_format("%" PRId64, message->count).text,
                              lam_cell_name(message->datatype).text,
                              lam_cell_format("n%d,#%" PRIu64, row->node, message->sequence).text,
                          });
}

int main(int argc, char **argv)
{
    (void)argc;
    const char **locations = NULL;
    size_t limit = DEFAULT_LIMIT;
    bool gps = false;
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments)) {
        if (lam_arguments_is(&arguments, "-B"))
            limit = lam_arguments_number(&arguments, 1, MAX_LIMIT);
        else if (lam_arguments_is(&arguments, "-gps"))
            gps = true;
        else if (lam_location_is_word(arguments.word))
            lam_texts_append(&locations, arguments.word);
        else if (!lam_arguments_take_setting(&arguments))
            lam_arguments_refuse(&arguments);
    }
    /* One more than the limit tells whether any were left out. */
    struct lam_question question = {LAM_SERVICE_MESSAGES, .answered = collect};
    lam_wire_put_number(&question.message, (int64_t)limit + 1);
    bool whole = lam_inspect_ask(&question, locations);
    if (rows)
        qsort(rows, row_count, sizeof *rows, by_receiver_and_age);
    lam_inspect_print_row(widths, (const char *[]){"SRC (G/L)", "DEST (G/L)", "TAG", "COMM",
                                                   "COUNT", "DATATYPE", "MSG"});
    for (size_t i = 0; i < LAM_MIN(row_count, limit); i++)
        print_row(&rows[i], gps);
    if (row_count > limit)
        lam_command_say("more than %zu messages are waiting. -B raises the limit", limit);
    lam_wire_destroy(&question.message);
    free(locations);
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
