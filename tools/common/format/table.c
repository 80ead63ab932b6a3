/* Formats cells, and prints rows of them. */
#include "tools/common/format/table.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void lam_table_print_row(const int *widths, const char *const *cells)
{
    /* Padding is owed until a cell follows it, so no line ends in spaces. */
    for (int column = 0, due = 0; *widths; due += *widths++, cells++) {
        if (!**cells)
            continue;
        char *safe = lam_escape(*cells);
        int least_gap = column > 0 ? 1 : 0;
        column += printf("%*s%s", LAM_MAX(due - column, least_gap), "", safe);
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

struct lam_cell lam_cell_amount(double number)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    int power = 0;
    for (; number >= 999.5 && power < 6; power++)
        number /= 1000;
    int decimals = power > 0 && number < 9.95 ? 1 : 0;
    return lam_cell_format("%.*f%s", decimals, number, prefixes[power]);
}

struct lam_cell lam_cell_duration(double time_ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; time_ns >= 999.5 && unit + 1 < LAM_LENGTH(units); unit++)
        time_ns /= 1000;
    return lam_cell_format("%.*f %s", time_ns < 9.95 ? 1 : 0, time_ns, units[unit]);
}

struct lam_name_text lam_name_escape(const char name[LAM_RECORD_NAME])
{
    struct lam_name_text result;
    snprintf(result.text, sizeof result.text, "%.*s", LAM_RECORD_NAME, name);
    char *safe = lam_escape(result.text);
    snprintf(result.text, sizeof result.text, "%s", safe);
    free(safe);
    return result;
}

struct lam_cell lam_cell_name(const char name[LAM_RECORD_NAME])
{
    const char *rest =
        lam_text_after(name, lam_text_after(name, "MPI_COMM_") ? "MPI_COMM_" : "MPI_");
    int skipped = rest ? (int)(rest - name) : 0;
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
