/* Reads an executable's dynamic section, and asks the loader for the rest. */
#include "lamd/exec/linkage.h"

#include "lamd/exec/auditor/marks.h"
#include "lamd/exec/capture.h"
#include "liblam/util/memory.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MOST_SEGMENTS = 64, MOST_ENTRIES = 1024, MOST_NAMES_BYTES = 64 << 20 };

/* Returns how many whole items it has read. */
static size_t read_items(int file, void *items, size_t count, size_t size, uint64_t offset)
{
    ssize_t bytes = pread(file, items, count * size, (off_t)offset);
    return bytes < 0 ? 0 : (size_t)bytes / size;
}

static size_t read_segments(int file, Elf64_Phdr segments[MOST_SEGMENTS])
{
    Elf64_Ehdr header;
    if (read_items(file, &header, 1, sizeof header, 0) != 1 ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    return read_items(file, segments, LAM_MIN(header.e_phnum, MOST_SEGMENTS), sizeof *segments,
                      header.e_phoff);
}

/* Counts the libraries, and returns the address that the names have in memory. */
static uint64_t read_entries(int file, uint64_t offset, struct lam_linkage *linkage)
{
    Elf64_Dyn entries[MOST_ENTRIES];
    size_t count = read_items(file, entries, MOST_ENTRIES, sizeof *entries, offset);
    uint64_t address = 0;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == DT_NEEDED)
            linkage->library_count++;
        else if (entries[i].d_tag == DT_STRTAB)
            address = entries[i].d_un.d_ptr;
        else if (entries[i].d_tag == DT_RUNPATH || entries[i].d_tag == DT_RPATH)
            linkage->run_path = entries[i].d_un.d_val;
        else if (entries[i].d_tag == DT_STRSZ)
            linkage->names_bytes = LAM_MIN(entries[i].d_un.d_val, MOST_NAMES_BYTES);
    }
    return address;
}

struct lam_linkage lam_linkage_read(const char *path)
{
    struct lam_linkage linkage = {0};
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = file < 0 ? 0 : read_segments(file, segments);
    uint64_t address = 0;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            address = read_entries(file, segments[i].p_offset, &linkage);
    linkage.run_path = LAM_MIN(linkage.run_path, linkage.names_bytes);
    linkage.names = lam_allocate(linkage.names_bytes + 1, 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t within = address - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && within < segments[i].p_filesz)
            read_items(file, linkage.names, linkage.names_bytes, 1, segments[i].p_offset + within);
    }
    if (file >= 0)
        close(file);
    return linkage;
}

bool lam_linkage_mentions(const struct lam_linkage *linkage, const char *text)
{
    return memmem(linkage->names, linkage->names_bytes, text, strlen(text));
}

bool lam_linkage_names(const struct lam_linkage *linkage, const char *text)
{
    return memmem(linkage->names, linkage->names_bytes, text, strlen(text) + 1);
}

/* Reads pieces that overlap by more than a mark. Of a huge segment it reads the end,
 * since texts come after any code. */
static bool segment_has_mark(int file, const Elf64_Phdr *segment)
{
    enum { PIECE_BYTES = 64 << 10, OVERLAP_BYTES = 64 };
    char piece[PIECE_BYTES + OVERLAP_BYTES];
    uint64_t start = segment->p_filesz - LAM_MIN(segment->p_filesz, MOST_NAMES_BYTES);
    for (uint64_t at = start; at < segment->p_filesz; at += PIECE_BYTES) {
        size_t count = read_items(file, piece, sizeof piece, 1, segment->p_offset + at);
        if (count == 0 || lam_marks_are_in(piece, count))
            return count > 0;
    }
    return false;
}

bool lam_linkage_holds_mpi(const char *path)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = read_segments(file, segments);
    /* Texts are in the last segment that is not written to, unless a tool has added one. */
    int searched = 0;
    bool holds = false;
    while (count-- > 0 && !holds && searched < 2) {
        const Elf64_Phdr *segment = &segments[count];
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W))
            continue;
        if (searched++ == 0 || !(segment->p_flags & PF_X))
            holds = segment_has_mark(file, segment);
    }
    close(file);
    return holds;
}

struct lam_capture *lam_linkage_list(const char *path, const char *directory,
                                     const char *library_path,
                                     void (*done)(void *context, const char *listing),
                                     void *context)
{
    Dl_info loader;
    char real_path[PATH_MAX]; /* What $ORIGIN rests on. */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (!dladdr((void *)getauxval(AT_BASE), &loader) || !realpath(path, real_path))
        return NULL;
    const char *words[] = {loader.dli_fname, "--library-path", library_path, real_path, NULL};
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", NULL};
    struct lam_error ignored;
    return lam_capture_start(
        (struct lam_capture_request){words, environment, directory, 0, done, context}, &ignored);
}

/* A line is "\tSONAME => PATH (0xADDRESS)" or "\tSONAME => not found". */
char *lam_linkage_find(const char *listing, const char *soname)
{
    char *start = lam_format("\t%s => ", soname), *path = NULL;
    const char *line = strstr(listing, start);
    if (line) {
        line += strlen(start);
        path = lam_format("%.*s", (int)strcspn(line, "\n"), line);
        char *address = strrchr(path, '(');
        if (address && address > path)
            address[-1] = '\0';
    }
    free(start);
    return path;
}
