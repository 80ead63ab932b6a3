/* Every process under a script passes through here, so both searches skip most of a file. */
#include "lamd/exec/auditor/foreign.h"

#include "lamd/exec/auditor/auditor.h"
#include "lamd/exec/auditor/bare.h"

#include <stdint.h>

static const char *const marks[] = {LAM_FOREIGN_MARKS};
enum { MARK_COUNT = sizeof marks / sizeof *marks, STRIDE = 8, HASH_BITS = 12 };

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

static bool starts_with_mark(const char *bytes, size_t count)
{
    for (int i = 0; i < MARK_COUNT; i++) {
        size_t same = 0;
        while (same < count && marks[i][same] != ' ' && marks[i][same] == bytes[same])
            same++;
        if (same < count && marks[i][same] == ' ' && !bytes[same])
            return true;
    }
    return false;
}

static uint32_t hash_word(const char *bytes)
{
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word * 0x9e3779b1U >> (32 - HASH_BITS);
}

/* Reads a word at each stride. No mark is shorter than a stride and a word, so one of those words
 * lies within it. */
static bool holds_mark(const char *bytes, size_t count)
{
    static bool is_in_mark[1 << HASH_BITS];
    for (int i = 0; i < MARK_COUNT; i++)
        for (int place = 0; place < STRIDE; place++)
            is_in_mark[hash_word(marks[i] + place)] = true;
    for (size_t at = 0; at + sizeof(uint32_t) <= count; at += STRIDE) {
        if (!is_in_mark[hash_word(bytes + at)])
            continue;
        for (size_t start = at < STRIDE ? 0 : at - STRIDE + 1; start <= at; start++)
            if (starts_with_mark(bytes + start, count - start))
                return true;
    }
    return false;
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
            holds_mark((const void *)(object->l_addr + segment->p_vaddr), segment->p_filesz))
            return true;
    }
    return false;
}

/* NOLINTEND(performance-no-int-to-ptr) */
