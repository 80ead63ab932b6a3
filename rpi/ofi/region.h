/* Registered memory. */
#pragma once

#include "rpi/ofi/endpoint.h"

struct lam_ofi_region {
    struct fid_mr *mr;
    struct lam_list link; /* Of `regions`. */
};

static inline bool lam_ofi_binds_memory(const struct lam_ofi *ofi)
{
    return ofi->info->domain_attr->mr_mode & FI_MR_ENDPOINT;
}

/* Registers memory as the provider's modes demand. Memory with no remote access is registered only
 * under FI_MR_LOCAL, and `*region` is otherwise NULL. */
int lam_ofi_register(struct lam_ofi *ofi, const void *base, size_t bytes, uint64_t access,
                     struct lam_ofi_region **region);

static inline void *lam_ofi_descriptor_of(const struct lam_ofi_region *region)
{
    return region ? fi_mr_desc(region->mr) : NULL;
}

/* `region` may be NULL. One that the provider will not close yet stays in `regions`. */
void lam_ofi_deregister(struct lam_ofi *ofi, struct lam_ofi_region *region);
void lam_ofi_deregister_all(struct lam_ofi *ofi);
