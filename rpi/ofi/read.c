/* Exposes memory to peers, and reads theirs. It is registered for one message at a time. Providers
 * for which that is slow keep a cache of their own, and know when the program has unmapped a
 * page. */
#include "rpi/ofi/read.h"

#include "liblam/util/list.h"
#include "rpi/ofi/packet.h"

#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>

/* What a struct lam_rpi_region holds. */
struct exposure {
    uint64_t address, key;
    struct fid_mr *registration; /* Of use to the sender only. */
};

_Static_assert(sizeof(struct exposure) <= sizeof(struct lam_rpi_region), "it fits");

struct read {
    struct lam_ofi_operation operation;
    struct lam_list link; /* Of `refused`. */
    struct lam_rpi_get *get;
    int rank;
    struct exposure from;
    char *to;
    struct fid_mr *registration;
    uint64_t done_bytes, bytes;
};

static struct lam_list refused = {&refused, &refused};
static int unfinished;

bool lam_ofi_expose(const void *base, uint64_t bytes, struct lam_rpi_region *region)
{
    struct exposure exposure = {0};
    if (!lam_ofi.settings.read ||
        lam_ofi_register(base, bytes, FI_REMOTE_READ, &exposure.registration) < 0)
        return false;
    if (lam_ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
        exposure.address = (uintptr_t)base;
    exposure.key = fi_mr_key(exposure.registration);
    memcpy(region, &exposure, sizeof exposure);
    return true;
}

void lam_ofi_conceal(const struct lam_rpi_region *region)
{
    struct exposure exposure;
    memcpy(&exposure, region, sizeof exposure);
    lam_ofi_deregister(exposure.registration);
}

static uint64_t next_piece(const struct read *read)
{
    return LAM_MIN(read->bytes - read->done_bytes, lam_ofi.info->ep_attr->max_msg_size);
}

static void destroy(struct read *read)
{
    unfinished--;
    lam_ofi_deregister(read->registration);
    free(read);
}

static void finish(struct read *read, bool succeeded)
{
    struct lam_rpi_get *get = read->get;
    destroy(read);
    lam_ofi.engine->got(get, succeeded);
}

/* Starts the next piece, or queues it. Returns libfabric's result. */
static ssize_t post(struct read *read)
{
    fi_addr_t peer;
    if (!lam_ofi_address_of(read->rank, &peer))
        return -FI_EHOSTUNREACH;
    ssize_t result =
        fi_read(lam_ofi.endpoint, read->to + read->done_bytes, next_piece(read),
                lam_ofi_descriptor_of(read->registration), peer,
                read->from.address + read->done_bytes, read->from.key, &read->operation);
    if (result == -FI_EAGAIN)
        lam_list_append(&refused, &read->link);
    return result;
}

static bool is_failure(ssize_t result)
{
    return result < 0 && result != -FI_EAGAIN;
}

static void piece_done(struct lam_ofi_operation *operation, size_t bytes, int error)
{
    (void)bytes;
    struct read *read = LAM_CONTAINER(operation, struct read, operation);
    read->done_bytes += next_piece(read);
    if (error || read->done_bytes == read->bytes)
        finish(read, !error);
    else if (is_failure(post(read)))
        finish(read, false);
}

bool lam_ofi_get(int rank, const struct lam_rpi_region *region, void *to, uint64_t bytes,
                 struct lam_rpi_get *get)
{
    struct fid_mr *registration;
    if (!lam_ofi.settings.read || lam_ofi_register(to, bytes, FI_READ, &registration) < 0)
        return false;
    struct read *read = lam_allocate(1, sizeof *read);
    *read = (struct read){.operation.done = piece_done,
                          .get = get,
                          .rank = rank,
                          .to = to,
                          .registration = registration,
                          .bytes = bytes};
    memcpy(&read->from, region, sizeof read->from);
    unfinished++;
    if (is_failure(post(read))) {
        destroy(read);
        return false;
    }
    lam_ofi.engine->hold();
    return true;
}

bool lam_ofi_reads_retry(void)
{
    bool moved = false;
    while (!lam_list_empty(&refused)) {
        struct read *read = LAM_CONTAINER(refused.next, struct read, link);
        lam_list_remove(&read->link);
        ssize_t result = post(read);
        if (result == -FI_EAGAIN)
            break;
        if (result < 0)
            finish(read, false);
        moved = true;
    }
    return moved;
}

bool lam_ofi_reads_refused(void)
{
    return !lam_list_empty(&refused);
}

bool lam_ofi_reads_holding(void)
{
    return unfinished > 0;
}
