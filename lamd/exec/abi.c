/* Chooses a program's ABI, on the node where it runs.
 *
 * The MPICH ABI's folder goes first in LD_LIBRARY_PATH. Where the loader would still choose another
 * MPI, or where a script or an interpreter hides what it will be asked for, the rank gets the
 * auditor, which beats any search path and serves programs of both ABIs. */
#include "lamd/exec/abi.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/linkage.h"
#include "liblam/protocol/protocol.h"
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_PATH "LD_LIBRARY_PATH="
#define PRELOADS "LD_PRELOAD="
#define AUDITORS "LD_AUDIT="
#define VALGRIND_OPTIONS "VALGRIND_OPTS="

enum abi { STANDARD, MPICH, FOREIGN };

struct library {
    const char *soname;
    enum abi abi;
    const char *maker;
};

static const struct library standard_c = {"libmpi_abi.so.1", STANDARD, NULL};
static const struct library mpich_c = {"libmpi.so.12", MPICH, NULL};
static const struct library mpich_fortran = {"libmpifort.so.12", MPICH, NULL};

/* The first that a program needs decides. The foreign ones come last. */
static const struct library *const libraries[] = {
    &standard_c,
    &(const struct library){"libmpi_abi.so", STANDARD, NULL},
    &mpich_c,
    &mpich_fortran,
    &(const struct library){"libmpich.so.12", MPICH, NULL},
    &(const struct library){"libmpichfort.so.12", MPICH, NULL},
    &(const struct library){"libmpi.so.40", FOREIGN, "Open MPI"},
    &(const struct library){"libmpi.so.20", FOREIGN, "Open MPI"},
    &(const struct library){"libmpi.so.0", FOREIGN, "LAM/MPI"},
};

#define MPICH_ADVICE                                                                       \
    "(Lamina's mpirun started a program that has MPICH's own libmpi: rebuild it, or keep " \
    "LD_AUDIT)"

/* An MPI that the auditor cannot replace would make each rank a world of its own. These bad values
 * make it fail at its start instead, and all but the last are printed. */
static const char *const tripwires[] = {
    "OMPI_MCA_pml=(Lamina's mpirun started a program that was built for Open MPI: rebuild it)",
    /* MPICH reads this in MPI_Init alone. */
    "MPIR_CVAR_DEFAULT_THREAD_LEVEL=" MPICH_ADVICE,
    /* For MPI_Init_thread. MPICH 4.0 would crash on the first, but stops at the second before. */
    "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE=" MPICH_ADVICE,
    "MPIR_CVAR_MAX_SMP_BCAST_MSG_SIZE=" MPICH_ADVICE,
};

/* This installation's folder for each ABI that it has. */
static char *folders[FOREIGN];

static int find_folders(struct lam_error *error)
{
    if (!folders[STANDARD] && (folders[STANDARD] = lam_prefix_path("lib", error)))
        folders[MPICH] = lam_format("%s/" LAM_MPICH_FOLDER, folders[STANDARD]);
    return folders[STANDARD] ? 0 : EXIT_FAILURE;
}

static char *join(const char *first, const char *second)
{
    return lam_format("%s%s%s", first, *first && *second ? ":" : "", second);
}

static void export_list(struct lam_exec_spec *exec, const char *name_and_equals, char *list)
{
    lam_exec_spec_export(exec, lam_format("%s%s", name_and_equals, list));
    free(list);
}

static void search_first(struct lam_exec_spec *exec, const char *folder)
{
    const char *old = lam_exec_spec_value(exec, SEARCH_PATH, "");
    if (!lam_text_after(old, folder))
        export_list(exec, SEARCH_PATH, join(folder, old));
}

static bool is_mpi(const char *path)
{
    for (size_t i = 0; i < LAM_LENGTH(libraries); i++)
        if (lam_text_after(basename(path), libraries[i]->soname))
            return true;
    return strcmp(basename(path), "libmpi.so") == 0;
}

/* A preloaded MPI would take the calls that are meant for the program's own library. */
static void forget_preloaded_mpis(struct lam_exec_spec *exec)
{
    const char *old = lam_exec_spec_value(exec, PRELOADS, "");
    if (!strstr(old, "libmpi"))
        return;
    char *paths = lam_text_copy(old), *rest = paths;
    export_list(exec, PRELOADS, lam_text_copy(""));
    for (char *path; (path = strsep(&rest, ": "));)
        if (!is_mpi(path))
            export_list(exec, PRELOADS, join(lam_exec_spec_value(exec, PRELOADS, ""), path));
    free(paths);
}

