/* A rank's directory, program and environment. */
#include "lamd/exec/exec_spec.h"

#include "liblam/boot/node_variables.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/capture.h"
#include "lamd/exec/loader.h"
#include "lamd/services/staging.h"
#include "liblam/image/image.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These describe a host or a login, so on another node the daemon's values stand. */
static const char *const host_variables[] = {
    "HOSTNAME=",
    "HOST=",
    "USER=",
    "LOGNAME=",
    "HOME=",
    "TMPDIR=",
    "DISPLAY=",
    "XAUTHORITY=",
    "SSH_",
    "KRB5CCNAME=",
    "XDG_SESSION_",
    "XDG_RUNTIME_DIR=",
    "DBUS_SESSION_BUS_ADDRESS=",
    NULL,
};

static bool is_hosts_own(const char *setting)
{
    const struct lam_batch_job *batch_job = &lamd.config.batch_job;
    return lam_text_starts_any(setting, host_variables) ||
           (batch_job->exists && lam_node_variables_include(setting, batch_job->node_variables));
}

/* The place of the variable that `setting` names, or NULL. */
static const char **find(const struct lam_exec_spec *exec, const char *setting)
{
    size_t length = strcspn(setting, "=") + 1;
    for (const char **place = exec->environment; place && *place; place++)
        if (strncmp(*place, setting, length) == 0)
            return place;
    return NULL;
}

static void set(struct lam_exec_spec *exec, const char *setting)
{
    const char **place = find(exec, setting);
    if (place)
        *place = setting;
    else
        lam_texts_append(&exec->environment, setting);
}

void lam_exec_spec_export(struct lam_exec_spec *exec, char *setting)
{
    lam_texts_append(&exec->owned, setting);
    set(exec, setting);
}

const char *lam_exec_spec_value(const struct lam_exec_spec *exec, const char *name_and_equals,
                                const char *otherwise)
{
    const char **place = find(exec, name_and_equals);
    return place ? *place + strlen(name_and_equals) : otherwise;
}

/* Has the runtimes of Python and Fortran hold back no line, unless the user has set otherwise. For
 * C, see libmpi/core/streams.c. */
static void unbuffer(struct lam_exec_spec *exec)
{
    static const char *const names[] = {"PYTHONUNBUFFERED=", "GFORTRAN_UNBUFFERED_PRECONNECTED="};
    for (size_t i = 0; i < LAM_LENGTH(names); i++)
        if (!lam_exec_spec_value(exec, names[i], NULL))
            lam_exec_spec_export(exec, lam_format("%s1", names[i]));
}

static void build_environment(struct lam_exec_spec *exec, uint64_t job_id)
{
    const struct lam_job *job = exec->job;
    bool away = job->source != lam_node_self()->id;
    for (char **own = environ; *own; own++)
        if (away && is_hosts_own(*own))
            lam_texts_append(&exec->environment, *own);
    for (const char **given = job->environment; *given; given++)
        if ((!away || !is_hosts_own(*given)) && !lam_rank_variables_would_mislead(*given))
            lam_texts_append(&exec->environment, *given);
    for (const char **given = exec->program->exports; *given; given++)
        set(exec, *given);

    unbuffer(exec);
    lam_rank_variables_write(&exec->variables, (struct lam_rank_numbers){0});
    for (int i = 0; i < LAM_RANK_VARIABLES; i++)
        set(exec, exec->variables.settings[i]);
    lam_exec_spec_export(exec, lam_format(LAM_ENV_JOB "=%" PRIu64, job_id));
    lam_exec_spec_export(exec, lam_format(LAM_ENV_SESSION "=%s", lamd.session));
}

char *lam_exec_spec_search(const struct lam_exec_spec *exec, const char *name)
{
    const char *search = lam_exec_spec_value(exec, "PATH=", "/usr/local/bin:/usr/bin:/bin");
    return lam_path_search(name, search, exec->directory);
}

