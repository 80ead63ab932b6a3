/* The library that a rank gets in LD_AUDIT (see rtld-audit(7)). Whenever the dynamic loader looks
 * for an MPI library, this gives it Lamina's. If the loader maps another MPI all the same, in a job
 * of several ranks, this ends the process.
 *
 * It has no hook for symbols or calls, so since glibc 2.35 it costs a call nothing. */
#include "lamd/exec/auditor/auditor.h"

#include "lamd/exec/auditor/bare.h"
#include "lamd/exec/auditor/foreign.h"
#include "lamd/exec/auditor/redirect.h"
#include "lamd/exec/auditor/static_tls.h"

#include <link.h>
#include <unistd.h>

#define HOOK __attribute__((visibility("default")))

enum { MOST_SEGMENTS = 32, CANNOT_RUN = 126 };

static char **first_environment; /* It is read only before the program's code runs. */
static bool refuses_other_mpis;
static bool has_started; /* The libraries that the program starts with are all loaded. */

__attribute__((constructor)) static void prepare(int argc, char **argv, char **environment)
{
    (void)argc;
    first_environment = environment;
    lam_static_tls_prepare(argv, environment);
    bool is_ldd = *value_of(environment, "LD_TRACE_LOADED_OBJECTS=");
    refuses_other_mpis =
        lam_redirect_prepare(environment) && *value_of(environment, LAM_AUDITOR_STRICT) && !is_ldd;
}

static size_t read_segments(const char *path, ElfW(Phdr) segments[MOST_SEGMENTS])
{
    static ElfW(Ehdr) header;
    long file = open_file(path, O_RDONLY), bytes = 0;
    if (file < 0)
        return 0;
    if (LAM_SYSTEM_CALL(SYS_pread64, file, &header, sizeof header, 0) == sizeof header)
        bytes = LAM_SYSTEM_CALL(SYS_pread64, file, segments, MOST_SEGMENTS * sizeof *segments,
                                header.e_phoff);
    close_file(file);
    size_t count = bytes < 0 ? 0 : (size_t)bytes / sizeof *segments;
    return count < header.e_phnum ? count : header.e_phnum;
}

static void refuse(const char *path)
{
    static struct short_text message;
    append(&message, "mpirun: ");
    append(&message, path);
    append(&message, " " LAM_FOREIGN_ADVICE "\n");
    LAM_SYSTEM_CALL(SYS_write, STDERR_FILENO, message.letters, message.length);
    LAM_SYSTEM_CALL(SYS_exit_group, CANNOT_RUN);
}

static void examine_executable(const struct link_map *executable)
{
    static struct short_text path;
    if (!refuses_other_mpis || is_loader_the_program(first_environment))
        return;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const ElfW(Phdr) *segments = (const void *)auxiliary_value(first_environment, AT_PHDR);
    if (lam_foreign_has_mark(executable, segments, auxiliary_value(first_environment, AT_PHNUM))) {
        read_link("/proc/self/exe", &path);
        refuse(path.letters);
    }
}

static void examine_library(const struct link_map *library)
{
    static ElfW(Phdr) segments[MOST_SEGMENTS];
    const char *path = library->l_name;
    /* A candidate that was redirected has the name of another file. */
    if (lam_redirect_candidate(path) != path)
        return;
    bool suspect =
        refuses_other_mpis && lam_foreign_may_be_mpi(library) && !lam_redirect_is_ours(path);
    if (has_started && !suspect)
        return;
    size_t count = read_segments(path, segments);
    if (suspect && lam_foreign_has_mark(library, segments, count))
        refuse(path);
    for (size_t i = 0; i < count && !has_started; i++)
        if (segments[i].p_type == PT_TLS)
            lam_static_tls_add(segments[i].p_memsz + segments[i].p_align);
}

HOOK unsigned int la_version(unsigned int version)
{
    return version;
}

/* NOLINTBEGIN(readability-non-const-parameter) */

HOOK char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
    (void)cookie;
    return (char *)(flag == LA_SER_ORIG ? lam_redirect_request(name)
                                        : lam_redirect_candidate(name));
}

HOOK unsigned int la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid, (void)cookie;
    if (*map->l_name)
        examine_library(map);
    else if (!map->l_prev)
        examine_executable(map);
    return 0;
}

HOOK void la_activity(uintptr_t *cookie, unsigned int flag)
{
    (void)cookie;
    has_started = has_started || flag == LA_ACT_CONSISTENT;
}

/* NOLINTEND(readability-non-const-parameter) */
