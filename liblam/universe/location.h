/* LAM's words for places in the universe.
 *
 *     N   every node             n0-3,8   nodes by id         h   this node
 *     C   every CPU              c0,0     CPUs, counted       o   the node that ran lamboot
 *
 * N and C leave out the nodes with schedule=no. CPUs are counted through all nodes, in order. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>

enum { LAM_LOCATION_MAX = 1 << 24 }; /* Entries in a list. */

struct lam_location_node {
    int id; /* The K of nK. Ids may have gaps. */
    int cpus;
    bool schedule;
};

/* The universe, as far as locations care. */
struct lam_location_map {
    const struct lam_location_node *nodes;
    size_t count;
    int here, origin; /* Node ids. */
};

/* Node ids, with repeats: a CPU stands for its node. Start from {0}, and free() `nodes`. */
struct lam_location_list {
    int *nodes;
    size_t count;
};

/* Whether `word` has the form of a location, whatever the universe holds. */
bool lam_location_is_word(const char *word);

/* Appends the entries of one word. Fails, leaving the list as it was, if the word is no location,
 * names a node or CPU that does not exist, or yields nothing. */
int lam_location_append(struct lam_location_list *list, const char *word,
                        const struct lam_location_map *map, struct lam_error *error);

/* Appends one node, `times` times. Fails if the list would pass its limit. */
int lam_location_add(struct lam_location_list *list, int node, long times, struct lam_error *error);
