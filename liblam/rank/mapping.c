/* Reads the layout of a job as PMI states it. */
#include "liblam/rank/pmi.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_NODE, NODES, RANKS_PER_NODE, FIELDS, LARGEST = 1 << 20 };

/* Reads ",(A,B,C)". Returns what follows it, or NULL. */
static const char *read_block(const char *text, long block[FIELDS])
{
    if (!(text = lam_text_after(text, ",(")))
        return NULL;
    for (int field = 0; field < FIELDS; field++) {
        char *end;
        block[field] = strtol(text, &end, 10);
        char separator = field == RANKS_PER_NODE ? ')' : ',';
        long least = field == FIRST_NODE ? 0 : 1;
        if (end == text || *end != separator || block[field] < least || block[field] > LARGEST)
            return NULL;
        text = end + 1;
    }
    return text;
}

int lam_pmi_parse_mapping(const char *text, int size, int *nodes, struct lam_error *error)
{
    const char *rest = lam_text_after(text, "(vector");
    int placed = 0;
    long block[FIELDS];
    while (rest && strcmp(rest, ")") != 0 && (rest = read_block(rest, block)))
        for (long i = 0; i < block[NODES] * block[RANKS_PER_NODE] && placed < size; i++)
            nodes[placed++] = (int)(block[FIRST_NODE] + i / block[RANKS_PER_NODE]);
    if (!rest || placed == 0)
        return lam_error_set(error, "the job's layout \"%.200s\" is malformed", text);
    for (int rank = placed; rank < size; rank++)
        nodes[rank] = nodes[rank - placed];
    return 0;
}
