/* Registers memory, under keys that a stranger cannot guess where the choice is ours. */
#include "rpi/ofi/region.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <stdlib.h>

static uint64_t random_key(const struct lam_ofi *ofi)
{
    size_t bytes = ofi->info->domain_attr->mr_key_size;
    uint64_t key = lam_random();
    return bytes < sizeof key ? key & ((UINT64_C(1) << 8 * bytes) - 1) : key;
}

int lam_ofi_register(struct lam_ofi *ofi, const void *base, size_t bytes, uint64_t access,
                     struct lam_ofi_region **region)
{
    int modes = ofi->info->domain_attr->mr_mode;
    *region = NULL;
    if (!(access & FI_REMOTE_READ) && !(modes & FI_MR_LOCAL))
        return 0;
    uint64_t key = modes & FI_MR_PROV_KEY ? 0 : random_key(ofi);
    struct fid_mr *mr;
    int rc = fi_mr_reg(ofi->domain, base, bytes, access, 0, key, 0, &mr, NULL);
    if (rc == 0) {
        *region = lam_allocate(1, sizeof **region);
        (*region)->mr = mr;
        lam_list_append(&ofi->regions, &(*region)->link);
    }
    if (rc == 0 && lam_ofi_binds_memory(ofi) &&
        ((rc = fi_mr_bind(mr, &ofi->endpoint->fid, 0)) < 0 || (rc = fi_mr_enable(mr)) < 0)) {
        lam_ofi_deregister(ofi, *region);
        *region = NULL;
    }
    return lam_ofi_check(ofi, rc, "cannot register memory (see ulimit -l)");
}

void lam_ofi_deregister(struct lam_ofi *ofi, struct lam_ofi_region *region)
{
    if (!region)
        return;
    /* Under FI_MR_ENDPOINT a provider may keep memory until the endpoint closes, and could then
     * never take a registration for each message. */
    if (fi_close(&region->mr->fid) == -FI_EBUSY) {
        ofi->reads.enabled = false;
        return;
    }
    lam_list_remove(&region->link);
    free(region);
}

void lam_ofi_deregister_all(struct lam_ofi *ofi)
{
    LAM_LIST_EACH(region, &ofi->regions, struct lam_ofi_region, link)
        lam_ofi_deregister(ofi, region);
}
