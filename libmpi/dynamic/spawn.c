/* MPI_Comm_spawn and its kin, on both sides. */
#include "libmpi/dynamic/spawn.h"

#include "api/comm.h"
#include "api/dynamic.h"
#include "liblam/protocol/protocol.h"
#include "liblam/rank/survival.h"
#include "liblam/util/text.h"
#include "libmpi/coll/coll.h"
#include "libmpi/dynamic/port.h"
#include "libmpi/error/code.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The arguments that count only at the root. */
struct spawn_request {
    int count;
    const char *const *commands;
    char ***arguments;
    const int *ranks;
    const MPI_Info *infos;
};

static const char *const *command_line(const char *command, char **arguments)
{
    const char **words = NULL;
    lam_texts_append(&words, command);
    if (arguments != MPI_ARGV_NULL)
        lam_texts_extend(&words, (const char *const *)arguments);
    return words;
}

/* The list owns its texts. The key "env" holds lines of NAME=VALUE, as in Open MPI. */
static const char *const *exports_of(const struct lam_info *info)
{
    const char *path = lam_info_find(info, "path"), *lines = lam_info_find(info, "env");
    const char *errhandler = lam_info_find(info, "mpi_initial_errhandler"), **exports = NULL;
    lam_texts_append(&exports, lam_format(LAM_ENV_ERRHANDLER "=%s", errhandler ? errhandler : ""));
    while (lines && *(lines += strspn(lines, "\n"))) {
        size_t length = strcspn(lines, "\n");
        lam_texts_append(&exports, lam_format("%.*s", (int)length, lines));
        lines += length;
    }
    const char *inherited = getenv("PATH");
    if (path)
        lam_texts_append(&exports, inherited ? lam_format("PATH=%s:%s", path, inherited)
                                             : lam_format("PATH=%s", path));
    return exports;
}

static int describe_program(const struct spawn_request *request, int i,
                            struct lam_spawn_program *program)
{
    if (!request->commands[i])
        return lam_arg_null("command");
    if (request->ranks[i] < 1)
        return lam_fail(MPI_ERR_ARG, "maxprocs is %d, but must be positive", request->ranks[i]);
    struct lam_info *info;
    int rc = lam_arg_optional_info(request->infos[i], "info", &info);
    char **arguments = request->arguments == MPI_ARGVS_NULL ? MPI_ARGV_NULL : request->arguments[i];
    *program =
        (struct lam_spawn_program){.arguments = command_line(request->commands[i], arguments),
                                   .count = request->ranks[i],
                                   .directory = lam_info_find(info, "wdir"),
                                   .host = lam_info_find(info, "host"),
                                   .exports = exports_of(info)};
    const char *errhandler = lam_info_find(info, "mpi_initial_errhandler");
    if (errhandler && !lam_errhandler_named(errhandler))
        return lam_fail(MPI_ERR_INFO_VALUE,
                        "mpi_initial_errhandler is '%s', which names no predefined handler",
                        errhandler);
    return rc;
}

static int launch(const struct spawn_request *request, const char *port, uint64_t *job)
{
    struct lam_spawn_program *programs = lam_allocate((size_t)request->count, sizeof *programs);
    int rc = MPI_SUCCESS;
    for (int i = 0; rc == MPI_SUCCESS && i < request->count; i++)
        rc = describe_program(request, i, &programs[i]);
    struct lam_error error;
    if (rc == MPI_SUCCESS && lam_runtime_spawn(programs, request->count, port, job, &error) < 0)
        rc = lam_fail(MPI_ERR_SPAWN, "%s", error.text);
    for (int i = 0; i < request->count; i++) {
        lam_texts_destroy((const char **)programs[i].exports);
        free((void *)programs[i].arguments);
    }
    free(programs);
    return rc;
}

static int spawn_at_root(const struct spawn_request *request, int64_t *children, uint64_t *job,
                         struct lam_bridge *bridge)
{
    if (request->count < 1)
        return lam_fail(MPI_ERR_ARG, "count is %d, but must be positive", request->count);
    if (!request->commands || !request->ranks)
        return lam_arg_null(request->commands ? "array_of_maxprocs" : "array_of_commands");
    if (!request->infos)
        return lam_arg_null("array_of_info");
    for (int i = 0; i < request->count; i++)
        *children += LAM_MAX(request->ranks[i], 0);
    char port[LAM_PORT_BYTES];
    int rc = lam_port_open(port);
    if (rc != MPI_SUCCESS)
        return rc;
    rc = launch(request, port, job);
    if (rc == MPI_SUCCESS)
        rc = lam_port_accept(port, 0, lam_process_named(&lam_engine, (struct lam_name){*job, 0}),
                             NULL, bridge);
    lam_port_close(port);
    return rc;
}

/* Children that have joined would wait for ever for a parent that has not. */
static void dismiss(uint64_t job)
{
    struct lam_error ignored;
    if (job && lam_self->tolerant)
        lam_runtime_notify(&(struct lam_notice){job, .kind = LAM_NOTICE_DISMISSAL}, NULL, 0,
                           &ignored);
}

static int spawn(const struct spawn_request *request, int root, struct lam_comm *comm,
                 struct lam_comm **intercomm, int *codes)
{
    struct lam_bridge bridge = {0};
    int64_t children = 0;
    uint64_t job = 0;
    int rc = comm->rank == root ? spawn_at_root(request, &children, &job, &bridge) : MPI_SUCCESS;
    bridge.error = rc;
    bridge.job = &job;
    rc = lam_groups_join(comm, root, bridge, intercomm);
    if (rc == MPI_SUCCESS) {
        children = (*intercomm)->remote->size;
    } else {
        dismiss(job);
        lam_coll_bcast(lam_buffer_of_bytes(&children, sizeof children), root, comm);
    }
    for (int64_t i = 0; codes != MPI_ERRCODES_IGNORE && i < children; i++)
        codes[i] = rc;
    return rc;
}

int lam_comm_spawn(const char *command, char **arguments, int ranks, MPI_Info info, int root,
                   struct lam_comm *comm, struct lam_comm **intercomm, int *codes)
{
    return spawn(&(struct spawn_request){1, &command, &arguments, &ranks, &info}, root, comm,
                 intercomm, codes);
}

int lam_comm_spawn_multiple(int count, char **commands, char ***arguments, const int *ranks,
                            const MPI_Info *infos, int root, struct lam_comm *comm,
                            struct lam_comm **intercomm, int *codes)
{
    return spawn(
        &(struct spawn_request){count, (const char *const *)commands, arguments, ranks, infos},
        root, comm, intercomm, codes);
}

int lam_parents_join(void)
{
    const char *port = lam_runtime_parent_port();
    if (!port)
        return MPI_SUCCESS;
    struct lam_bridge bridge = {0};
    int rc = lam_comm_world->rank == 0 ? lam_port_connect(port, 0, NULL, &bridge) : MPI_SUCCESS;
    bridge.error = rc;
    rc = lam_groups_join(lam_comm_world, 0, bridge, &lam_comm_parent);
    if (rc == MPI_SUCCESS)
        lam_comm_set_name(lam_comm_parent, "MPI_COMM_PARENT");
    /* No handler can be set yet, and the fatal one would end the parents too. */
    if (rc != MPI_SUCCESS && lam_self->tolerant) {
        fprintf(stderr, "%s\n", lam_error_text(rc));
        _exit(EXIT_FAILURE);
    }
    return rc;
}

/* Every call gives the same handle, which the program frees at most once. */
int lam_comm_get_parent(struct lam_comm **parent)
{
    *parent = lam_comm_parent;
    return MPI_SUCCESS;
}
