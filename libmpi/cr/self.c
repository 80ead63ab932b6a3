/* The `self` module: the program itself says which regions of its memory are saved. */
#include "api/cr.h"
#include "liblam/settings/ssi.h"
#include "liblam/util/checksum.h"
#include "liblam/util/list.h"
#include "libmpi/cr/module.h"
#include "libmpi/gpu/driver.h"

#include <stdlib.h>
#include <string.h>

struct region {
    struct lam_list link;
    char *name;
    void *base;
    uint64_t bytes;
    bool refilled;
};

static struct lam_list regions = {&regions, &regions};
static uint64_t region_count;

static struct region *find(const char *name)
{
    LAM_LIST_EACH(region, &regions, struct region, link)
        if (strcmp(region->name, name) == 0)
            return region;
    return NULL;
}

int lam_checkpoint_protect(const char *name, void *base, MPI_Aint bytes)
{
    lam_cr_was_called = true;
    if (!*name)
        return lam_fail(MPI_ERR_ARG, "name is empty");
    if (bytes < 0)
        return lam_arg_natural(bytes, MPI_ERR_ARG, "bytes");
    if (!base && bytes > 0)
        return lam_fail(MPI_ERR_BUFFER, "base is NULL, but bytes is %jd", (intmax_t)bytes);
    if (bytes > 0 && lam_gpu_has(base))
        return lam_fail(MPI_ERR_BUFFER,
                        "base (%p) is in GPU memory, which no checkpoint can hold. Protect a copy "
                        "in the host's memory",
                        base);
    struct region *region = find(name);
    if (!region) {
        region = lam_allocate(1, sizeof *region);
        region->name = lam_format("%s", name);
        lam_list_append(&regions, &region->link);
        region_count++;
    }
    region->base = base;
    region->bytes = (uint64_t)bytes;
    return MPI_SUCCESS;
}

static void save(struct lam_stored *file)
{
    lam_stored_put_length(file, region_count);
    LAM_LIST_EACH(region, &regions, struct region, link) {
        lam_stored_put_text(file, region->name);
        lam_stored_put_length(file, region->bytes);
        lam_stored_put_bytes(file, region->base, region->bytes);
    }
}

/* Returns false if the program has no such region. */
static bool refill(struct lam_stored *file, const char *name)
{
    struct region *region = find(name);
    uint64_t bytes = lam_stored_get_length(file);
    bool wanted = region && !region->refilled;
    if (wanted && region->bytes != bytes)
        lam_stored_fail(file, "the region \"%s\" has %ju bytes, but %ju were saved", name,
                        (uintmax_t)region->bytes, (uintmax_t)bytes);
    lam_stored_get_bytes(file, wanted ? region->base : NULL, bytes);
    if (region)
        region->refilled = true;
    return region;
}

static char *restore(struct lam_stored *file)
{
    char *left_over = NULL;
    for (uint64_t left = lam_stored_get_length(file); left && !lam_stored_failure(file); left--) {
        char *name = lam_stored_get_text(file);
        if (!*name)
            lam_stored_fail_malformed(file);
        if (!refill(file, name) && !left_over)
            left_over = name;
        else
            free(name);
    }
    LAM_LIST_EACH(region, &regions, struct region, link)
        if (!region->refilled)
            lam_stored_fail(file, "no region \"%s\" was saved", region->name);
    return left_over;
}

static uint64_t checksum(void)
{
    uint64_t sum = 0;
    LAM_LIST_EACH(region, &regions, struct region, link)
        sum = XXH64(region->base, region->bytes, sum);
    return sum;
}

static const struct lam_cr_ops ops = {.save = save, .restore = restore, .checksum = checksum};

static const struct lam_ssi_module self = {
    .kind = LAM_SSI_CR, .name = "self", .priority = 10, .ops = &ops};
LAM_SSI_REGISTER(self);
