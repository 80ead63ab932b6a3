/* Finds Lamina's file for an MPI library that the loader looks for. */
#include "lamd/exec/auditor/redirect.h"

#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/auditor/bare.h"

#include <linux/limits.h>

enum { MOST_LIBRARIES = 32 };

/* Each path ends with a zero, and an empty one ends the list. It is a copy, because some programs
 * write over their environment. */
static char libraries[MOST_LIBRARIES * PATH_MAX];

bool lam_redirect_prepare(char **environment)
{
    const char *list = value_of(environment, LAM_AUDITOR_LIBRARIES);
    for (size_t i = 0; list[i] && i < sizeof libraries - 2; i++)
        if (list[i] != ':')
            libraries[i] = list[i];
    return *list;
}

/* A soname also stands for its full versions: libmpi.so.12 for libmpi.so.12.4.0. */
static bool stands_for(const char *ours, const char *wanted)
{
    const char *rest = after(wanted, ours);
    return rest && (!*rest || (*rest == '.' && rest[-1] >= '0' && rest[-1] <= '9'));
}

static const char *find_ours(const char *theirs)
{
    for (const char *path = libraries; *path; path++) {
        if (stands_for(file_name(path), file_name(theirs)))
            return path;
        while (*path)
            path++;
    }
    return NULL;
}

bool lam_redirect_is_ours(const char *path)
{
    return find_ours(path);
}

static bool is_absent(const char *path)
{
    return LAM_SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, 0) == -ENOENT;
}

/* A path must exist: mpi4py tries one for each ABI, to learn which its environment has. */
const char *lam_redirect_request(const char *name)
{
    const char *ours = find_ours(name);
    if (file_name(name) == name)
        return ours ? ours : name;
    return ours && !is_absent(name) ? ours : lam_redirect_candidate(name);
}

/* The path without symbolic links, or "". It lasts until the next call. */
static const char *real_path(const char *path)
{
    static struct short_text link, target;
    long file = open_file(path, O_PATH);
    if (file < 0)
        return "";
    link.length = 0;
    append(&link, "/proc/self/fd/");
    append_number(&link, (size_t)file);
    read_link(link.letters, &target);
    close_file(file);
    return target.letters;
}

/* Any ABI's library may go by the plain name, so only the file that has it tells which is meant.
 * By now the loader records the candidate's path for whatever file it gets. So it gets an empty
 * library that needs the real one, which then knows its installation, and is known to debuggers. */
const char *lam_redirect_candidate(const char *path)
{
    static struct short_text alias;
    const char *ours =
        stands_for(LAM_PLAIN_LIBRARY, file_name(path)) ? find_ours(real_path(path)) : NULL;
    if (!ours)
        return path;
    alias.length = 0;
    append(&alias, ours);
    alias.length = (size_t)(file_name(alias.letters) - alias.letters);
    append(&alias, LAM_PLAIN_LIBRARY);
    return is_absent(alias.letters) ? path : alias.letters;
}
