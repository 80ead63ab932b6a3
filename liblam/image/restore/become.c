/* Plans how the restorer's memory gives way to the image's. */
#include "liblam/image/plain.h"
#include "liblam/image/restore/plan.h"
#include "liblam/util/array.h"
#include "liblam/util/text.h"

#include <asm/prctl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define END_OF_ADDRESSES UINT64_C(0x7ffffffff000)

static int compare_starts(const void *a, const void *b)
{
    const struct lam_image_region *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* The middle of the widest range that neither process uses, far from any heap or stack. */
static uint64_t find_place(const struct lam_description *image)
{
    struct lam_image_region *used = NULL;
    size_t count = 0;
    for (uint64_t i = 0; i < image->header->region_count; i++)
        *LAM_ARRAY_APPEND(used, count) = image->regions[i];
    struct lam_proc maps;
    lam_proc_open(&maps, "/proc/self/maps");
    for (char *line; (line = lam_proc_line(&maps));) {
        struct lam_image_region *region = LAM_ARRAY_APPEND(used, count);
        region->start = strtoul(line, &line, 16);
        region->end = strtoul(line + 1, NULL, 16);
    }
    lam_proc_close(&maps);
    qsort(used, count, sizeof *used, compare_starts);
    uint64_t place = 0, widest = 0, free_from = 0;
    for (size_t i = 0; i < count && used[i].start < END_OF_ADDRESSES; i++) {
        if (used[i].start > free_from + widest) {
            widest = used[i].start - free_from;
            place = free_from + widest / 2;
        }
        free_from = LAM_MAX(free_from, used[i].end);
    }
    free(used);
    return place / LAM_IMAGE_PAGE * LAM_IMAGE_PAGE;
}

static void plan_mapping(struct lam_last_steps *plan, const struct lam_restore *restore,
                         const struct lam_image_region *region, uint64_t protection)
{
    static const struct {
        enum lam_image_region_flag flag;
        int advice;
    } advices[] = {
        {LAM_REGION_HUGE_PAGES, MADV_HUGEPAGE}, {LAM_REGION_NO_HUGE_PAGES, MADV_NOHUGEPAGE},
        {LAM_REGION_DONT_FORK, MADV_DONTFORK},  {LAM_REGION_WIPE_ON_FORK, MADV_WIPEONFORK},
        {LAM_REGION_DONT_DUMP, MADV_DONTDUMP},
    };
    uint64_t bytes = region->end - region->start;
    bool has_file = region->file != LAM_IMAGE_NONE;
    int flags = MAP_FIXED | (region->flags & LAM_REGION_SHARED ? MAP_SHARED : MAP_PRIVATE) |
                (region->flags & LAM_REGION_GROWS_DOWN ? MAP_GROWSDOWN : 0) |
                (region->flags & LAM_REGION_NO_RESERVE ? MAP_NORESERVE : 0) |
                (has_file ? 0 : MAP_ANONYMOUS);
    const struct lam_description *image = &restore->image;
    if (has_file)
        lam_plan_excuse(plan, "cannot map %s or its copy. Is that on a noexec file system?",
                        image->texts + image->files[region->file].path);
    else
        lam_plan_excuse(plan, "cannot allocate %ju bytes of its memory", (uintmax_t)bytes);
    LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_mmap, region->start, bytes, protection, flags,
             has_file ? restore->files[region->file].descriptor : -1,
             has_file ? region->offset : 0);
    for (size_t i = 0; i < LAM_LENGTH(advices); i++)
        if (region->flags & advices[i].flag)
            LAM_PLAN(plan, LAM_MAY_FAIL, SYS_madvise, region->start, bytes, advices[i].advice);
}

/* Regions and chunks both stand in rising order, and a chunk may span regions. */
static void plan_memory(struct lam_last_steps *plan, const struct lam_restore *restore)
{
    const struct lam_description *image = &restore->image;
    const struct lam_placed_chunk *chunk = restore->chunks, *end = chunk + restore->chunk_count;
    for (uint64_t i = 0; i < image->header->region_count; i++) {
        const struct lam_image_region *region = &image->regions[i];
        uint64_t bytes = region->end - region->start;
        if (region->kind == LAM_REGION_LEFT)
            plan_mapping(
                plan, restore,
                &(struct lam_image_region){region->start, region->end, .file = LAM_IMAGE_NONE},
                PROT_NONE);
        if (region->kind != LAM_REGION_MEMORY)
            continue;
        bool has_chunks = chunk < end && chunk->address < region->end;
        plan_mapping(plan, restore, region, region->protection | (has_chunks ? PROT_WRITE : 0));
        for (; chunk < end && chunk->address < region->end; chunk++) {
            uint64_t from = LAM_MAX(chunk->address, region->start);
            uint64_t to = LAM_MIN(chunk->address + chunk->bytes, region->end);
            LAM_PLAN(plan, (int64_t)(to - from), SYS_pread64, image->descriptor, from, to - from,
                     chunk->offset + from - chunk->address);
            if (to < chunk->address + chunk->bytes)
                break;
        }
        if (has_chunks && !(region->protection & PROT_WRITE))
            LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_mprotect, region->start, bytes,
                     region->protection);
        if (region->flags & LAM_REGION_LOCKED)
            LAM_PLAN(plan, LAM_MAY_FAIL, SYS_mlock, region->start, bytes);
    }
}

