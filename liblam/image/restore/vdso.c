/* The image's C library has the addresses of the functions in its vdso. If this kernel's is the
 * same, it moves there. Otherwise the old one comes back as plain memory, in which each function
 * starts with a jump to the new one's. */
#include "liblam/image/plain.h"
#include "liblam/image/restore/plan.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The vdso and its data, which it finds by their distance. */
struct parts {
    struct lam_image_region regions[8];
    size_t count;
    const struct lam_image_region *code;
};

static struct parts own;

static void add_part(struct parts *parts, struct lam_image_region region)
{
    if (parts->count == LAM_LENGTH(parts->regions))
        return;
    if (region.kind == LAM_REGION_VDSO)
        parts->code = &parts->regions[parts->count];
    parts->regions[parts->count++] = region;
}

static void move_all(struct lam_last_steps *plan, uint64_t from, uint64_t to)
{
    lam_plan_excuse(plan, "this kernel does not let a process move its vdso");
    for (size_t i = 0; i < own.count; i++) {
        uint64_t offset = own.regions[i].start - own.regions[0].start;
        uint64_t bytes = own.regions[i].end - own.regions[i].start;
        LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_mremap, from + offset, bytes, bytes,
                 MREMAP_MAYMOVE | MREMAP_FIXED, to + offset);
    }
}

void lam_vdso_park(struct lam_last_steps *plan)
{
    struct lam_proc maps;
    lam_proc_open(&maps, "/proc/self/maps");
    for (char *line; (line = lam_proc_line(&maps));) {
        struct lam_image_region region = {.start = strtoul(line, &line, 16)};
        region.end = strtoul(line + 1, &line, 16);
        region.kind = strstr(line, " [vdso]") ? LAM_REGION_VDSO : LAM_REGION_VVAR;
        if (region.kind == LAM_REGION_VDSO || strstr(line, " [vvar"))
            add_part(&own, region);
    }
    lam_proc_close(&maps);
    move_all(plan, own.regions[0].start, plan->parking);
}

static bool is_same(const struct parts *saved, const char *saved_code)
{
    if (saved->count != own.count)
        return false;
    uint64_t distance = saved->regions[0].start - own.regions[0].start;
    for (size_t i = 0; i < own.count; i++)
        if (saved->regions[i].start - own.regions[i].start != distance ||
            saved->regions[i].end - own.regions[i].end != distance ||
            saved->regions[i].kind != own.regions[i].kind)
            return false;
    return memcmp(saved_code, (const void *)own.code->start, own.code->end - own.code->start) == 0;
}

struct symbols {
    const Elf64_Sym *first, *end;
    const char *names;
};

static struct symbols symbols_of(const char *code)
{
    const Elf64_Ehdr *header = (const void *)code;
    const Elf64_Shdr *sections = (const void *)(code + header->e_shoff);
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
        if (section->sh_type == SHT_DYNSYM)
            return (struct symbols){(const void *)(code + section->sh_offset),
                                    (const void *)(code + section->sh_offset + section->sh_size),
                                    code + sections[section->sh_link].sh_offset};
    return (struct symbols){0};
}

/* Where the function will be, or 0. */
static uint64_t own_function(const struct lam_last_steps *plan, const char *name)
{
    struct symbols symbols = symbols_of((const char *)own.code->start);
    for (const Elf64_Sym *symbol = symbols.first; symbol < symbols.end; symbol++)
        if (strcmp(symbols.names + symbol->st_name, name) == 0)
            return plan->parking + own.code->start - own.regions[0].start + symbol->st_value;
    return 0;
}

/* Functions start 16 bytes apart or more. */
static int redirect(const struct lam_last_steps *plan, const char *name, char *function)
{
    /* getrandom() keeps state that only the same kernel understands, so it asks the kernel. */
    static const unsigned char ask_kernel[] = {0xb8, 0x3e, 0x01, 0, 0, 0x0f, 0x05, 0xc3};
    static const unsigned char load_r11[] = {0x49, 0xbb}, jump_to_r11[] = {0x41, 0xff, 0xe3};
    if (strcmp(name, "__vdso_getrandom") == 0) {
        memcpy(function, ask_kernel, sizeof ask_kernel);
        return 0;
    }
    uint64_t target = own_function(plan, name);
    function = mempcpy(function, load_r11, sizeof load_r11);
    function = mempcpy(function, &target, sizeof target);
    memcpy(function, jump_to_r11, sizeof jump_to_r11);
    return target || lam_text_after(name, "__vdso_sgx_") ? 0 : -1;
}

static int bring_back(struct lam_last_steps *plan, struct lam_restore *restore,
                      const struct lam_image_region *region, const char *saved_code)
{
    uint64_t bytes = region->end - region->start;
    char *code = lam_duplicate(saved_code, bytes, 1);
    struct symbols symbols = symbols_of(saved_code);
    for (const Elf64_Sym *symbol = symbols.first; symbol < symbols.end; symbol++) {
        const char *name = symbols.names + symbol->st_name;
        if (lam_text_after(name, "__vdso_") && redirect(plan, name, code + symbol->st_value) < 0)
            return lam_error_set(&restore->error, "this kernel lacks %s", name);
    }
    int source = memfd_create("vdso", MFD_CLOEXEC);
    if (source < 0 || write(source, code, bytes) != (ssize_t)bytes)
        return lam_error_errno(&restore->error, "cannot copy its vdso");
    free(code);
    lam_plan_excuse(plan, "cannot map its vdso");
    LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_mmap, region->start, bytes, PROT_READ | PROT_EXEC,
             MAP_PRIVATE | MAP_FIXED, source);
    LAM_PLAN(plan, LAM_MAY_FAIL, SYS_close, source);
    return 0;
}

int lam_vdso_replace(struct lam_last_steps *plan, struct lam_restore *restore)
{
    const struct lam_description *image = &restore->image;
    struct parts saved = {0};
    for (uint64_t i = 0; i < image->header->region_count; i++)
        if (image->regions[i].kind == LAM_REGION_VDSO || image->regions[i].kind == LAM_REGION_VVAR)
            add_part(&saved, image->regions[i]);
    if (!saved.code)
        return 0;
    if (!own.code)
        return lam_error_set(&restore->error, "this kernel has no vdso");
    const char *saved_code = image->texts + image->process->vdso;
    if (!is_same(&saved, saved_code))
        return bring_back(plan, restore, saved.code, saved_code);
    move_all(plan, plan->parking, saved.regions[0].start);
    return 0;
}
