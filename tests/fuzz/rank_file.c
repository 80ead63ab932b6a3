/* Any text is either refused as a rank file, or yields ranks with a host and a list of CPUs. */
#include "tools/mpirun/rank_file.h"
#include "liblam/util/cpu_list.h"
#include "liblam/util/lines.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

static void assert_sound(const char *cpus)
{
    struct lam_error error;
    struct lam_cpu_item *items = lam_cpu_list_parse(cpus, &error);
    assert(items && items->depth > 0);
    for (const struct lam_cpu_item *item = items; item->depth; item++)
        for (const struct lam_cpu_range *range = item->ranges; range < item->ranges + item->depth;
             range++)
            assert(range->first >= 0 && range->last <= LAM_CPU_LIST_MAX &&
                   (range->last >= range->first || range->last == LAM_CPU_LIST_ALL));
    free(items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lam_error error;
    struct lam_rank_file file = {0};
    lam_lines_parse("ranks", (const char *)data, size, lam_rank_file_add_line, &file, &error);
    for (const struct lam_rank_line *line = file.ranks; line && line < file.ranks + file.count;
         line++) {
        if (!line->host)
            continue;
        assert(line->host[0] != '-' && (line->relative >= 0) == (line->host[0] == '+'));
        assert_sound(line->cpus);
    }
    lam_rank_file_destroy(&file);
    return 0;
}
