/* Every process under a script passes through here, so the searches skip most of a file. */
#include "lamd/exec/auditor/foreign.h"

#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/auditor/bare.h"
#include "lamd/exec/auditor/marks.h"

#include <stdint.h>

/* NOLINTBEGIN(performance-no-int-to-ptr) */

/* Or NULL. The loader has relocated the address, unless the dynamic section is read-only. */
static const uint32_t *gnu_hash_table(const struct link_map *library)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        ElfW(Addr) address = entry->d_un.d_ptr;
        if (entry->d_tag == DT_GNU_HASH)
            return (const void *)(address < library->l_addr ? address + library->l_addr : address);
    }
    return NULL;
}

/* Compares hashes alone. The table has four words of sizes, a Bloom filter, buckets, and the hashes
 * of the symbols, whose lowest bit ends a bucket. */
static bool defines(const uint32_t *table, const char *symbol)
{
    uint32_t hash = 5381, bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    while (*symbol)
        hash = 33 * hash + (unsigned char)*symbol++;
    const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(table + 4) + filter_words);
    uint32_t first = bucket_count ? buckets[hash % bucket_count] : 0;
    if (first == 0)
        return false;
    const uint32_t *entry = buckets + bucket_count + (first - first_hashed);
    while ((*entry | 1) != (hash | 1) && !(*entry & 1))
        entry++;
    return (*entry | 1) == (hash | 1);
}

bool lam_foreign_may_be_mpi(const struct link_map *library)
{
    const uint32_t *table = gnu_hash_table(library);
    return after(file_name(library->l_name), LAM_FOREIGN_STEM) ||
           (table && (defines(table, "MPI_Init") || defines(table, "PMPI_Init")));
}

static bool is_constant(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R;
}

bool lam_foreign_has_mark(const struct link_map *object, const ElfW(Phdr) * segments, size_t count)
{
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        bool is_only_code =
            (segment->p_flags & PF_X) && segment + 1 < segments + count && is_constant(segment + 1);
        if (is_constant(segment) && !is_only_code &&
            lam_marks_are_in((const void *)(object->l_addr + segment->p_vaddr), segment->p_filesz))
            return true;
    }
    return false;
}

/* NOLINTEND(performance-no-int-to-ptr) */
