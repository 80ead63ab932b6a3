/* Asks the kernel which pages are in use. */
#include "liblam/image/save/pages.h"

#include "liblam/image/plain.h"
#include "liblam/util/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH_PAGES = 4096 };

#define PRESENT (UINT64_C(1) << 63)
#define SWAPPED (UINT64_C(1) << 62)
#define FILES_OWN (UINT64_C(1) << 61)

/* Sets the lowest bit of a byte for each wanted page. */
static int choose(enum lam_pages which, int pagemap, uint64_t address, size_t count,
                  unsigned char *wanted)
{
    if (which == LAM_PAGES_RESIDENT)
        return mincore((void *)address, count * LAM_IMAGE_PAGE, wanted);
    uint64_t entries[BATCH_PAGES];
    size_t bytes = count * sizeof *entries;
    if (which == LAM_PAGES_OWN &&
        pread(pagemap, entries, bytes, (off_t)(address / LAM_IMAGE_PAGE * sizeof *entries)) !=
            (ssize_t)bytes)
        return -1;
    for (size_t i = 0; i < count; i++)
        wanted[i] = which == LAM_PAGES_ALL ||
                    ((entries[i] & (PRESENT | SWAPPED)) && !(entries[i] & FILES_OWN));
    return 0;
}

int lam_pages_visit(struct lam_survey *survey, uint64_t region_index, lam_page_visitor *visit)
{
    const struct lam_image_region *region = &survey->regions[region_index];
    enum lam_pages which = survey->pages[region_index];
    if (which == LAM_PAGES_NONE)
        return 0;
    int rc = 0, pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    for (uint64_t address = region->start; rc == 0 && address < region->end;) {
        unsigned char wanted[BATCH_PAGES];
        size_t count = LAM_MIN((region->end - address) / LAM_IMAGE_PAGE, BATCH_PAGES);
        if (pagemap < 0 || choose(which, pagemap, address, count, wanted) < 0)
            rc = lam_plain_errno(survey->error, "cannot read /proc/self/pagemap");
        for (size_t i = 0; rc == 0 && i < count; i++, address += LAM_IMAGE_PAGE)
            if (wanted[i] & 1)
                rc = visit(survey, region, address);
    }
    if (pagemap >= 0)
        close(pagemap);
    return rc;
}
