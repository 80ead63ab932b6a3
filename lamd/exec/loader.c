/* Edits LD_LIBRARY_PATH, LD_PRELOAD and LD_AUDIT, which are lists with colons. */
#include "lamd/exec/loader.h"

#include "lamd/exec/auditor/auditor.h"
#include "liblam/image/image.h"
#include "liblam/protocol/tracker.h"
#include "liblam/util/abi.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEARCH_PATH "LD_LIBRARY_PATH="
#define PRELOADS "LD_PRELOAD="
#define AUDITORS "LD_AUDIT="
#define ASAN_OPTIONS "ASAN_OPTIONS="
#define VALGRIND_OPTIONS "VALGRIND_OPTS="

static char *join(const char *first, const char *second)
{
    return lam_format("%s%s%s", first, *first && *second ? ":" : "", second);
}

static void export_joined(struct lam_exec_spec *exec, const char *name_and_equals,
                          const char *first, const char *second)
{
    char *list = join(first, second);
    lam_exec_spec_export(exec, lam_format("%s%s", name_and_equals, list));
    free(list);
}

static void export_empty(struct lam_exec_spec *exec, const char *name_and_equals)
{
    lam_exec_spec_export(exec, lam_text_copy(name_and_equals));
}

static void append(struct lam_exec_spec *exec, const char *name_and_equals, const char *path)
{
    export_joined(exec, name_and_equals, lam_exec_spec_value(exec, name_and_equals, ""), path);
}

const char *lam_loader_search_path(const struct lam_exec_spec *exec)
{
    return lam_exec_spec_value(exec, SEARCH_PATH, "");
}

char *lam_loader_widest_search_path(const struct lam_exec_spec *exec, const char *prefix)
{
    char *search = lam_text_copy(lam_loader_search_path(exec));
    LAM_ABIS_EACH(abi) {
        if (abi == LAM_OWN_ABI)
            continue;
        char *folder = lam_format("%s/%s", prefix, abi->folder), *rest = search;
        search = join(folder, rest);
        free(rest);
        free(folder);
    }
    return search;
}

void lam_loader_widen_search_path(struct lam_exec_spec *exec, const char *prefix)
{
    char *search = lam_loader_widest_search_path(exec, prefix);
    if (!strchr(prefix, ':'))
        export_joined(exec, SEARCH_PATH, search, "");
    free(search);
}

void lam_loader_search_first(struct lam_exec_spec *exec, const char *folder)
{
    const char *old = lam_loader_search_path(exec);
    if (!lam_text_after(old, folder))
        export_joined(exec, SEARCH_PATH, folder, old);
}

static bool is_mpi(const char *path)
{
    for (const struct lam_abi *abi = lam_abis; abi->name; abi++)
        if (lam_text_starts_any(basename(path), abi->sonames))
            return true;
    return strcmp(basename(path), LAM_PLAIN_LIBRARY) == 0;
}

void lam_loader_forget_preloaded_mpis(struct lam_exec_spec *exec)
{
    const char *old = lam_exec_spec_value(exec, PRELOADS, "");
    if (!strstr(old, "libmpi"))
        return;
    char *paths = lam_text_copy(old), *rest = paths;
    export_empty(exec, PRELOADS);
    for (char *path; (path = strsep(&rest, ": "));)
        if (!is_mpi(path))
            append(exec, PRELOADS, path);
    free(paths);
}

static void list_our_libraries(struct lam_exec_spec *exec, const char *prefix)
{
    export_empty(exec, LAM_AUDITOR_LIBRARIES);
    LAM_ABIS_EACH(abi) {
        for (const char *const *soname = abi->sonames; *soname; soname++) {
            char *path = lam_format("%s/%s/%s", prefix, abi->folder, *soname);
            if (access(path, F_OK) == 0)
                append(exec, LAM_AUDITOR_LIBRARIES, path);
            free(path);
        }
    }
}

/* Spares users of valgrind a false report. It splits its options at blanks, and has no quotes. */
static void add_suppressions(struct lam_exec_spec *exec, const char *prefix)
{
    const char *old = lam_exec_spec_value(exec, VALGRIND_OPTIONS, "");
    if (!strpbrk(prefix, " \t\n"))
        lam_exec_spec_export(exec, lam_format(VALGRIND_OPTIONS "%s --suppressions=%s/lib/%s", old,
                                              prefix, LAM_AUDITOR_SUPPRESSIONS));
}

int lam_loader_add_auditor(struct lam_exec_spec *exec, const char *prefix, struct lam_error *error)
{
    char *auditor = lam_format("%s/lib/" LAM_AUDITOR_FILE, prefix);
    int rc = 0;
    if (strchr(auditor, ':')) {
        rc = lam_error_set(error, "LD_AUDIT cannot hold the colon in %s", auditor);
    } else if (access(auditor, R_OK) < 0) {
        rc = lam_error_errno(error, "cannot read %s", auditor);
    } else if (!strstr(lam_exec_spec_value(exec, AUDITORS, ""), auditor)) {
        append(exec, AUDITORS, auditor);
        add_suppressions(exec, prefix);
    }
    if (rc == 0) {
        list_our_libraries(exec, prefix);
        export_joined(exec, LAM_AUDITOR_STRICT, exec->job->size > 1 ? "yes" : "", "");
    }
    free(auditor);
    return rc;
}

void lam_loader_disarm_auditor(struct lam_exec_spec *exec)
{
    if (*lam_exec_spec_value(exec, LAM_AUDITOR_LIBRARIES, ""))
        export_empty(exec, LAM_AUDITOR_LIBRARIES);
}

static void preload(struct lam_exec_spec *exec, const char *prefix, const char *library)
{
    const char *preloads = lam_exec_spec_value(exec, PRELOADS, "");
    char *path = lam_format("%s/%s", prefix, library);
    if (!strchr(prefix, ':') && !strstr(preloads, basename(path)) && access(path, R_OK) == 0) {
        /* LD_PRELOAD cannot hold a space either, but LD_LIBRARY_PATH can. */
        bool has_space = strchr(prefix, ' ');
        export_joined(exec, PRELOADS, has_space ? basename(path) : path, preloads);
        *strrchr(path, '/') = '\0';
        if (has_space)
            append(exec, SEARCH_PATH, path);
        /* AddressSanitizer would refuse to run behind another library. */
        append(exec, ASAN_OPTIONS, "verify_asan_link_order=0");
    }
    free(path);
}

void lam_loader_add_tracker(struct lam_exec_spec *exec, const char *prefix)
{
    preload(exec, prefix, "lib/" LAM_TRACKER_FILE);
}

void lam_loader_prepare_images(struct lam_exec_spec *exec)
{
    struct lam_error ignored;
    char *prefix = lam_prefix(&ignored);
    if (prefix)
        preload(exec, prefix, LAM_IMAGE_PRELOAD);
    free(prefix);
}
