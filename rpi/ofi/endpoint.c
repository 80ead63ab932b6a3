/* Opens and closes libfabric's objects, and makes the ranks' addresses known to each other. */
#include "rpi/ofi/endpoint.h"

#include "liblam/util/limits.h"
#include "liblam/util/system.h"
#include "rpi/ofi/provider.h"
#include "rpi/ofi/region.h"

#include <rdma/fi_cm.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

/* Room for the completions of reads, beside those of the buffers. */
enum { READ_COMPLETIONS = 256 };

/* What a rank publishes. Ranks that differ in the first two could not understand each other. */
struct published_address {
    char provider[64];
    long frame_bytes;
    struct lam_ofi_secret secret;
    char address[256];
};

_Static_assert(sizeof(struct lam_ofi_secret) == crypto_shorthash_KEYBYTES, "it is a key");

int lam_ofi_check(struct lam_ofi *ofi, long result, const char *call)
{
    if (result >= 0)
        return 0;
    return ofi->engine->fail(ofi->engine, "%s: %s", call, lam_ofi_library.strerror((int)-result));
}

void lam_ofi_give_up(struct lam_ofi *ofi, long result, const char *call)
{
    lam_ofi_check(ofi, result, call);
    for (int rank = 0; rank < ofi->engine->size; rank++)
        if (rank != ofi->engine->rank)
            ofi->engine->lose(ofi->engine, rank, true);
}

static int open_completions(struct lam_ofi *ofi)
{
    struct fi_cq_attr wanted = {.size = 2 * (size_t)lam_ofi_settings.buffers + READ_COMPLETIONS,
                                .format = FI_CQ_FORMAT_MSG,
                                .wait_obj = FI_WAIT_FD};
    if (lam_ofi_settings.wait_object &&
        fi_cq_open(ofi->domain, &wanted, &ofi->completions, NULL) == 0) {
        if (fi_control(&ofi->completions->fid, FI_GETWAIT, &ofi->descriptor) == 0)
            return 0;
        fi_close(&ofi->completions->fid);
        ofi->completions = NULL;
    }
    ofi->descriptor = -1;
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(ofi->domain, &wanted, &ofi->completions, NULL);
}

static int open_objects(struct lam_ofi *ofi)
{
    struct fi_av_attr table = {.type = ofi->info->domain_attr->av_type,
                               .count = (size_t)ofi->engine->size};
    if (lam_ofi_check(ofi, lam_ofi_library.fabric(ofi->info->fabric_attr, &ofi->fabric, NULL),
                      "fi_fabric") ||
        lam_ofi_check(ofi, fi_domain(ofi->fabric, ofi->info, &ofi->domain, NULL), "fi_domain") ||
        lam_ofi_check(ofi, fi_av_open(ofi->domain, &table, &ofi->addresses, NULL), "fi_av_open") ||
        lam_ofi_check(ofi, open_completions(ofi), "fi_cq_open") ||
        lam_ofi_check(ofi, fi_endpoint(ofi->domain, ofi->info, &ofi->endpoint, NULL),
                      "fi_endpoint") ||
        lam_ofi_check(ofi, fi_ep_bind(ofi->endpoint, &ofi->addresses->fid, 0), "fi_ep_bind") ||
        lam_ofi_check(ofi, fi_ep_bind(ofi->endpoint, &ofi->completions->fid, FI_TRANSMIT | FI_RECV),
                      "fi_ep_bind"))
        return -1;
    return lam_ofi_check(ofi, fi_enable(ofi->endpoint), "fi_enable");
}

static struct published_address own_address(const struct lam_ofi *ofi)
{
    struct published_address own = {.frame_bytes = lam_ofi_settings.frame_bytes,
                                    .secret = ofi->secret};
    snprintf(own.provider, sizeof own.provider, "%s", ofi->info->fabric_attr->prov_name);
    return own;
}

static int publish(struct lam_ofi *ofi)
{
    struct published_address mine = own_address(ofi);
    size_t bytes = sizeof mine.address;
    if (lam_ofi_check(ofi, fi_getname(&ofi->endpoint->fid, mine.address, &bytes), "fi_getname") < 0)
        return -1;
    if (lam_ofi_settings.verbose)
        fprintf(stderr, "rank %d uses the %s provider on %s, %s RMA reads, and %s\n",
                ofi->engine->rank, mine.provider, ofi->info->domain_attr->name,
                ofi->reads.enabled ? "with" : "without",
                ofi->descriptor < 0 ? "wakes to poll" : "sleeps until it is woken");
    return ofi->engine->publish(ofi->engine, &mine,
                                offsetof(struct published_address, address) + bytes);
}

int lam_ofi_open(struct lam_ofi *ofi)
{
    /* A provider's threads inherit the mask, so the program's signals never reach them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* A provider on TCP opens a socket for each peer, or two when both call at once. */
    lam_limits_make_room(2 * ofi->engine->size);
    ofi->secret = (struct lam_ofi_secret){{lam_random(), lam_random()}};
    unsigned lent = lam_ofi_lend_variables(ofi->engine);
    bool failed = lam_ofi_choose(ofi) < 0 || open_objects(ofi) < 0 || publish(ofi) < 0;
    lam_ofi_take_back_variables(lent);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failed ? -1 : 0;
}

void lam_ofi_close(struct lam_ofi *ofi)
{
    /* libfabric 2 wants memory that is bound to an endpoint closed first. Before it, a provider
     * could refuse just that. Other memory is in use until the endpoint has closed. */
    if (ofi->endpoint && lam_ofi_binds_memory(ofi))
        lam_ofi_deregister_all(ofi);
    if (ofi->endpoint)
        fi_close(&ofi->endpoint->fid);
    lam_ofi_deregister_all(ofi);
    if (ofi->completions)
        fi_close(&ofi->completions->fid);
    if (ofi->addresses)
        fi_close(&ofi->addresses->fid);
    if (ofi->domain)
        fi_close(&ofi->domain->fid);
    if (ofi->fabric)
        fi_close(&ofi->fabric->fid);
    if (ofi->offers)
        lam_ofi_library.freeinfo(ofi->offers);
}

uint64_t lam_ofi_pass(const struct lam_ofi_secret *secret, int32_t sender)
{
    uint64_t pass;
    crypto_shorthash((unsigned char *)&pass, (const unsigned char *)&sender, sizeof sender,
                     (const unsigned char *)secret);
    return pass;
}

int lam_ofi_resolve(struct lam_ofi *ofi, int rank, fi_addr_t *address, uint64_t *pass)
{
    struct published_address mine = own_address(ofi), theirs = {0};
    if (ofi->engine->look_up(ofi->engine, rank, &theirs, sizeof theirs) < 0)
        return -1;
    if (strcmp(theirs.provider, mine.provider) != 0 || theirs.frame_bytes != mine.frame_bytes)
        return ofi->engine->fail(ofi->engine,
                                 "it uses the %s provider with frames of %ld bytes, and this "
                                 "rank uses %s with %ld; give all the same rpi_ofi_provider "
                                 "and rpi_ofi_frame",
                                 theirs.provider, theirs.frame_bytes, mine.provider,
                                 mine.frame_bytes);
    *pass = lam_ofi_pass(&theirs.secret, ofi->engine->rank);
    int inserted = fi_av_insert(ofi->addresses, theirs.address, 1, address, 0, NULL);
    return lam_ofi_check(ofi, inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
}
