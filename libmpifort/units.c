/* Flushes and closes units, through libgfortran. */
#include "libmpifort/units.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <string.h>

/* gfortran's FLUSH. With no unit it flushes all those whose numbers are not negative. */
extern void flush_unit(const int *unit) __asm__("_gfortran_flush_i4") __attribute__((weak));

/* It is in unit_of.f90, which a build with no Fortran compiler lacks. */
extern int lam_fortran_unit_of_(const char *path, size_t length)
    __attribute__((weak, visibility("hidden")));

enum { NO_UNIT = -1 };

void lam_fortran_flush_units(void)
{
    if (!flush_unit)
        return;
    flush_unit(NULL);
    /* NEWUNIT gives negative numbers. They cannot be tried in turn, because internal files take
     * some too, and a FLUSH of one of those crashes. */
    glob_t files;
    if (!lam_fortran_unit_of_ || glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        int unit = lam_fortran_unit_of_(files.gl_pathv[i], strlen(files.gl_pathv[i]));
        if (unit < NO_UNIT)
            flush_unit(&unit);
    }
    globfree(&files);
}

/* Only libgfortran's destructor writes out a unit that a statement has locked. exit() would reach
 * it, but through the program's own exit handlers, which may call MPI or wait for ever. */
void lam_fortran_close_units(void)
{
    Dl_info place;
    struct link_map *library;
    if (!flush_unit || !dladdr1(flush_unit, &place, (void **)&library, RTLD_DL_LINKMAP) ||
        !strstr(library->l_name, "libgfortran"))
        return;
    void (**destructors)(void) = NULL;
    size_t count = 0;
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_FINI_ARRAY)
            destructors = (void *)(library->l_addr + entry->d_un.d_ptr);
        if (entry->d_tag == DT_FINI_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *destructors;
    }
    while (destructors && count > 0)
        destructors[--count]();
}
