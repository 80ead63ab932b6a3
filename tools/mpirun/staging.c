/* Copies a program a piece at a time, so that no daemon holds much of one. */
#include "tools/mpirun/staging.h"

#include "liblam/util/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static bool same_copy(const struct lam_program *a, const struct lam_program *b)
{
    char *first = lam_program_name_of_copy(a), *second = lam_program_name_of_copy(b);
    bool same = a->staging_id == b->staging_id && strcmp(first, second) == 0;
    free(first);
    free(second);
    return same;
}

static bool contains(const int *nodes, int count, int node)
{
    while (count > 0)
        if (nodes[--count] == node)
            return true;
    return false;
}

/* Adds the nodes of a program's ranks that are not yet among the `count`, and returns the total. */
static int add_nodes(const struct lam_job *job, int index, int *nodes, int count)
{
    const int *own = job->nodes;
    for (int before = 0; before < index; before++)
        own += job->programs[before].count;
    for (int i = 0; i < job->programs[index].count; i++)
        if (!contains(nodes, count, own[i]))
            nodes[count++] = own[i];
    return count;
}

/* Lists the program's nodes, except those to which another program has brought the same file. */
static int list_nodes(const struct lam_job *job, int index, int *nodes)
{
    int served = 0;
    for (int other = 0; other < job->program_count; other++)
        if (other != index && same_copy(&job->programs[other], &job->programs[index]))
            served = add_nodes(job, other, nodes, served);
    int count = add_nodes(job, index, nodes, served) - served;
    memmove(nodes, nodes + served, count * sizeof *nodes);
    return count;
}

/* Returns the piece's length. */
static int64_t copy_piece(struct lam_channel *channel, const struct lam_program *program,
                          struct lam_question store, int source, const char *path, int64_t offset,
                          struct lam_error *error)
{
    struct lam_wire piece = *LAM_WIRE(LAM_TEXT(path), LAM_NUMBER(offset));
    if (lam_channel_ask_node(channel, source, LAM_SERVICE_FETCH, &piece, error) < 0)
        return -1;
    char *name = lam_program_name_of_copy(program);
    store.message = *LAM_WIRE(LAM_NUMBER(program->staging_id), LAM_TEXT(name), LAM_NUMBER(offset),
                              LAM_REST(&piece));
    free(name);
    int64_t length = lam_wire_get_number(&piece);
    lam_wire_destroy(&piece);
    return lam_channel_ask(channel, &store, error) < 0 ? -1 : length;
}

int lam_staging_copy(struct lam_channel *channel, struct lam_job *job, int index, int source,
                     const char *path, struct lam_error *error)
{
    assert(job->nodes && index < job->program_count);
    struct lam_program *program = &job->programs[index];
    struct lam_wire reply = {0};
    if (lam_channel_call(channel, LAM_CLAIM_STAGING, &reply, error) < 0)
        return -1;
    program->staging_id = lam_wire_get_number(&reply);
    lam_wire_destroy(&reply);

    int *nodes = lam_allocate(job->size, sizeof *nodes);
    struct lam_question store = {LAM_SERVICE_STORE, .nodes = nodes,
                                 .node_count = list_nodes(job, index, nodes)};
    int64_t length = 0;
    for (int64_t offset = 0; store.node_count > 0; offset += length) {
        length = copy_piece(channel, program, store, source, path, offset, error);
        if (length <= 0)
            break;
    }
    free(nodes);
    return length < 0 ? lam_error_prefix(error, "cannot ship %s", program->arguments[0]) : 0;
}
