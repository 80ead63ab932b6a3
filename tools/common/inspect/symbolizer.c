/* Asks for each place once. */
#include "tools/common/inspect/symbolizer.h"

#include "liblam/util/escape.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct lam_known_site {
    struct lam_site site;
    char *text;
};

char *lam_lamtrace_run(struct lam_channel *channel, int node, const char **arguments,
                       struct lam_error *error)
{
    struct lam_wire message = {0};
    lam_wire_code_texts(&message, &arguments);
    char *output = NULL;
    if (lam_channel_ask_node(channel, node, LAM_SERVICE_TRACE, &message, error) == 0)
        output = lam_text_copy(lam_wire_get_text(&message));
    lam_wire_destroy(&message);
    return output;
}

static char *look_up(struct lam_channel *channel, const struct lam_site *site)
{
    if (!*site->path)
        return lam_format("an unknown place");
    struct lam_error ignored;
    char *offset = lam_format("0x%" PRIx64, site->offset);
    char *found = lam_lamtrace_run(
        channel, site->node, (const char *[]){"lamtrace", "--place", site->path, offset, NULL},
        &ignored);
    char *text = found && *found ? lam_format("%.*s", (int)strcspn(found, "\n"), found)
                                 : lam_format("%s+%s", basename(site->path), offset);
    char *safe = lam_escape(text);
    free(text);
    free(found);
    free(offset);
    return safe;
}

const char *lam_symbolizer_locate(void *context, const struct lam_site *site)
{
    struct lam_symbolizer *symbolizer = context;
    for (size_t i = 0; i < symbolizer->count; i++) {
        const struct lam_known_site *known = &symbolizer->known[i];
        if (known->site.key == site->key)
            return known->text;
    }
    symbolizer->known =
        lam_reallocate(symbolizer->known, symbolizer->count + 1, sizeof *symbolizer->known);
    symbolizer->known[symbolizer->count] =
        (struct lam_known_site){*site, look_up(symbolizer->channel, site)};
    return symbolizer->known[symbolizer->count++].text;
}

void lam_symbolizer_destroy(struct lam_symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->count; i++)
        free(symbolizer->known[i].text);
    free(symbolizer->known);
}