static char *our_path(const struct library *library)
{
    return lam_format("%s/%s", folders[library->abi], library->soname);
}

static void list_our_libraries(struct lam_exec_spec *exec)
{
    export_list(exec, LAM_AUDITOR_LIBRARIES, lam_text_copy(""));
    for (size_t i = 0; i < LAM_LENGTH(libraries) && libraries[i]->abi != FOREIGN; i++) {
        char *path = our_path(libraries[i]);
        if (access(path, F_OK) == 0)
            export_list(exec, LAM_AUDITOR_LIBRARIES,
                        join(lam_exec_spec_value(exec, LAM_AUDITOR_LIBRARIES, ""), path));
        free(path);
    }
}

/* Spares users of valgrind a false report. It splits its options at blanks, and has no quotes. */
static void add_suppressions(struct lam_exec_spec *exec)
{
    if (!strpbrk(folders[STANDARD], " \t\n"))
        export_list(exec, VALGRIND_OPTIONS,
                    lam_format("%s --suppressions=%s/" LAM_AUDITOR_SUPPRESSIONS,
                               lam_exec_spec_value(exec, VALGRIND_OPTIONS, ""), folders[STANDARD]));
}

static int add_auditor(struct lam_exec_spec *exec, struct lam_error *error)
{
    char *auditor = lam_path_join(folders[STANDARD], LAM_AUDITOR_FILE);
    const char *old = lam_exec_spec_value(exec, AUDITORS, "");
    int rc = 0;
    if (strchr(auditor, ':')) {
        rc = lam_error_set(error, "LD_AUDIT cannot hold the colon in %s", auditor);
    } else if (access(auditor, R_OK) < 0) {
        rc = lam_error_errno(error, "cannot read %s", auditor);
    } else if (!strstr(old, auditor)) {
        export_list(exec, AUDITORS, join(old, auditor));
        add_suppressions(exec);
    }
    if (rc == 0)
        list_our_libraries(exec);
    free(auditor);
    return rc;
}

/* `found` is the file that the loader would take for the library, or "". */
static int provide(struct lam_exec_spec *exec, const struct library *library, const char *found,
                   struct lam_error *error)
{
    const char *name = exec->program->arguments[0];
    char *path = our_path(library);
    struct stat ours, theirs;
    int rc = 0;
    if (stat(path, &ours) < 0) {
        rc =
            lam_error_set(error, "cannot run %s: it needs %s, and this Lamina was built without %s",
                          name, library->soname, path);
    } else if (stat(found, &theirs) < 0 || theirs.st_ino != ours.st_ino ||
               theirs.st_dev != ours.st_dev) {
        if ((rc = add_auditor(exec, error)) < 0)
            lam_error_prefix(error, "cannot give %s Lamina's library in place of %s", name,
                             *found == '/' ? found : library->soname);
    }
    if (library->abi == MPICH)
        search_first(exec, folders[MPICH]);
    free(path);
    return rc < 0 ? LAM_CANNOT_RUN : 0;
}

