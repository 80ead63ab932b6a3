/* Gives each finding its source lines, and prints it once however many ranks make it. */
#include "tools/mpirun/findings.h"

#include "liblam/escape.h"
#include "liblam/memory.h"
#include "tools/common/command.h"
#include "tools/common/places.h"
#include "tools/common/report.h"
#include "tools/mpirun/output.h"

#include <stdlib.h>
#include <string.h>

static char **keys;
static int count;

static bool is_new(char *key)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(keys[i], key) == 0) {
            free(key);
            return false;
        }
    }
    keys = lam_reallocate(keys, count + 1, sizeof *keys);
    keys[count++] = key;
    return true;
}

static char *describe(struct lam_places *places, const struct lam_site *site)
{
    if (!*site->call)
        return lam_format("%s", "");
    return lam_format("\n  rank %d: %s at %s", site->rank, lam_name_escape(site->call).text,
                      lam_places_find(places, site));
}

void lam_findings_take(struct lam_wire *note, const char *session)
{
    const char *sort = lam_wire_get_text(note), *text = lam_wire_get_text(note);
    struct lam_site sites[2] = {0};
    for (size_t i = 0; i < LAM_LENGTH(sites) && note->at < note->length; i++)
        lam_wire_get_raw(note, &sites[i], sizeof *sites);
    if (!is_new(lam_format("%s %s %ju %s %ju", sort, sites[0].path, (uintmax_t)sites[0].offset,
                           sites[1].path, (uintmax_t)sites[1].offset)))
        return;
    /* The job's connection is busy with output. With none at all, places stay offsets. */
    struct lam_error ignored;
    struct lam_channel channel = {.socket = -1};
    lam_channel_open(&channel, session, &ignored);
    struct lam_places places = {.channel = &channel};
    char *parts[] = {lam_escape(text), describe(&places, &sites[0]), describe(&places, &sites[1])};
    lam_output_end_line();
    lam_command_say("check: %s%s%s", parts[0], parts[1], parts[2]);
    for (size_t i = 0; i < LAM_LENGTH(parts); i++)
        free(parts[i]);
    lam_places_destroy(&places);
    lam_channel_close(&channel);
}

int lam_findings_count(void)
{
    return count;
}
