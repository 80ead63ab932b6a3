/* Exposes memory to peers, and reads theirs. It is registered for one message at a time. Providers
 * for which that is slow keep a cache of their own, and know when the program has unmapped a
 * page. */
#include "rpi/ofi/read.h"

#include "liblam/util/list.h"
#include "rpi/ofi/peer.h"
#include "rpi/ofi/region.h"
#include "rpi/ofi/watch.h"

#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>

/* Each piece that ends shows that the peer is not silent. */
enum { PIECE_BYTES_MAX = 64 << 20 };

/* What a struct lam_rpi_region holds. */
struct remote_buffer {
    uint64_t address, key;
    struct lam_ofi_region *registration; /* Of use to the sender only. */
};

_Static_assert(sizeof(struct remote_buffer) <= sizeof(struct lam_rpi_region), "it fits");

struct read {
    struct lam_ofi_operation operation;
    struct lam_list link; /* Of `refused`. */
    struct lam_rpi_get *get;
    struct ofi_peer *peer;
    struct remote_buffer from;
    char *to;
    struct lam_ofi_region *registration;
    uint64_t done_bytes, bytes;
};

bool lam_ofi_expose(void *instance, const void *base, uint64_t bytes, struct lam_rpi_region *region)
{
    struct lam_ofi *ofi = instance;
    struct remote_buffer buffer = {0};
    if (!ofi->reads.enabled ||
        lam_ofi_register(ofi, base, bytes, FI_REMOTE_READ, &buffer.registration) < 0)
        return false;
    if (ofi->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
        buffer.address = (uintptr_t)base;
    buffer.key = fi_mr_key(buffer.registration->mr);
    memcpy(region, &buffer, sizeof buffer);
    return true;
}

void lam_ofi_conceal(void *instance, const struct lam_rpi_region *region)
{
    struct lam_ofi *ofi = instance;
    struct remote_buffer buffer;
    memcpy(&buffer, region, sizeof buffer);
    lam_ofi_deregister(ofi, buffer.registration);
}

static uint64_t next_piece(struct lam_ofi *ofi, const struct read *read)
{
    uint64_t most = LAM_MIN(ofi->info->ep_attr->max_msg_size, PIECE_BYTES_MAX);
    return LAM_MIN(read->bytes - read->done_bytes, most);
}

static void destroy(struct lam_ofi *ofi, struct read *read)
{
    ofi->reads.unfinished--;
    read->peer->reads--;
    lam_ofi_deregister(ofi, read->registration);
    free(read);
}

static void finish(struct lam_ofi *ofi, struct read *read, bool succeeded)
{
    struct lam_rpi_get *get = read->get;
    destroy(ofi, read);
    ofi->engine->got(get, succeeded);
}

/* Starts the next piece, or queues it. Returns libfabric's result. */
static ssize_t post(struct lam_ofi *ofi, struct read *read)
{
    if (!lam_ofi_is_usable(ofi, read->peer))
        return -FI_EHOSTUNREACH;
    ssize_t result =
        fi_read(ofi->endpoint, read->to + read->done_bytes, next_piece(ofi, read),
                lam_ofi_descriptor_of(read->registration), read->peer->address,
                read->from.address + read->done_bytes, read->from.key, &read->operation);
    if (result == -FI_EAGAIN)
        lam_list_append(&ofi->reads.refused, &read->link);
    return result;
}

static bool is_failure(ssize_t result)
{
    return result < 0 && result != -FI_EAGAIN;
}

static void piece_done(struct lam_ofi *ofi, struct lam_ofi_operation *operation, size_t bytes,
                       int error)
{
    (void)bytes;
    struct read *read = LAM_CONTAINER(operation, struct read, operation);
    read->done_bytes += next_piece(ofi, read);
    if (!error)
        lam_ofi_hear(ofi, read->peer);
    if (error || read->done_bytes == read->bytes)
        finish(ofi, read, !error);
    else if (is_failure(post(ofi, read)))
        finish(ofi, read, false);
}

bool lam_ofi_get(void *instance, int rank, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get)
{
    struct lam_ofi *ofi = instance;
    struct lam_ofi_region *registration;
    if (!ofi->reads.enabled || lam_ofi_register(ofi, to, bytes, FI_READ, &registration) < 0)
        return false;
    struct read *read = lam_allocate(1, sizeof *read);
    *read = (struct read){.operation.done = piece_done,
                          .get = get,
                          .peer = lam_ofi_peer_of(ofi, rank),
                          .to = to,
                          .registration = registration,
                          .bytes = bytes};
    memcpy(&read->from, region, sizeof read->from);
    ofi->reads.unfinished++;
    read->peer->reads++;
    if (is_failure(post(ofi, read))) {
        destroy(ofi, read);
        return false;
    }
    ofi->engine->hold(ofi->engine);
    return true;
}

bool lam_ofi_reads_retry(struct lam_ofi *ofi)
{
    bool moved = false;
    while (!lam_list_empty(&ofi->reads.refused)) {
        struct read *read = LAM_CONTAINER(ofi->reads.refused.next, struct read, link);
        lam_list_remove(&read->link);
        ssize_t result = post(ofi, read);
        if (result == -FI_EAGAIN)
            break;
        if (result < 0)
            finish(ofi, read, false);
        moved = true;
    }
    return moved;
}

bool lam_ofi_reads_refused(const struct lam_ofi *ofi)
{
    return !lam_list_empty(&ofi->reads.refused);
}

bool lam_ofi_reads_holding(const struct lam_ofi *ofi)
{
    return ofi->reads.unfinished > 0;
}
