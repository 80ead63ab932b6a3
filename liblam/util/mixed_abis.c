/* Tells from the dynamic section of each loaded file which ABI it was built for. */
#include "liblam/util/mixed_abis.h"

#include "liblam/util/abi.h"
#include "liblam/util/prefix.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 3 }; /* Files of one ABI. */

struct abi_search {
    const struct lam_abi *abi;
    const char *own_folder; /* Or NULL. */
    struct lam_error names;
    int count;
};

/* NOLINTBEGIN(performance-no-int-to-ptr) */

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *file)
{
    for (int i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
    return NULL;
}

/* The loader has relocated the address, unless the section is read-only. */
static const char *names_of(const struct dl_phdr_info *file, const ElfW(Dyn) * entry)
{
    while (entry->d_tag != DT_STRTAB && entry->d_tag != DT_NULL)
        entry++;
    ElfW(Addr) address = entry->d_un.d_ptr;
    return (const char *)(address < file->dlpi_addr ? address + file->dlpi_addr : address);
}

/* NOLINTEND(performance-no-int-to-ptr) */

static bool has_folder(const char *run_path, const char *folder)
{
    const char *found = folder ? strstr(run_path, folder) : NULL;
    return found && strchr(":", found[strlen(folder)]);
}

/* A file that our wrapper built may need another MPI's library too, or even that alone, if the
 * user's flags named it. Its run path still shows whose header it was compiled with. */
static bool uses(const struct dl_phdr_info *file, const struct abi_search *search)
{
    const ElfW(Dyn) *entry = dynamic_section(file);
    const char *names = entry ? names_of(file, entry) : NULL;
    bool needs = false;
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED)
            needs = needs || lam_texts_have(search->abi->sonames, names + entry->d_un.d_val);
        else if ((entry->d_tag == DT_RUNPATH || entry->d_tag == DT_RPATH) &&
                 has_folder(names + entry->d_un.d_val, search->own_folder))
            return search->abi == LAM_OWN_ABI;
    }
    return needs;
}

static int visit(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    struct abi_search *search = context;
    const char *name = *file->dlpi_name ? basename(file->dlpi_name) : program_invocation_short_name;
    if (lam_prefix_is_library(name) || lam_text_after(name, "libmpi.") || !uses(file, search))
        return 0;
    if (++search->count <= MOST_NAMED)
        lam_error_append(&search->names, "%s%s", search->count > 1 ? ", " : "", name);
    return 0;
}

int lam_mixed_abis_check(bool has_failed, struct lam_error *error)
{
    char *own_folder = has_failed ? lam_prefix_path(LAM_OWN_ABI->folder, error) : NULL;
    lam_error_set(error, "this process mixes ABIs:");
    int abi_count = 0;
    for (const struct lam_abi *abi = lam_abis; abi->name; abi++) {
        struct abi_search search = {.abi = abi, .own_folder = own_folder};
        dl_iterate_phdr(visit, &search);
        if (search.count == 0)
            continue;
        lam_error_append(error, "%s %s%s built for the %s ABI", abi_count++ ? ";" : "",
                         search.names.text,
                         search.count > MOST_NAMED ? " and more were"
                         : search.count > 1        ? " were"
                                                   : " was",
                         abi->title);
    }
    free(own_folder);
    if (abi_count < 2)
        return 0;
    return lam_error_append(error, ". Use packages for one MPI, and compile for that one: "
                                   "see " LAM_ENV_WRAPPER_ABI " in mpicc --help");
}
