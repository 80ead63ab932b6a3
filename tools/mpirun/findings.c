/* Gives each finding its source lines, and prints it once however many ranks make it. */
#include "tools/mpirun/findings.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/format/table.h"
#include "tools/common/inspect/symbolizer.h"
#include "tools/mpirun/output.h"

#include <stdlib.h>
#include <string.h>

static const char **keys; /* Of the findings so far, by their sites and by their places. */
static int mistakes;

static bool is_new(char *key)
{
    bool known = lam_texts_have(keys, key);
    if (known)
        free(key);
    else
        lam_texts_append(&keys, key);
    return !known;
}

static char *describe(struct lam_symbolizer *symbolizer, const struct lam_site *site)
{
    if (!*site->call)
        return lam_text_copy("");
    return lam_format("\n  rank %d: %s at %s", site->rank, lam_name_escape(site->call).text,
                      lam_symbolizer_locate(symbolizer, site));
}

void lam_findings_take(struct lam_wire *note, const char *session, bool is_leak)
{
    const char *sort = lam_wire_get_text(note), *text = lam_wire_get_text(note);
    struct lam_site sites[2] = {0};
    for (size_t i = 0; i < LAM_LENGTH(sites) && lam_wire_has_more(note); i++)
        lam_wire_get_raw(note, &sites[i], sizeof *sites);
    if (!is_new(lam_format("%s %ju %ju", sort, (uintmax_t)sites[0].key, (uintmax_t)sites[1].key)))
        return;
    /* The job's connection is busy with output. With none at all, places stay offsets. */
    struct lam_error ignored;
    struct lam_channel channel = {.socket = -1};
    lam_channel_open(&channel, session, &ignored);
    struct lam_symbolizer symbolizer = {.channel = &channel};
    char *parts[] = {lam_escape(text), describe(&symbolizer, &sites[0]),
                     describe(&symbolizer, &sites[1])};
    /* A line has several sites if it was unrolled or, in C++, has several callers. */
    if (is_new(lam_format("%s %s %s %s %s", sort, sites[0].call,
                          lam_symbolizer_locate(&symbolizer, &sites[0]), sites[1].call,
                          lam_symbolizer_locate(&symbolizer, &sites[1])))) {
        mistakes += !is_leak;
        lam_output_end_line();
        lam_command_say("check: %s%s%s%s", is_leak ? "leak: " : "", parts[0], parts[1], parts[2]);
    }
    for (size_t i = 0; i < LAM_LENGTH(parts); i++)
        free(parts[i]);
    lam_symbolizer_destroy(&symbolizer);
    lam_channel_close(&channel);
}

int lam_findings_count(void)
{
    return mistakes;
}
