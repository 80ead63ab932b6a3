/* Chooses a program's ABI, on the node where it runs.
 *
 * The MPICH ABI's folder goes first in LD_LIBRARY_PATH. An RPATH beats that, and only a preloaded
 * library of the same soname beats an RPATH. A preload reaches every child process, and sanitizers
 * refuse it, so it is used only where the loader would choose wrongly or cannot be asked. */
#include "lamd/abi.h"

#include "lamd/daemon.h"
#include "lamd/linkage.h"
#include "liblam/memory.h"
#include "liblam/prefix.h"
#include "liblam/protocol.h"
#include "liblam/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SEARCH_PATH "LD_LIBRARY_PATH="
#define PRELOADS "LD_PRELOAD="

enum abi { STANDARD, MPICH, FOREIGN };

struct library {
    const char *soname;
    enum abi abi;
    const char *maker;
};

static const struct library standard_c = {"libmpi_abi.so.1", STANDARD, NULL};
static const struct library mpich_c = {"libmpi.so.12", MPICH, NULL};
static const struct library mpich_fortran = {"libmpifort.so.12", MPICH, NULL};

/* The first that a program needs decides. */
static const struct library *const libraries[] = {
    &standard_c,
    &mpich_c,
    &mpich_fortran,
    &(const struct library){"libmpich.so.12", MPICH, NULL},
    &(const struct library){"libmpichfort.so.12", MPICH, NULL},
    &(const struct library){"libmpi.so.40", FOREIGN, "Open MPI"},
    &(const struct library){"libmpi.so.20", FOREIGN, "Open MPI"},
    &(const struct library){"libmpi.so.0", FOREIGN, "LAM/MPI"},
};

#define MPICH_ADVICE "(Lamina's mpirun started a program that uses MPICH: add --abi mpich)"

/* Another MPI that a script or an interpreter loads would make each rank a world of its own. These
 * bad values make it fail at its start instead, and all but the last are printed. */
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

static void export_list(struct lam_recipe *recipe, const char *name_and_equals, char *list)
{
    lam_recipe_export(recipe, lam_format("%s%s", name_and_equals, list));
    free(list);
}

static void search_first(struct lam_recipe *recipe, const char *folder)
{
    const char *old = lam_recipe_value(recipe, SEARCH_PATH, "");
    if (!lam_text_after(old, folder))
        export_list(recipe, SEARCH_PATH, join(folder, old));
}

/* The user's own preloads stay in front: a profiling layer or a sanitizer works only there. */
static void preload_last(struct lam_recipe *recipe, const char *path)
{
    export_list(recipe, PRELOADS, join(lam_recipe_value(recipe, PRELOADS, ""), path));
}

static bool is_our_library(const char *path)
{
    for (size_t i = 0; i < LAM_LENGTH(libraries); i++)
        if (strcmp(basename(path), libraries[i]->soname) == 0)
            return strstr(path, folders[STANDARD]) == path;
    return false;
}

static void forget_preloads(struct lam_recipe *recipe)
{
    const char *old = lam_recipe_value(recipe, PRELOADS, "");
    if (!strstr(old, folders[STANDARD]))
        return;
    char *paths = lam_text_copy(old), *rest = paths;
    export_list(recipe, PRELOADS, lam_text_copy(""));
    for (char *path; (path = strsep(&rest, ": "));)
        if (!is_our_library(path))
            preload_last(recipe, path);
    free(paths);
}

/* `found` is the file that the loader would take for the library, or "". */
static int provide(struct lam_recipe *recipe, const struct library *library, const char *found,
                   struct lam_error *error)
{
    char *path = lam_format("%s/%s", folders[library->abi], library->soname);
    struct stat ours, theirs;
    int status = 0;
    if (stat(path, &ours) < 0) {
        lam_error_set(error, "cannot run %s: it needs %s, and this Lamina was built without %s",
                      recipe->program->arguments[0], library->soname, path);
        status = LAM_CANNOT_RUN;
    } else if (stat(found, &theirs) < 0 || theirs.st_ino != ours.st_ino ||
               theirs.st_dev != ours.st_dev) {
        /* LD_PRELOAD has no way to quote these. */
        if (!strpbrk(path, " :"))
            preload_last(recipe, path);
    }
    if (library->abi == MPICH)
        search_first(recipe, folders[MPICH]);
    free(path);
    return status;
}

static int refuse(const struct lam_recipe *recipe, const char *what, struct lam_error *error)
{
    lam_error_set(error,
                  "cannot run %s: it was built for %s, whose ABI Lamina does not have. Rebuild it "
                  "with Lamina's mpicc or mpifort. If it is a serial tool, add --abi none",
                  recipe->program->arguments[0], what);
    return LAM_CANNOT_RUN;
}