static int refuse_directory(const char *name, struct lam_error *error)
{
    lam_error_set(error, "cannot run %s: it is a directory", name);
    return LAM_CANNOT_RUN;
}

/* Looks in PATH if the name has no slash, then where the rank runs, then where mpirun does. */
static int find_program(struct lam_exec_spec *exec, const char *start, struct lam_error *error)
{
    const char *name = exec->program->arguments[0];
    if (exec->program->staging_id) {
        char *shipped = lam_program_name_of_copy(exec->program);
        exec->path = lam_staging_path(exec->program->staging_id, shipped);
        free(shipped);
        return 0;
    }
    if (!strchr(name, '/') && (exec->path = lam_exec_spec_search(exec, name)))
        return 0;
    const char *const places[] = {exec->directory, start};
    for (size_t i = 0; i < LAM_LENGTH(places); i++) {
        free(exec->path);
        exec->path = lam_path_join(places[i], name);
        if (access(exec->path, F_OK) == 0)
            return lam_path_is_directory(exec->path) ? refuse_directory(name, error) : 0;
    }
    if (name[0] == '/')
        lam_error_errno(error, "cannot run %s", name);
    else
        lam_error_set(error, "cannot run %s: there is no such program in %s%s", name,
                      strchr(name, '/') ? "" : "PATH or in ", exec->directory);
    return LAM_NOT_FOUND;
}

void lam_exec_spec_begin(struct lam_exec_spec *exec, const struct lam_job *job, uint64_t job_id,
                         const struct lam_program *program)
{
    lam_exec_spec_clear(exec);
    exec->job = job;
    exec->program = program;
    build_environment(exec, job_id);
}

void lam_exec_spec_set_rank(struct lam_exec_spec *exec, struct lam_rank_numbers numbers)
{
    lam_rank_variables_write(&exec->variables, numbers);
}

int lam_exec_spec_prepare(struct lam_exec_spec *exec, const struct lam_job *job, uint64_t job_id,
                          const struct lam_program *program, struct lam_error *error)
{
    lam_exec_spec_begin(exec, job, job_id, program);
    const char *start = job->directory;
    /* Other nodes may know the directory only by the path that the user typed, as where a home is a
     * link to a local disk on one node and a mount on the rest. */
    if (!lam_path_is_directory(start))
        start = lam_exec_spec_value(exec, "PWD=", "");
    if (!lam_path_is_directory(start))
        start = lam_exec_spec_value(exec, "HOME=", "/");
    if (!lam_path_is_directory(start))
        start = "/";
    /* An image has its own directory, and its own libraries. */
    if (*job->images) {
        exec->directory = lam_text_copy(start);
        exec->path = lam_prefix_path(LAM_IMAGE_RESTORER, error);
        exec->ready = true;
        return exec->path ? 0 : EXIT_FAILURE;
    }
    if (job->movable)
        lam_loader_prepare_images(exec);
    exec->directory =
        *program->directory ? lam_path_join(start, program->directory) : lam_text_copy(start);
    if (!lam_path_is_directory(exec->directory)) {
        lam_error_errno(error, "cannot use %s as the working directory", exec->directory);
        return EXIT_FAILURE;
    }
    int status = find_program(exec, start, error);
    if (status == 0 && program->in_own_directory) {
        free(exec->directory);
        int length = (int)(strrchr(exec->path, '/') - exec->path);
        exec->directory = lam_format("%.*s", LAM_MAX(length, 1), exec->path);
    }
    if (strcmp(exec->directory, job->directory) != 0)
        lam_exec_spec_export(exec, lam_format("PWD=%s", exec->directory));
    return status;
}

void lam_exec_spec_clear(struct lam_exec_spec *exec)
{
    if (exec->loader)
        lam_capture_cancel(exec->loader);
    free(exec->listing);
    free(exec->path);
    free(exec->directory);
    free(exec->environment);
    lam_texts_destroy(exec->owned);
    *exec = (struct lam_exec_spec){0};
}
