/* Chooses a program's ABI, on the node where it runs.
 *
 * The loader tells which MPI libraries the program needs. For another MPI's ABI, our folder for it
 * goes first in LD_LIBRARY_PATH. Where the loader would still choose another MPI, or where a script
 * or an interpreter hides what it will be asked for, the rank gets the auditor.
 *
 * An MPI that cannot be replaced would make each rank a world of size 1. This file refuses one in
 * a static executable, the auditor one that the loader maps, and lamd/node/strays.h tells of one
 * that has escaped both. */
#include "lamd/exec/abi.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/linkage.h"
#include "lamd/exec/loader.h"
#include "liblam/protocol/protocol.h"
#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include <assert.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* This installation's. It is found for the first program, and kept. */
static char *prefix;

/* `found` is the file that the loader would take for the library, or "". */
static int provide(struct lam_exec_spec *exec, const struct lam_abi *abi, const char *soname,
                   const char *found, struct lam_error *error)
{
    assert(abi->folder);
    const char *name = exec->program->arguments[0];
    char *folder = lam_format("%s/%s", prefix, abi->folder), *path = lam_path_join(folder, soname);
    struct stat ours, theirs;
    int rc = 0;
    if (stat(path, &ours) < 0) {
        rc =
            lam_error_set(error, "cannot run %s: it needs %s, and this Lamina was built without %s",
                          name, soname, path);
    } else if (stat(found, &theirs) < 0 || theirs.st_ino != ours.st_ino ||
               theirs.st_dev != ours.st_dev) {
        if ((rc = lam_loader_add_auditor(exec, prefix, error)) < 0)
            lam_error_prefix(error, "cannot give %s Lamina's library in place of %s", name,
                             *found == '/' ? found : soname);
    }
    if (abi != LAM_OWN_ABI)
        lam_loader_search_first(exec, folder);
    free(path);
    free(folder);
    return rc < 0 ? LAM_CANNOT_RUN : 0;
}

static int refuse(const struct lam_exec_spec *exec, const char *what, struct lam_error *error)
{
    lam_error_set(error,
                  "cannot run %s: it was built for %s, whose ABI Lamina does not have. Rebuild it "
                  "with Lamina's mpicc or mpifort. If it is a serial tool, add --abi " LAM_NO_ABI,
                  exec->program->arguments[0], what);
    return LAM_CANNOT_RUN;
}

static void take_listing(void *context, const char *listing)
{
    struct lam_exec_spec *exec = context;
    exec->loader = NULL;
    exec->listing = lam_text_copy(listing);
    event_active(exec->resume, EV_TIMEOUT, 0);
}

/* Returns whether there is an answer to wait for. */
static bool ask_loader(struct lam_exec_spec *exec, const struct lam_linkage *linkage)
{
    int beside_libc = linkage->library_count - (lam_linkage_names(linkage, "libc.so.6") ? 1 : 0);
    if (exec->listing || beside_libc <= 0)
        return false;
    char *search = lam_loader_widest_search_path(exec, prefix);
    exec->loader = lam_linkage_list(exec->path, exec->directory, search, take_listing, exec);
    free(search);
    return exec->loader;
}

static bool is_listed(const char *listing, const struct lam_abi *abi)
{
    for (const char *const *soname = abi->sonames; listing && *soname; soname++) {
        char *found = lam_linkage_find(listing, *soname);
        if (found) {
            free(found);
            return true;
        }
    }
    return false;
}

/* A serial tool may have an MPI among its libraries, through HDF5 for example, and never use it. */
static bool starts_mpi(const struct lam_linkage *linkage)
{
    return lam_linkage_mentions(linkage, "MPI_Init") || lam_linkage_mentions(linkage, "mpi_init_");
}

static int follow_executable(struct lam_exec_spec *exec, const struct lam_linkage *linkage,
                             const struct lam_abi *abi, struct lam_error *error)
{
    if (!abi->folder)
        return starts_mpi(linkage) ? refuse(exec, abi->title, error) : 0;
    int status = 0;
    for (const char *const *soname = abi->sonames; status == 0 && *soname; soname++) {
        char *found = lam_linkage_find(exec->listing, *soname);
        if (found)
            status = provide(exec, abi, *soname, found, error);
        free(found);
    }
    return status;
}

/* Before glibc 2.35, any auditor slows each call that a library binds lazily. */
static bool is_auditor_cheap(void)
{
    return strverscmp(gnu_get_libc_version(), "2.35") >= 0;
}

/* For whatever the program may load or start. */
static void provide_any(struct lam_exec_spec *exec)
{
    /* Any MPI gives a lone rank the right world, so the auditor is not worth a cost there. */
    bool lone = exec->job->size == 1 && !*exec->job->parent_port;
    struct lam_error ignored;
    if ((lone && !is_auditor_cheap()) || lam_loader_add_auditor(exec, prefix, &ignored) < 0)
        lam_loader_widen_search_path(exec, prefix);
}