/* Tells the kernel where the heap ends, and where ps and debuggers find the arguments. */
static void plan_layout(struct lam_last_steps *plan, const struct lam_restore *restore)
{
    const struct lam_image_process *process = restore->image.process;
    struct prctl_mm_map map = {.auxv =
                                   (void *)lam_plan_data(plan, process->auxv, process->auxv_bytes),
                               .auxv_size = (uint32_t)process->auxv_bytes,
                               .exe_fd = UINT32_MAX};
    memcpy(&map, process->layout, sizeof process->layout);
    lam_plan_excuse(plan, "this kernel refuses prctl(PR_SET_MM_MAP)");
    LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_prctl, PR_SET_MM, PR_SET_MM_MAP,
             lam_plan_data(plan, &map, sizeof map), sizeof map);
    if (process->program == LAM_IMAGE_NONE)
        return;
    /* Only root may change /proc/self/exe. */
    map.exe_fd = (uint32_t)restore->files[process->program].descriptor;
    LAM_PLAN(plan, LAM_MAY_FAIL, SYS_prctl, PR_SET_MM, PR_SET_MM_MAP,
             lam_plan_data(plan, &map, sizeof map), sizeof map);
}

static void plan_closing(struct lam_last_steps *plan, const struct lam_restore *restore)
{
    const struct lam_description *image = &restore->image;
    LAM_PLAN(plan, LAM_MAY_FAIL, SYS_close, image->descriptor);
    for (uint64_t i = 0; i < image->header->file_count; i++) {
        LAM_PLAN(plan, LAM_MAY_FAIL, SYS_close, restore->files[i].descriptor);
        LAM_PLAN(plan, LAM_MAY_FAIL, SYS_close, restore->files[i].reading_end);
    }
    /* Closing any descriptor of a file has dropped these. */
    lam_plan_excuse(plan, "another process has taken one of its file locks");
    for (uint64_t i = 0; i < image->header->detail_count; i++) {
        struct flock lock = lam_reopen_lock_of(&image->details[i]);
        if (image->details[i].kind == LAM_DETAIL_POSIX_LOCK)
            LAM_PLAN(plan, LAM_MUST_SUCCEED, SYS_fcntl, image->details[i].descriptor, F_SETLK,
                     lam_plan_data(plan, &lock, sizeof lock));
    }
}

static uint64_t plan_handover(struct lam_last_steps *plan, const struct lam_restore *restore)
{
    size_t count = lam_texts_count((const char *const *)environ);
    uint64_t *variables = lam_allocate(count + 1, sizeof *variables);
    for (size_t i = 0; i < count; i++)
        variables[i] = lam_plan_data(plan, environ[i], strlen(environ[i]) + 1);
    struct lam_image_handover handover = {.version = 1,
                                          .descriptor_count = restore->inherited_count};
    handover.environment = (void *)lam_plan_data(plan, variables, (count + 1) * sizeof *variables);
    handover.descriptors = (void *)lam_plan_data(
        plan, restore->inherited, restore->inherited_count * sizeof *restore->inherited);
    free(variables);
    return lam_plan_data(plan, &handover, sizeof handover);
}

int lam_become_image(struct lam_restore *restore)
{
    struct lam_last_steps plan;
    lam_plan_start(&plan, find_place(&restore->image));
    lam_vdso_park(&plan);
    lam_plan_excuse(&plan, "cannot unmap the restorer");
    LAM_PLAN(&plan, LAM_MUST_SUCCEED, SYS_munmap, 0, plan.parking);
    LAM_PLAN(&plan, LAM_MUST_SUCCEED, SYS_munmap, lam_plan_limit(&plan),
             END_OF_ADDRESSES - lam_plan_limit(&plan));
    if (lam_vdso_replace(&plan, restore) < 0)
        return -1;
    /* The kernel changes /proc/self/exe only while the old one is not mapped. */
    plan_layout(&plan, restore);
    plan_memory(&plan, restore);
    plan_closing(&plan, restore);
    LAM_PLAN(&plan, LAM_MAY_FAIL, SYS_arch_prctl, ARCH_SET_FS,
             restore->image.process->thread_pointer);
    return lam_plan_run(&plan, restore, plan_handover(&plan, restore));
}
