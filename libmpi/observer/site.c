/* Finds the file that an address lies in. Its source line is lamtrace's to find. */
#include "libmpi/observer/site.h"

#include "liblam/util/array.h"
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "libmpi/engine/engine.h"

#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 64 };

/* The executable or the shared library that holds `address`. */
struct loaded_file {
    uintptr_t address, base;
    const ElfW(Phdr) * segments;
    int segment_count;
    const char *path; /* Empty for the program itself, and NULL if nothing is found. */
};

static int try_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct loaded_file *file = argument;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            file->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            file->base = object->dlpi_addr;
            file->path = object->dlpi_name;
            file->segments = object->dlpi_phdr;
            file->segment_count = object->dlpi_phnum;
            return 1;
        }
    }
    return 0;
}

static struct loaded_file find(const void *address)
{
    struct loaded_file file = {.address = (uintptr_t)address};
    dl_iterate_phdr(try_object, &file);
    return file;
}

static bool is_ours(const void *address)
{
    const char *path = find(address).path;
    return path && lam_prefix_is_library(path);
}

static const void *first_outside(const void *caller)
{
    if (!is_ours(caller))
        return caller;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES), at = 0;
    while (at < count && frames[at] != caller)
        at++;
    while (at < count && is_ours(frames[at]))
        at++;
    return at < count ? frames[at] : caller;
}

/* A file's notes hold its build id, and its segments' sizes stand in where it has none. */
static uint64_t hash_build(const struct loaded_file *file, uint64_t hash)
{
    for (const ElfW(Phdr) *at = file->segments; at < file->segments + file->segment_count; at++)
        hash = at->p_type == PT_NOTE
                   ? XXH64((const void *)(file->base + at->p_vaddr), at->p_memsz, hash)
                   : XXH64(&at->p_memsz, sizeof at->p_memsz, hash);
    return hash;
}

static uint64_t hash_frames(void *const *frames, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) {
        struct loaded_file file = find(frames[i]);
        if (!file.path || lam_prefix_is_library(file.path) || strstr(file.path, "/libc.so"))
            continue;
        uint64_t offset = file.address - file.base;
        hash = XXH64(&offset, sizeof offset, hash_build(&file, hash));
    }
    return hash;
}

uint64_t lam_site_fingerprint(void)
{
    static struct {
        uint64_t addresses, fingerprint;
    } recent[64];
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    uint64_t addresses = XXH64(frames, (size_t)count * sizeof *frames, 0);
    size_t slot = addresses % LAM_LENGTH(recent);
    if (recent[slot].addresses != addresses) {
        recent[slot].addresses = addresses;
        recent[slot].fingerprint = hash_frames(frames, count);
    }
    return recent[slot].fingerprint;
}

struct known_site {
    const char *call;
    const void *caller;
    lam_site_id id;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct known_site *sites;
static size_t site_count;

static int compare_sites(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct known_site, id));
}

lam_site_id lam_site_capture(const char *call, const void *caller)
{
    static void *tree;
    struct known_site site = {.call = call, .caller = first_outside(caller)};
    pthread_mutex_lock(&mutex);
    struct known_site **known = tfind(&site, &tree, compare_sites);
    site.id = known ? (*known)->id : (lam_site_id)site_count + 1;
    if (!known) {
        *LAM_ARRAY_APPEND(sites, site_count) = site;
        lam_tree_insert(lam_duplicate(&site, 1, sizeof site), &tree, compare_sites);
    }
    pthread_mutex_unlock(&mutex);
    return site.id;
}

static struct known_site site_of(lam_site_id id)
{
    pthread_mutex_lock(&mutex);
    struct known_site site = id ? sites[id - 1] : (struct known_site){.call = ""};
    pthread_mutex_unlock(&mutex);
    return site;
}

const char *lam_site_call(lam_site_id id)
{
    return site_of(id).call;
}

void lam_site_describe(struct lam_site *site, lam_site_id id)
{
    static char program[sizeof site->path];
    if (!*program)
        (void)!readlink("/proc/self/exe", program, sizeof program - 1);
    struct known_site known = site_of(id);
    struct loaded_file file = find(known.caller);
    memset(site, 0, sizeof *site);
    snprintf(site->call, sizeof site->call, "%s", known.call);
    site->offset = file.address - file.base;
    if (file.path)
        snprintf(site->path, sizeof site->path, "%s", *file.path ? file.path : program);
    site->key = XXH64(site, sizeof *site, 0);
    site->rank = lam_self->name.rank;
    site->node = lam_self->node;
}
