/* Turns location words into lists of nodes. */
#include "liblam/universe/location.h"

#include "liblam/util/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct range {
    long first, last;
};

/* Reads the range after the letter or comma at `*cursor`, and moves past it. The letter may be
 * repeated, as in n0,n2-n4. */
static bool next_range(const char **cursor, char letter, struct range *range)
{
    char *end;
    const char *digits = *cursor + 1;
    if (**cursor == ',' && *digits == letter)
        digits++;
    if (!isdigit((unsigned char)*digits))
        return false;
    range->first = range->last = strtol(digits, &end, 10);
    if (*end == '-') {
        digits = end[1] == letter ? end + 2 : end + 1;
        if (!isdigit((unsigned char)*digits))
            return false;
        range->last = strtol(digits, &end, 10);
    }
    *cursor = end;
    return *end == ',' || *end == '\0';
}

bool lam_location_is_word(const char *word)
{
    if (word[0] != 'n' && word[0] != 'c')
        return word[0] && strchr("NCho", word[0]) && word[1] == '\0';
    struct range range;
    for (const char *cursor = word; *cursor;)
        if (!next_range(&cursor, word[0], &range))
            return false;
    return true;
}

int lam_location_add(struct lam_location_list *list, int node, long times, struct lam_error *error)
{
    if (times > LAM_LOCATION_MAX - (long)list->count)
        return lam_error_set(error, "the locations have more than %d entries", LAM_LOCATION_MAX);
    list->nodes = lam_reallocate(list->nodes, list->count + (size_t)times, sizeof *list->nodes);
    while (times-- > 0)
        list->nodes[list->count++] = node;
    return 0;
}

static int add_nodes(struct lam_location_list *list, struct range range,
                     const struct lam_location_map *map, struct lam_error *error)
{
    for (long id = range.first; id <= range.last; id++) {
        size_t i = 0;
        while (i < map->count && map->nodes[i].id != id)
            i++;
        if (i == map->count)
            return lam_error_set(error, "there is no node n%ld; lamnodes lists the nodes", id);
        if (lam_location_add(list, map->nodes[i].id, 1, error) < 0)
            return -1;
    }
    return 0;
}

static int add_cpus(struct lam_location_list *list, struct range range,
                    const struct lam_location_map *map, struct lam_error *error)
{
    long start = 0;
    for (size_t i = 0; i < map->count; i++) {
        long end = start + map->nodes[i].cpus;
        long wanted = LAM_MIN(range.last, end - 1) - LAM_MAX(range.first, start) + 1;
        if (wanted > 0 && lam_location_add(list, map->nodes[i].id, wanted, error) < 0)
            return -1;
        start = end;
    }
    if (range.last >= start)
        return lam_error_set(error, "there is no CPU c%ld; the last one is c%ld", range.last,
                             start - 1);
    return 0;
}

static int add_ranges(struct lam_location_list *list, const char *word,
                      const struct lam_location_map *map, struct lam_error *error)
{
    struct range range;
    for (const char *cursor = word; *cursor && next_range(&cursor, word[0], &range);) {
        if (range.first > range.last)
            return lam_error_set(error, "the range %c%ld-%ld runs backwards", word[0], range.first,
                                 range.last);
        if ((word[0] == 'n' ? add_nodes : add_cpus)(list, range, map, error) < 0)
            return -1;
    }
    return 0;
}

static int add_scheduled(struct lam_location_list *list, bool per_cpu,
                         const struct lam_location_map *map, struct lam_error *error)
{
    size_t before = list->count;
    for (const struct lam_location_node *node = map->nodes; node < map->nodes + map->count; node++)
        if (node->schedule && lam_location_add(list, node->id, per_cpu ? node->cpus : 1, error) < 0)
            return -1;
    if (list->count == before)
        return lam_error_set(error, "every node has schedule=no; name the nodes, as in n0");
    return 0;
}

int lam_location_append(struct lam_location_list *list, const char *word,
                        const struct lam_location_map *map, struct lam_error *error)
{
    if (!lam_location_is_word(word))
        return lam_error_set(error, "'%s' is not a location, such as N, C, h, o, n0-3,8 or c0",
                             word);
    size_t before = list->count;
    int rc;
    if (word[0] == 'N' || word[0] == 'C')
        rc = add_scheduled(list, word[0] == 'C', map, error);
    else if (word[0] == 'h' || word[0] == 'o')
        rc = lam_location_add(list, word[0] == 'h' ? map->here : map->origin, 1, error);
    else
        rc = add_ranges(list, word, map, error);
    if (rc < 0)
        list->count = before;
    return rc;
}
