/* Hashes the call stack, in a way that does not depend on where files were loaded. */
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "libmpi/observer/frames.h"
#include "libmpi/observer/site.h"

#include <execinfo.h>
#include <link.h>
#include <string.h>

/* A file's notes hold its build id, and its segments' sizes stand in where it has none. */
static uint64_t hash_build(const struct lam_loaded_file *file, uint64_t hash)
{
    const ElfW(Phdr) *segments = file->segments;
    for (const ElfW(Phdr) *at = segments; at < segments + file->segment_count; at++)
        hash = at->p_type == PT_NOTE
                   ? XXH64((const void *)(file->base + at->p_vaddr), at->p_memsz, hash)
                   : XXH64(&at->p_memsz, sizeof at->p_memsz, hash);
    return hash;
}

static uint64_t hash_frames(void *const *frames, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        struct lam_loaded_file file = lam_file_holding(frames[i]);
        if (file.sort == LAM_FILE_NONE || file.sort == LAM_FILE_OURS ||
            (file.sort == LAM_FILE_LIBRARY && strstr(file.path, "/libc.so")))
            continue;
        uint64_t offset = (uintptr_t)frames[i] - file.base;
        hash = XXH64(&offset, sizeof offset, hash_build(&file, hash));
    }
    return hash;
}

uint64_t lam_site_fingerprint(void)
{
    static struct {
        uint64_t addresses, fingerprint;
    } recent[64];
    void *frames[LAM_MOST_FRAMES];
    int count = backtrace(frames, LAM_MOST_FRAMES);
    uint64_t addresses = XXH64(frames, (size_t)count * sizeof *frames, 0);
    size_t slot = addresses % LAM_LENGTH(recent);
    if (recent[slot].addresses != addresses) {
        recent[slot].addresses = addresses;
        recent[slot].fingerprint = hash_frames(frames, count);
    }
    return recent[slot].fingerprint;
}