static int refuse(const struct lam_exec_spec *exec, const char *what, struct lam_error *error)
{
    lam_error_set(error,
                  "cannot run %s: it was built for %s, whose ABI Lamina does not have. Rebuild it "
                  "with Lamina's mpicc or mpifort. If it is a serial tool, add --abi none",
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
    if (exec->listing || linkage->library_count <= lam_linkage_mentions(linkage, "libc.so.6"))
        return false;
    char *search = join(folders[MPICH], lam_exec_spec_value(exec, SEARCH_PATH, ""));
    exec->loader = lam_linkage_list(exec->path, exec->directory, search, take_listing, exec);
    free(search);
    return exec->loader;
}

/* A serial tool may have an MPI among its libraries, through HDF5 for example, and never use it. */
static bool starts_mpi(const struct lam_linkage *linkage)
{
    return lam_linkage_mentions(linkage, "MPI_Init") || lam_linkage_mentions(linkage, "mpi_init_");
}

/* Leaves `chosen` NULL if the executable shows no MPI. */
static int follow_executable(struct lam_exec_spec *exec, const struct lam_linkage *linkage,
                             const struct library **chosen, struct lam_error *error)
{
    const char *listing = exec->listing ? exec->listing : "";
    int status = 0;
    for (size_t i = 0; status == 0 && i < LAM_LENGTH(libraries); i++) {
        const struct library *library = libraries[i];
        char *found = lam_linkage_find(listing, library->soname);
        if (found && (!*chosen || (*chosen)->abi == library->abi)) {
            *chosen = library;
            if (library->abi == FOREIGN)
                status = starts_mpi(linkage) ? refuse(exec, library->maker, error) : 0;
            else if (library->abi == MPICH && (lam_linkage_mentions(linkage, "__mpi_f08") ||
                                               lam_linkage_mentions(linkage, "mpi_init_f08_")))
                status = refuse(exec, "MPICH's mpi_f08 module", error);
            else
                status = provide(exec, library, found, error);
        }
        free(found);
    }
    return status;
}

/* For an executable that shows no MPI. */
static int follow_request(struct lam_exec_spec *exec, const char *request, struct lam_error *error)
{
    if (strcmp(request, "standard") == 0)
        return provide(exec, &standard_c, "", error);
    if (strcmp(request, "mpich") == 0)
        return provide(exec, &mpich_c, "", error);
    if (*request) {
        lam_error_set(error, LAM_ENV_ABI " is \"%s\", which is not one of mpich, standard and none",
                      request);
        return EXIT_FAILURE;
    }
    /* Any MPI will do for a lone rank. Without the auditor, the tripwires stop another one. */
    struct lam_error ignored;
    if (exec->job->size > 1 || *exec->job->parent_port)
        add_auditor(exec, &ignored);
    return 0;
}

static int arrange_for_other(struct lam_exec_spec *exec, const struct lam_linkage *linkage,
                             const char *request, struct lam_error *error)
{
    const struct library *chosen = NULL;
    int status = follow_executable(exec, linkage, &chosen, error);
    if (status == 0 && !chosen)
        status = follow_request(exec, request, error);
    for (size_t i = 0; exec->job->size > 1 && i < LAM_LENGTH(tripwires); i++)
        lam_exec_spec_export(exec, lam_text_copy(tripwires[i]));
    return status;
}

/* Whether the loader may find the standard ABI's library along a search path before it finds ours.
 */
static bool may_mislead(const struct lam_exec_spec *exec, const char *search)
{
    char *list = lam_text_copy(search), *rest = *list ? list : NULL;
    bool misleads = false;
    for (char *folder;
         !misleads && (folder = strsep(&rest, ":;")) && strcmp(folder, folders[STANDARD]) != 0;) {
        char *file = lam_path_join(folder, standard_c.soname);
        char *path = lam_path_join(exec->directory, file);
        misleads = strchr(folder, '$') || access(path, F_OK) == 0;
        free(path);
        free(file);
    }
    free(list);
    return misleads;
}

/* A program from our wrappers starts without a question to the loader, if nothing is in the way. */
static bool surely_finds_ours(const struct lam_exec_spec *exec, const struct lam_linkage *linkage)
{
    bool is_fortran = lam_linkage_mentions(linkage, "libmpifort.so.1") &&
                      !lam_linkage_mentions(linkage, mpich_fortran.soname);
    return (is_fortran || lam_linkage_mentions(linkage, standard_c.soname)) &&
           lam_linkage_mentions(linkage, folders[STANDARD]) &&
           !may_mislead(exec, linkage->names + linkage->run_path) &&
           !may_mislead(exec, lam_exec_spec_value(exec, SEARCH_PATH, ""));
}

int lam_abi_arrange(struct lam_exec_spec *exec, struct lam_error *error)
{
    const char *request = lam_exec_spec_value(exec, LAM_ENV_ABI "=", "");
    exec->ready = strcmp(request, "none") == 0;
    if (exec->ready && *lam_exec_spec_value(exec, LAM_AUDITOR_LIBRARIES, ""))
        export_list(exec, LAM_AUDITOR_LIBRARIES, lam_text_copy("")); /* Of a parent job. */
    if (exec->ready)
        return 0;
    int status = find_folders(error);
    if (status != 0)
        return status;
    struct lam_linkage linkage = lam_linkage_read(exec->path);
    /* What a program inherits may be of the other ABI. An interpreter keeps the user's choice. */
    if (*exec->job->parent_port || lam_linkage_mentions(&linkage, "libmpi"))
        forget_preloaded_mpis(exec);
    if (!surely_finds_ours(exec, &linkage) && !ask_loader(exec, &linkage))
        status = arrange_for_other(exec, &linkage, request, error);
    exec->ready = !exec->loader;
    free(linkage.names);
    return status;
}