/* For an executable that shows no MPI. `request` is what the user gave to --abi, or "". */
static int follow_request(struct lam_exec_spec *exec, const char *request, struct lam_error *error)
{
    if (!*request) {
        provide_any(exec);
        return 0;
    }
    const struct lam_abi *abi;
    if (lam_abi_find(request, &abi, error) < 0) {
        lam_error_prefix(error, LAM_ENV_ABI);
        return EXIT_FAILURE;
    }
    return provide(exec, abi, abi->sonames[0], "", error);
}

/* For a program that may load another MPI, once the loader has answered or cannot be asked. */
static int redirect(struct lam_exec_spec *exec, const struct lam_linkage *linkage,
                    const char *request, struct lam_error *error)
{
    bool provided = false;
    for (const struct lam_abi *abi = lam_abis; abi->name; abi++) {
        if (!is_listed(exec->listing, abi))
            continue;
        int status = follow_executable(exec, linkage, abi, error);
        if (status != 0)
            return status;
        provided = provided || abi->folder;
    }
    if (provided)
        return 0;
    exec->may_stray = exec->job->size > 1;
    /* No loader runs for a static executable, and so no auditor. */
    if (exec->may_stray && linkage->library_count == 0 && lam_linkage_holds_mpi(exec->path)) {
        lam_error_set(error, "cannot run %s: it " LAM_FOREIGN_ADVICE, exec->program->arguments[0]);
        return LAM_CANNOT_RUN;
    }
    return follow_request(exec, request, error);
}

/* A relative folder starts from the rank's directory. */
static bool holds_own_abi(const struct lam_exec_spec *exec, const char *folder)
{
    bool holds = false;
    for (const char *const *soname = LAM_OWN_ABI->sonames; !holds && *soname; soname++) {
        char *file = lam_path_join(folder, *soname), *path = lam_path_join(exec->directory, file);
        holds = access(path, F_OK) == 0;
        free(path);
        free(file);
    }
    return holds;
}

/* Whether the loader may find a library of our own ABI along a search path before it gets to
 * `our_folder`. Only the loader can expand a folder with a $ in it. */
static bool may_mislead(const struct lam_exec_spec *exec, const char *search,
                        const char *our_folder)
{
    char *list = lam_text_copy(search), *rest = *list ? list : NULL;
    bool misleads = false;
    while (rest && !misleads) {
        const char *folder = strsep(&rest, ":;");
        if (strcmp(folder, our_folder) == 0)
            break;
        misleads = strchr(folder, '$') || holds_own_abi(exec, folder);
    }
    free(list);
    return misleads;
}

static bool names_own_abi_alone(const struct lam_linkage *linkage)
{
    bool names_own = false;
    for (const struct lam_abi *abi = lam_abis; abi->name; abi++) {
        for (const char *const *soname = abi->sonames; *soname; soname++) {
            if (!lam_linkage_names(linkage, *soname))
                continue;
            if (abi != LAM_OWN_ABI)
                return false;
            names_own = true;
        }
    }
    return names_own;
}

/* A program from our wrappers starts without a question to the loader, if nothing is in the way. */
static bool surely_finds_ours(const struct lam_exec_spec *exec, const struct lam_linkage *linkage)
{
    char *folder = lam_format("%s/%s", prefix, LAM_OWN_ABI->folder);
    bool sure = names_own_abi_alone(linkage) && lam_linkage_mentions(linkage, folder) &&
                !may_mislead(exec, linkage->names + linkage->run_path, folder) &&
                !may_mislead(exec, lam_loader_search_path(exec), folder);
    free(folder);
    return sure;
}

int lam_abi_arrange(struct lam_exec_spec *exec, struct lam_error *error)
{
    assert(!exec->ready);
    const char *request = lam_exec_spec_value(exec, LAM_ENV_ABI "=", "");
    if (strcmp(request, LAM_NO_ABI) == 0) {
        lam_loader_disarm_auditor(exec);
        exec->ready = true;
        return 0;
    }
    if (!prefix && !(prefix = lam_prefix(error)))
        return EXIT_FAILURE;
    if (exec->job->checked)
        lam_loader_add_tracker(exec, prefix);
    struct lam_linkage linkage = lam_linkage_read(exec->path);
    /* What a program inherits may be of another ABI. An interpreter keeps the user's choice. */
    if (*exec->job->parent_port || lam_linkage_mentions(&linkage, "libmpi"))
        lam_loader_forget_preloaded_mpis(exec);
    int status = 0;
    if (!surely_finds_ours(exec, &linkage) && !ask_loader(exec, &linkage))
        status = redirect(exec, &linkage, request, error);
    exec->ready = !exec->loader;
    free(linkage.names);
    return status;
}
