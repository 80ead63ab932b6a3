/* Source lines and stacks, which lamtrace finds on the node that has the program. */
#pragma once

#include "liblam/protocol/snapshot.h"
#include "liblam/universe/channel.h"

/* Remembers what it has found. Start from the channel and zeros. */
struct lam_symbolizer {
    struct lam_channel *channel;
    struct lam_known_site *known;
    size_t count;
};

/* A text such as "heat.c:42": see liblam/protocol/site.h. It is safe to print, and lasts as long
 * as `context`, which is a struct lam_symbolizer. */
const char *lam_symbolizer_locate(void *context, const struct lam_site *site);

/* Looks up many sites at once. Each that is located without this costs a run of lamtrace. */
void lam_symbolizer_prepare(struct lam_symbolizer *symbolizer, const struct lam_site *const *sites,
                            size_t count);

void lam_symbolizer_destroy(struct lam_symbolizer *symbolizer);

/* Runs a lamtrace command line on a node, and returns its output for the caller to free(). */
char *lam_lamtrace_run(struct lam_channel *channel, int node, const char **arguments,
                       struct lam_error *error);
