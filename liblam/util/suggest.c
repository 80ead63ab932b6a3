/* Ranks names by their edit distance from a word. */
#include "liblam/util/suggest.h"

#include "liblam/util/memory.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 63 };

/* Levenshtein's distance, ignoring letter case, one row of the table at a time. */
static size_t edit_distance(const char *word, const char *name)
{
    size_t row[LONGEST + 1];
    size_t length = strlen(name);
    for (size_t k = 0; k <= length; k++)
        row[k] = k;
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t k = 1; k <= length; k++) {
            size_t differs = tolower((unsigned char)*word) != tolower((unsigned char)name[k - 1]);
            size_t best = LAM_MIN(diagonal + differs, LAM_MIN(row[k], row[k - 1]) + 1);
            diagonal = row[k];
            row[k] = best;
        }
    }
    return row[length];
}

void lam_suggestion_offer(struct lam_suggestion *suggestion, const char *name)
{
    if (strlen(suggestion->word) > LONGEST || strlen(name) > LONGEST)
        return;
    size_t distance = edit_distance(suggestion->word, name);
    size_t allowed = 1 + strlen(suggestion->word) / 4;
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
