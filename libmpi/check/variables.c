/* Asks lamtrace for variables, and keeps them. */
#include "libmpi/check/variables.h"

#include "liblam/rank/runtime.h"
#include "liblam/util/array.h"
#include "libmpi/observer/frames.h"

#include <inttypes.h>
#include <link.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* It holds for the addresses from `start` up to `end`, while the same file is loaded there. */
struct known_variables {
    uintptr_t start, end;
    char *path, *text;
    struct lam_variables variables;
};

static int64_t take_number(char **line)
{
    return strtoll(*line, line, 10);
}

static struct lam_variable_place take_place(char **line)
{
    enum lam_place_base base = (enum lam_place_base)((uint64_t)take_number(line) % LAM_PLACE_BASES);
    return (struct lam_variable_place){base, take_number(line)};
}

static void read_part(char *line, struct lam_variable *variable)
{
    struct lam_variable_part part = {.depth = (int)take_number(&line)};
    part.sort = (enum lam_part_sort)take_number(&line);
    part.offset = take_number(&line);
    part.bytes = take_number(&line);
    line += strspn(line, " ");
    part.name = strsep(&line, "\t");
    part.type_name = line;
    if (part.type_name && part.bytes > 0)
        *LAM_ARRAY_APPEND(variable->parts, variable->part_count) = part;
}

/* The names stay in the text. It may be cut short, if lamtrace has taken too long. */
static void read_variables(char *text, struct lam_variables *variables)
{
    struct lam_variable *variable = NULL;
    for (char *line; (line = strsep(&text, "\n")) && text;) {
        const char *word = strsep(&line, " ");
        if (line && strcmp(word, "variable") == 0) {
            variable = LAM_ARRAY_APPEND(variables->items, variables->count);
            variable->place = take_place(&line);
            variable->flags = (unsigned)take_number(&line);
        } else if (line && variable && strcmp(word, "part") == 0) {
            read_part(line, variable);
        } else if (line && variable && strcmp(word, "bound") == 0 &&
                   variable->bound_count < LAM_MOST_BOUNDS) {
            variable->bounds[variable->bound_count++] = take_place(&line);
        }
    }
    if (variable && variable->part_count == 0)
        variables->count--;
}

static struct known_variables *ask(const char *flag, const struct lam_loaded_file *file,
                                   uintptr_t address)
{
    struct known_variables *known = lam_allocate(1, sizeof *known);
    *known = (struct known_variables){
        address, address + 1, lam_format("%s", file->path),
        .variables = {.file_base = file->base, .is_ours = file->sort == LAM_FILE_OURS}};
    char offset[24], *path = realpath(file->path, NULL);
    snprintf(offset, sizeof offset, "0x%" PRIxPTR, address - file->base);
    if (path && !known->variables.is_ours)
        known->text = lam_runtime_trace((const char *[]){"lamtrace", flag, path, offset, NULL});
    read_variables(known->text, &known->variables);
    free(path);
    return known;
}

/* Answers whose addresses overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct known_variables *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static struct known_variables *recall(void **tree, const struct lam_loaded_file *file,
                                      uintptr_t address)
{
    struct known_variables wanted = {address, .end = address + 1};
    struct known_variables **found = tfind(&wanted, tree, compare);
    if (!found)
        return NULL;
    if ((*found)->variables.file_base == file->base && strcmp((*found)->path, file->path) == 0)
        return *found;
    tdelete(&wanted, tree, compare);
    return NULL;
}

const struct lam_variables *lam_variables_of_frame(uintptr_t return_address)
{
    static void *tree;
    static const struct lam_variables none;
    struct lam_loaded_file file = lam_file_holding((const void *)return_address);
    if (file.sort == LAM_FILE_NONE)
        return &none;
    struct known_variables *known = recall(&tree, &file, return_address);
    if (!known)
        lam_tree_insert(known = ask("--frame", &file, return_address), &tree, compare);
    return &known->variables;
}

/* The segment of the file that holds its address. No answer reaches beyond that. */
static void cover_segment(struct known_variables *known, const struct lam_loaded_file *file,
                          uintptr_t address)
{
    const ElfW(Phdr) *segments = file->segments;
    for (const ElfW(Phdr) *at = segments; at < segments + file->segment_count; at++) {
        if (at->p_type == PT_LOAD && address - file->base - at->p_vaddr < at->p_memsz) {
            known->start = file->base + at->p_vaddr;
            known->end = known->start + at->p_memsz;
        }
    }
}

const struct lam_variables *lam_variables_at(uintptr_t address)
{
    static void *tree;
    struct lam_loaded_file file = lam_file_holding((const void *)address);
    if (file.sort == LAM_FILE_NONE)
        return NULL;
    struct known_variables *known = recall(&tree, &file, address);
    if (known)
        return &known->variables;
    known = ask("--static", &file, address);
    cover_segment(known, &file, address);
    if (known->variables.count > 0) {
        const struct lam_variable *variable = known->variables.items;
        uintptr_t start = file.base + (uintptr_t)variable->place.offset;
        known->start = LAM_MAX(known->start, start);
        known->end = LAM_MIN(known->end, start + (uintptr_t)variable->parts->bytes);
    }
    while (tdelete(known, &tree, compare))
        continue;
    lam_tree_insert(known, &tree, compare);
    return &known->variables;
}