static void take_listing(void *context, const char *listing)
{
    struct lam_recipe *recipe = context;
    recipe->loader = NULL;
    recipe->listing = lam_text_copy(listing);
    event_active(recipe->resume, EV_TIMEOUT, 0);
}

/* Returns whether there is an answer to wait for. */
static bool ask_loader(struct lam_recipe *recipe, const struct lam_linkage *linkage)
{
    if (recipe->listing || linkage->library_count <= lam_linkage_mentions(linkage, "libc.so.6"))
        return false;
    char *search = join(folders[MPICH], lam_recipe_value(recipe, SEARCH_PATH, ""));
    recipe->loader =
        lam_linkage_list(recipe->path, recipe->directory, search, take_listing, recipe);
    free(search);
    return recipe->loader;
}

/* A serial tool may have an MPI among its libraries, through HDF5 for example, and never use it. */
static bool starts_mpi(const struct lam_linkage *linkage)
{
    return lam_linkage_mentions(linkage, "MPI_Init") || lam_linkage_mentions(linkage, "mpi_init_");
}

/* Leaves `chosen` NULL if the executable shows no MPI. */
static int follow_executable(struct lam_recipe *recipe, const struct lam_linkage *linkage,
                             const struct library **chosen, struct lam_error *error)
{
    const char *listing = recipe->listing ? recipe->listing : "";
    int status = 0;
    for (size_t i = 0; status == 0 && i < LAM_LENGTH(libraries); i++) {
        const struct library *library = libraries[i];
        char *found = lam_linkage_find(listing, library->soname);
        if (found && (!*chosen || (*chosen)->abi == library->abi)) {
            *chosen = library;
            if (library->abi == FOREIGN)
                status = starts_mpi(linkage) ? refuse(recipe, library->maker, error) : 0;
            else if (library->abi == MPICH && (lam_linkage_mentions(linkage, "__mpi_f08") ||
                                               lam_linkage_mentions(linkage, "mpi_init_f08_")))
                status = refuse(recipe, "MPICH's mpi_f08 module", error);
            else
                status = provide(recipe, library, found, error);
        }
        free(found);
    }
    return status;
}

static int follow_request(struct lam_recipe *recipe, const char *request, struct lam_error *error)
{
    if (strcmp(request, "standard") == 0)
        return provide(recipe, &standard_c, "", error);
    if (strcmp(request, "mpich") == 0) {
        struct lam_error without_fortran;
        provide(recipe, &mpich_fortran, "", &without_fortran);
        return provide(recipe, &mpich_c, "", error);
    }
    if (!*request)
        return 0;
    lam_error_set(error, LAM_ENV_ABI " is \"%s\", which is not one of mpich, standard and none",
                  request);
    return EXIT_FAILURE;
}

static int arrange_for_other(struct lam_recipe *recipe, const struct lam_linkage *linkage,
                             const char *request, struct lam_error *error)
{
    const struct library *chosen = NULL;
    int status = follow_executable(recipe, linkage, &chosen, error);
    if (status == 0 && !chosen)
        status = follow_request(recipe, request, error);
    for (size_t i = 0; recipe->job->size > 1 && i < LAM_LENGTH(tripwires); i++)
        lam_recipe_export(recipe, lam_text_copy(tripwires[i]));
    return status;
}

/* Such a program starts without a question to the loader. */
static bool is_from_our_wrappers(const struct lam_linkage *linkage)
{
    bool is_fortran = lam_linkage_mentions(linkage, "libmpifort.so.1") &&
                      !lam_linkage_mentions(linkage, mpich_fortran.soname);
    return (is_fortran || lam_linkage_mentions(linkage, standard_c.soname)) &&
           lam_linkage_mentions(linkage, folders[STANDARD]);
}

int lam_abi_arrange(struct lam_recipe *recipe, struct lam_error *error)
{
    const char *request = lam_recipe_value(recipe, LAM_ENV_ABI "=", "");
    recipe->ready = strcmp(request, "none") == 0;
    if (recipe->ready)
        return 0;
    int status = find_folders(error);
    if (status != 0)
        return status;
    struct lam_linkage linkage = lam_linkage_read(recipe->path);
    /* What a program inherits may be of the other ABI. An interpreter keeps the user's choice. */
    if (*recipe->job->parent_port || lam_linkage_mentions(&linkage, "libmpi"))
        forget_preloads(recipe);
    if (!is_from_our_wrappers(&linkage) && !ask_loader(recipe, &linkage))
        status = arrange_for_other(recipe, &linkage, request, error);
    recipe->ready = !recipe->loader;
    free(linkage.names);
    return status;
}
