/* Loads libfabric, chooses a provider, and opens and closes its objects. */
#include "rpi/ofi/endpoint.h"

#include "liblam/util/limits.h"
#include "liblam/util/network.h"

#include <dlfcn.h>
#include <rdma/fi_cm.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The oldest version that has all that is used here. */
#define API_VERSION FI_VERSION(1, 9)

/* Room for the completions of reads, beside those of the buffers. */
enum { READ_COMPLETIONS = 256 };

/* What a rank publishes. Ranks that differ in the first two could not understand each other. */
struct published_address {
    char provider[64];
    long frame_bytes;
    char address[256];
};

/* A process loads libfabric once. The rest of it is reached through its objects. */
static struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
} library;

int lam_ofi_check(struct lam_ofi *ofi, long result, const char *call)
{
    if (result >= 0)
        return 0;
    return ofi->engine->fail(ofi->engine, "%s: %s", call, library.strerror((int)-result));
}

void lam_ofi_give_up(struct lam_ofi *ofi, long result, const char *call)
{
    lam_ofi_check(ofi, result, call);
    for (int rank = 0; rank < ofi->engine->size; rank++)
        if (rank != ofi->engine->rank)
            ofi->engine->lose(ofi->engine, rank, true);
}

/* Loading takes a fifth of a second, which is why the module is not linked with it. */
static int load(struct lam_ofi *ofi)
{
    if (library.strerror)
        return 0;
    /* Or else libraries that libfabric needs would take over the program's signals. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);
    void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle || !(library.getinfo = dlsym(handle, "fi_getinfo")) ||
        !(library.dupinfo = dlsym(handle, "fi_dupinfo")) ||
        !(library.freeinfo = dlsym(handle, "fi_freeinfo")) ||
        !(library.fabric = dlsym(handle, "fi_fabric")) ||
        !(library.strerror = dlsym(handle, "fi_strerror")))
        return ofi->engine->fail(ofi->engine, "cannot load libfabric: %s", dlerror());
    return 0;
}

static char *copy_if_set(const char *text)
{
    return text[0] ? strdup(text) : NULL;
}

/* The modes are those that the module can honour; a provider that needs another offers nothing. */
static int ask_for(struct lam_ofi *ofi, uint64_t capabilities)
{
    struct fi_info *hints = library.dupinfo(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = capabilities | (ofi->engine->node_count > 1 ? FI_REMOTE_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->name = copy_if_set(lam_ofi_settings.domain);
    hints->fabric_attr->prov_name = copy_if_set(lam_ofi_settings.provider);
    int rc = library.getinfo(API_VERSION, NULL, NULL, 0, hints, &ofi->offers);
    library.freeinfo(hints);
    return rc;
}

static bool is_at(const struct fi_info *offer, const union lam_address *address)
{
    union lam_address source = {0};
    bool is_ip = offer->addr_format == FI_SOCKADDR_IN || offer->addr_format == FI_SOCKADDR_IN6 ||
                 offer->addr_format == FI_SOCKADDR;
    if (!is_ip || !offer->src_addr || offer->src_addrlen > sizeof source)
        return false;
    memcpy(&source, offer->src_addr, offer->src_addrlen);
    return lam_address_same_host(&source, address);
}

/* Takes the provider that libfabric puts first. Of its domains, it prefers the one at this node's
 * address, so that a provider on IP keeps to the user's interfaces, and to loopback on one node. */
static int choose(struct lam_ofi *ofi)
{
    int rc = ofi->reads.enabled
                 ? ask_for(ofi, FI_MSG | FI_RMA | FI_READ | FI_REMOTE_READ | FI_SEND | FI_RECV)
                 : -FI_ENODATA;
    if (rc == -FI_ENODATA) {
        ofi->reads.enabled = 0;
        rc = ask_for(ofi, FI_MSG);
    }
    if (rc == -FI_ENODATA)
        return ofi->engine->fail(
            ofi->engine,
            "libfabric has no provider of reliable messages%s that fits rpi_ofi_provider '%s', "
            "rpi_ofi_domain '%s' and FI_PROVIDER; fi_info -t FI_EP_RDM lists what it has",
            ofi->engine->node_count > 1 ? " between nodes" : "", lam_ofi_settings.provider,
            lam_ofi_settings.domain);
    struct sockaddr_storage node;
    int listener =
        lam_ofi_check(ofi, rc, "fi_getinfo") < 0 ? -1 : ofi->engine->listen(ofi->engine, &node);
    if (listener < 0)
        return -1;
    close(listener);
    struct fi_info *offer = ofi->offers;
    while (offer &&
           (strcmp(offer->fabric_attr->prov_name, ofi->offers->fabric_attr->prov_name) != 0 ||
            !is_at(offer, (const union lam_address *)&node)))
        offer = offer->next;
    ofi->info = offer ? offer : ofi->offers;
    return 0;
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
    if (lam_ofi_check(ofi, library.fabric(ofi->info->fabric_attr, &ofi->fabric, NULL),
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
    struct published_address own = {.frame_bytes = lam_ofi_settings.frame_bytes};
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
    bool failed = load(ofi) < 0 || choose(ofi) < 0 || open_objects(ofi) < 0 || publish(ofi) < 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failed && getrandom(&ofi->next_key, sizeof ofi->next_key, 0) < 0)
        return ofi->engine->fail(ofi->engine, "getrandom: %m");
    return failed ? -1 : 0;
}

void lam_ofi_close(struct lam_ofi *ofi)
{
    /* Receives use the buffers until the endpoint has closed. But an endpoint may refuse to close
     * while memory is bound to it. */
    bool busy = ofi->endpoint && fi_close(&ofi->endpoint->fid) == -FI_EBUSY;
    lam_ofi_deregister(ofi, ofi->packets.region);
    if (busy)
        fi_close(&ofi->endpoint->fid);
    if (ofi->completions)
        fi_close(&ofi->completions->fid);
    if (ofi->addresses)
        fi_close(&ofi->addresses->fid);
    if (ofi->domain)
        fi_close(&ofi->domain->fid);
    if (ofi->fabric)
        fi_close(&ofi->fabric->fid);
    if (ofi->offers)
        library.freeinfo(ofi->offers);
}

int lam_ofi_resolve(struct lam_ofi *ofi, int rank, fi_addr_t *address)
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
    int inserted = fi_av_insert(ofi->addresses, theirs.address, 1, address, 0, NULL);
    return lam_ofi_check(ofi, inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
}

static uint64_t fresh_key(struct lam_ofi *ofi)
{
    size_t bytes = ofi->info->domain_attr->mr_key_size;
    uint64_t key = ofi->next_key++;
    return bytes < sizeof key ? key & ((UINT64_C(1) << 8 * bytes) - 1) : key;
}

int lam_ofi_register(struct lam_ofi *ofi, const void *base, size_t bytes, uint64_t access,
                     struct fid_mr **region)
{
    int modes = ofi->info->domain_attr->mr_mode;
    *region = NULL;
    if (!(access & FI_REMOTE_READ) && !(modes & FI_MR_LOCAL))
        return 0;
    uint64_t key = modes & FI_MR_PROV_KEY ? 0 : fresh_key(ofi);
    int rc = fi_mr_reg(ofi->domain, base, bytes, access, 0, key, 0, region, NULL);
    if (rc == 0 && modes & FI_MR_ENDPOINT &&
        ((rc = fi_mr_bind(*region, &ofi->endpoint->fid, 0)) < 0 ||
         (rc = fi_mr_enable(*region)) < 0)) {
        lam_ofi_deregister(ofi, *region);
        *region = NULL;
    }
    return lam_ofi_check(ofi, rc, "cannot register memory (see ulimit -l)");
}

void lam_ofi_deregister(struct lam_ofi *ofi, struct fid_mr *region)
{
    /* Under FI_MR_ENDPOINT a provider may keep memory until the endpoint closes, and could then
     * never take a registration for each message. */
    if (region && fi_close(&region->fid) == -FI_EBUSY)
        ofi->reads.enabled = 0;
}
