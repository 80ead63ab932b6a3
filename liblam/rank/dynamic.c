/* Spawning, and published names. */
#include "liblam/rank/dynamic.h"

#include "liblam/protocol/job.h"
#include "liblam/rank/self.h"

#include <stdlib.h>
#include <string.h>

enum whom { ALL_NODES, LEADER_NODE, THIS_NODE };

int lam_runtime_attach(struct lam_error *error)
{
    pthread_mutex_lock(&lam_rank_state.lock);
    int rc = lam_rank_state.launcher == &lam_launcher_singleton ? lam_singleton_attach(error) : 0;
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

/* Replaces `message` with an answer that is not empty, if any node gave one. */
static int ask(enum whom whom, enum lam_service service, struct lam_wire *message,
               struct lam_error *error)
{
    const char *feature = service == LAM_SERVICE_SPAWN ? "spawning" : "the name service";
    if (lam_runtime_require_lamd(feature, error) < 0 || lam_runtime_attach(error) < 0) {
        lam_wire_destroy(message);
        return -1;
    }
    pthread_mutex_lock(&lam_rank_state.lock);
    struct lam_job_page *page = lam_rank_state.shared;
    const int nodes[] = {
        [ALL_NODES] = LAM_ALL_NODES,
        [LEADER_NODE] = page->leader,
        [THIS_NODE] = lam_job_page_places(page)[lam_rank_state.identity.name.rank].node,
    };
    int rc = lam_channel_ask_node(&lam_rank_state.requests, nodes[whom], service, message, error);
    pthread_mutex_unlock(&lam_rank_state.lock);
    return rc;
}

static int check_port(const char *port, struct lam_error *error)
{
    if (*port && strlen(port) < LAM_PORT_BYTES)
        return 0;
    return lam_error_set(error, "a port name has from 1 to %d bytes, but this one has %zu",
                         LAM_PORT_BYTES - 1, strlen(port));
}

static int describe(struct lam_job *job, const struct lam_spawn_program *programs, int count,
                    struct lam_error *error)
{
    job->programs = lam_allocate(count, sizeof *job->programs);
    for (const struct lam_spawn_program *given = programs; given < programs + count; given++) {
        if (given->count < 1 || given->count > LAM_JOB_RANKS - job->size)
            return lam_error_set(error, "cannot spawn %d ranks of %s: a job has from 1 to %d",
                                 given->count, given->arguments[0], LAM_JOB_RANKS);
        job->size += given->count;
        job->programs[job->program_count++] = (struct lam_program){
            .arguments = (const char **)given->arguments,
            .exports = (const char **)given->exports,
            .directory = given->directory,
            .host = given->host,
            .count = given->count,
        };
    }
    job->nodes = lam_allocate(job->size, sizeof *job->nodes);
    lam_job_inherit(job);
    return 0;
}

int lam_runtime_spawn(const struct lam_spawn_program *programs, int program_count, const char *port,
                      uint64_t *id, struct lam_error *error)
{
    struct lam_job job = {.parent_port = port};
    struct lam_wire message = {0};
    int rc = check_port(port, error) < 0 ? -1 : describe(&job, programs, program_count, error);
    if (rc == 0) {
        lam_wire_put_number(&message,
                            (int64_t)lam_self_present_id(lam_rank_state.identity.name.job));
        lam_job_code(&message, &job);
        rc = ask(LEADER_NODE, LAM_SERVICE_SPAWN, &message, error);
        *id = lam_wire_get_number(&message);
    }
    lam_wire_destroy(&message);
    free(job.programs);
    free(job.nodes);
    return rc;
}

const char *lam_runtime_parent_port(void)
{
    /* The parents wait for a spawned script's first program only. */
    const char *port = lam_rank_state.job_page->parent_port;
    return *port && lam_rank_state.round == 0 ? port : NULL;
}

/* Returns 1 if the name is published. */
static int find(const char *name, char port[LAM_PORT_BYTES], struct lam_error *error)
{
    struct lam_wire message = *LAM_WIRE(LAM_TEXT(name));
    int rc = ask(ALL_NODES, LAM_SERVICE_LOOKUP, &message, error);
    const char *found = lam_wire_get_text(&message);
    if (*found && strlen(found) < LAM_PORT_BYTES) {
        memcpy(port, found, strlen(found) + 1);
        rc = 1;
    }
    lam_wire_destroy(&message);
    return rc;
}

int lam_runtime_lookup(const char *name, char port[LAM_PORT_BYTES], struct lam_error *error)
{
    int rc = find(name, port, error);
    if (rc == 0)
        return lam_error_set(error, "no job has published the name \"%s\"", name);
    return rc < 0 ? -1 : 0;
}

int lam_runtime_publish(const char *name, const char *port, struct lam_error *error)
{
    char other[LAM_PORT_BYTES];
    int rc = check_port(port, error) < 0 ? -1 : find(name, other, error);
    if (rc != 0)
        return rc < 0 ? -1 : lam_error_set(error, "the name \"%s\" is published already", name);
    uint64_t job = lam_self_present_id(lam_rank_state.identity.name.job);
    return ask(THIS_NODE, LAM_SERVICE_PUBLISH,
               LAM_WIRE(LAM_NUMBER(job), LAM_TEXT(name), LAM_TEXT(port)), error);
}

int lam_runtime_unpublish(const char *name, const char *port, struct lam_error *error)
{
    struct lam_wire message = *LAM_WIRE(LAM_TEXT(name), LAM_TEXT(port));
    int rc = ask(ALL_NODES, LAM_SERVICE_UNPUBLISH, &message, error);
    bool removed = lam_wire_get_number(&message);
    lam_wire_destroy(&message);
    if (!removed && rc == 0)
        lam_error_set(error, "the name \"%s\" is not published with this port", name);
    return removed ? 0 : -1;
}
