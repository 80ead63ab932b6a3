/* Asking the universes, and printing tables. */
#include "tools/common/inspect.h"

#include "liblam/escape.h"
#include "liblam/session.h"
#include "tools/common/command.h"
#include "tools/common/view.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static int remove_repeats(int *nodes, size_t count)
{
    int kept = 0;
    if (count > 0)
        qsort(nodes, count, sizeof *nodes, by_value);
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || nodes[i] != nodes[kept - 1])
            nodes[kept++] = nodes[i];
    return kept;
}

static bool ask_universe(struct lam_view *view, struct lam_question question,
                         const char *const *locations)
{
    struct lam_error error;
    struct lam_location_list list = {0};
    int rc = locations ? lam_view_locate(view, locations, NULL, &list, &error) : 0;
    if (rc == 0) {
        question.message = lam_wire_copy(&question.message);
        question.nodes = list.nodes;
        question.node_count = remove_repeats(list.nodes, list.count);
        rc = lam_channel_ask(&view->local.channel, &question, &error);
    }
    free(list.nodes);
    /* A temporary universe may end at any moment, and then has nothing to show. */
    if (rc == 0 || (view->universe.temporary && view->local.channel.lost))
        return true;
    lam_command_say("%s", error.text);
    return false;
}

bool lam_inspect_ask(const struct lam_question *question, const char *const *locations)
{
    struct lam_view view;
    bool found = false, whole = true;
    char **sessions = lam_session_list();
    for (char **session = sessions; *session; session++)
        if (lam_view_open_session(&view, *session)) {
            found = true;
            whole &= ask_universe(&view, *question, locations);
            lam_view_close(&view);
        }
    lam_session_list_destroy(sessions);
    if (!found)
        lam_view_fail_absent();
    return whole;
}

void lam_inspect_print_row(const int *widths, const char *const *cells)
{
    /* Padding is owed until a cell follows it, so no line ends in spaces. */
    for (int column = 0, due = 0; *widths; due += *widths++, cells++) {
        if (!**cells)
            continue;
        char *safe = lam_escape(*cells);
        column += printf("%*s%s", due > column ? due - column : column > 0, "", safe);
        free(safe);
    }
    putchar('\n');
}

struct lam_cell lam_cell_format(const char *format, ...)
{
    struct lam_cell cell;
    va_list values;
    va_start(values, format);
    vsnprintf(cell.text, sizeof cell.text, format, values);
    va_end(values);
    return cell;
}

struct lam_cell lam_cell_name(const char name[LAM_RECORD_NAME])
{
    int skipped = strncmp(name, "MPI_COMM_", strlen("MPI_COMM_")) == 0 ? strlen("MPI_COMM_")
                  : strncmp(name, "MPI_", strlen("MPI_")) == 0         ? strlen("MPI_")
                                                                       : 0;
    return lam_cell_format("%.*s", LAM_RECORD_NAME - skipped, name + skipped);
}

struct lam_cell lam_cell_comm(const char name[LAM_RECORD_NAME], bool collective)
{
    return lam_cell_format("%s%s", lam_cell_name(name).text, collective && *name ? "*" : "");
}

struct lam_cell lam_cell_number(int number)
{
    if (number >= 0)
        return lam_cell_format("%d", number);
    return lam_cell_format("%s", number == LAM_RECORD_ANY ? "ANY" : "");
}

struct lam_cell lam_cell_ranks(int world_rank, int rank)
{
    if (rank < 0)
        return lam_cell_number(rank);
    return lam_cell_format("%s/%d", world_rank < 0 ? "?" : lam_cell_number(world_rank).text, rank);
}
