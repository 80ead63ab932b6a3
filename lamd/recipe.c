/* A rank's directory, program and environment. */
#include "lamd/recipe.h"

#include "lamd/capture.h"
#include "lamd/crew.h"
#include "lamd/daemon.h"
#include "lamd/parcel.h"
#include "liblam/util/path.h"
#include "liblam/util/text.h"

#include <inttypes.h>
#include <stdio.h>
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
    "SLURMD_NODENAME=",
    "SLURM_NODEID=",
    NULL,
};

/* The place of the variable that `setting` names, or NULL. */
static const char **find(const struct lam_recipe *recipe, const char *setting)
{
    size_t length = strcspn(setting, "=") + 1;
    for (const char **place = recipe->environment; place && *place; place++)
        if (strncmp(*place, setting, length) == 0)
            return place;
    return NULL;
}

static void set(struct lam_recipe *recipe, const char *setting)
{
    const char **place = find(recipe, setting);
    if (place)
        *place = setting;
    else
        lam_texts_append(&recipe->environment, setting);
}

void lam_recipe_export(struct lam_recipe *recipe, char *setting)
{
    lam_texts_append(&recipe->owned, setting);
    set(recipe, setting);
}

const char *lam_recipe_value(const struct lam_recipe *recipe, const char *name_and_equals,
                             const char *otherwise)
{
    const char **place = find(recipe, name_and_equals);
    return place ? *place + strlen(name_and_equals) : otherwise;
}

static void build_environment(struct lam_recipe *recipe, const struct lam_crew *crew)
{
    const struct lam_job *job = &crew->job;
    bool away = job->source != lam_node_self()->id;
    for (char **own = environ; *own; own++)
        if (away && lam_text_starts_any(*own, host_variables))
            lam_texts_append(&recipe->environment, *own);
    for (const char **given = job->environment; *given; given++)
        if (!away || !lam_text_starts_any(*given, host_variables))
            lam_texts_append(&recipe->environment, *given);
    for (const char **given = recipe->program->exports; *given; given++)
        set(recipe, *given);

    lam_stdio_unbuffer(recipe);
    snprintf(recipe->rank, sizeof recipe->rank, LAM_ENV_RANK "=");
    set(recipe, recipe->rank);
    lam_recipe_export(recipe, lam_format(LAM_ENV_SIZE "=%d", job->size));
    lam_recipe_export(recipe, lam_format(LAM_ENV_JOB "=%" PRIu64, crew->id));
    lam_recipe_export(recipe, lam_format(LAM_ENV_SESSION "=%s", lamd.session));
}

static int refuse_directory(const char *name, struct lam_error *error)
{
    lam_error_set(error, "cannot run %s: it is a directory", name);
    return LAM_CANNOT_RUN;
}

/* Looks in PATH if the name has no slash, then where the rank runs, then where mpirun does. */
static int find_program(struct lam_recipe *recipe, const char *start, struct lam_error *error)
{
    const char *name = recipe->program->arguments[0];
    if (recipe->program->parcel) {
        char *shipped = lam_program_name_of_copy(recipe->program);
        recipe->path = lam_parcel_path(recipe->program->parcel, shipped);
        free(shipped);
        return 0;
    }
    const char *search = lam_recipe_value(recipe, "PATH=", "/usr/local/bin:/usr/bin:/bin");
    if (!strchr(name, '/') && (recipe->path = lam_path_search(name, search, recipe->directory)))
        return 0;
    const char *const places[] = {recipe->directory, start};
    for (size_t i = 0; i < LAM_LENGTH(places); i++) {
        free(recipe->path);
        recipe->path = lam_path_join(places[i], name);
        if (access(recipe->path, F_OK) == 0)
            return lam_path_is_directory(recipe->path) ? refuse_directory(name, error) : 0;
    }
    if (name[0] == '/')
        lam_error_errno(error, "cannot run %s", name);
    else
        lam_error_set(error, "cannot run %s: there is no such program in %s%s", name,
                      strchr(name, '/') ? "" : "PATH or in ", recipe->directory);
    return LAM_NOT_FOUND;
}

void lam_recipe_begin(struct lam_recipe *recipe, const struct lam_crew *crew,
                      const struct lam_program *program)
{
    lam_recipe_clear(recipe);
    recipe->job = &crew->job;
    recipe->program = program;
    recipe->resume = crew->launcher;
    build_environment(recipe, crew);
}

void lam_recipe_set_rank(struct lam_recipe *recipe, int rank)
{
    snprintf(recipe->rank, sizeof recipe->rank, LAM_ENV_RANK "=%d", rank);
}

int lam_recipe_prepare(struct lam_recipe *recipe, const struct lam_crew *crew,
                       const struct lam_program *program, struct lam_error *error)
{
    lam_recipe_begin(recipe, crew, program);
    const char *start = crew->job.directory;
    /* Other nodes may know the directory only by the path that the user typed, as where a home is a
     * link to a local disk on one node and a mount on the rest. */
    if (!lam_path_is_directory(start))
        start = lam_recipe_value(recipe, "PWD=", "");
    if (!lam_path_is_directory(start))
        start = lam_recipe_value(recipe, "HOME=", "/");
    if (!lam_path_is_directory(start))
        start = "/";
    recipe->directory =
        *program->directory ? lam_path_join(start, program->directory) : lam_text_copy(start);
    if (!lam_path_is_directory(recipe->directory)) {
        lam_error_errno(error, "cannot use %s as the working directory", recipe->directory);
        return EXIT_FAILURE;
    }
    int status = find_program(recipe, start, error);
    if (status == 0 && program->in_own_directory) {
        free(recipe->directory);
        int length = (int)(strrchr(recipe->path, '/') - recipe->path);
        recipe->directory = lam_format("%.*s", LAM_MAX(length, 1), recipe->path);
    }
    if (strcmp(recipe->directory, crew->job.directory) != 0)
        lam_recipe_export(recipe, lam_format("PWD=%s", recipe->directory));
    return status;
}

void lam_recipe_clear(struct lam_recipe *recipe)
{
    if (recipe->loader)
        lam_capture_cancel(recipe->loader);
    free(recipe->listing);
    free(recipe->path);
    free(recipe->directory);
    free(recipe->environment);
    lam_texts_destroy(recipe->owned);
    *recipe = (struct lam_recipe){0};
}
