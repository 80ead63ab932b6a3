/* Asks for each place once. */
#include "tools/common/inspect/symbolizer.h"

#include "liblam/util/array.h"
#include "liblam/util/text.h"

#include <stdlib.h>

/* Few enough for one lamtrace to look up within its time limit. */
enum { BATCH = 256 };

struct lam_known_site {
    uint64_t key;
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

static struct lam_known_site *find(const struct lam_symbolizer *symbolizer,
                                   const struct lam_site *site)
{
    for (size_t i = 0; i < symbolizer->count; i++)
        if (symbolizer->known[i].key == site->key)
            return &symbolizer->known[i];
    return NULL;
}

/* Looks up the first site, which is new, and with it later ones of its node. */
static void look_up_batch(struct lam_symbolizer *symbolizer, const struct lam_site *const *sites,
                          size_t count)
{
    const struct lam_site *batch[BATCH];
    const char **words = NULL;
    lam_texts_add_copy(&words, "lamtrace");
    size_t first = symbolizer->count, size = 0;
    for (size_t i = 0; i < count && size < BATCH; i++) {
        if (sites[i]->node != sites[0]->node || find(symbolizer, sites[i]))
            continue;
        batch[size++] = sites[i];
        LAM_ARRAY_APPEND(symbolizer->known, symbolizer->count)->key = sites[i]->key;
        lam_site_ask(sites[i], &words);
    }
    struct lam_error ignored;
    char *output =
        words[1] ? lam_lamtrace_run(symbolizer->channel, sites[0]->node, words, &ignored) : NULL;
    const char *answers = output ? output : "";
    for (size_t i = 0; i < size; i++)
        symbolizer->known[first + i].text = lam_site_put_in_words(batch[i], &answers);
    free(output);
    lam_texts_destroy(words);
}

void lam_symbolizer_prepare(struct lam_symbolizer *symbolizer, const struct lam_site *const *sites,
                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!find(symbolizer, sites[i]))
            look_up_batch(symbolizer, sites + i, count - i);
}

const char *lam_symbolizer_locate(void *context, const struct lam_site *site)
{
    lam_symbolizer_prepare(context, &site, 1);
    return find(context, site)->text;
}

void lam_symbolizer_destroy(struct lam_symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->count; i++)
        free(symbolizer->known[i].text);
    free(symbolizer->known);
}
