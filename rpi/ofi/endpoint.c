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
struct card {
    char provider[64];
    long frame_bytes;
    char address[256];
};

struct lam_ofi lam_ofi;

/* The rest of libfabric is reached through its objects. */
static struct {
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
} library;

static struct fi_info *offers;
static struct card mine;
static uint64_t next_key;

int lam_ofi_check(long result, const char *call)
{
    if (result >= 0)
        return 0;
    return lam_ofi.engine->fail("%s: %s", call, lam_ofi.describe((int)-result));
}

void lam_ofi_give_up(long result, const char *call)
{
    lam_ofi_check(result, call);
    for (int rank = 0; rank < lam_ofi.engine->size; rank++)
        if (rank != lam_ofi.engine->rank)
            lam_ofi.engine->lose(rank, true);
}

/* Loading takes a fifth of a second, which is why the module is not linked with it. */
static int load(void)
{
    /* Or else libraries that libfabric needs would take over the program's signals. */
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);
    void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle || !(library.getinfo = dlsym(handle, "fi_getinfo")) ||
        !(library.dupinfo = dlsym(handle, "fi_dupinfo")) ||
        !(library.freeinfo = dlsym(handle, "fi_freeinfo")) ||
        !(library.fabric = dlsym(handle, "fi_fabric")) ||
        !(lam_ofi.describe = dlsym(handle, "fi_strerror")))
        return lam_ofi.engine->fail("cannot load libfabric: %s", dlerror());
    return 0;
}

static char *copy_if_set(const char *text)
{
    return text[0] ? strdup(text) : NULL;
}

/* The modes are those that the module can honour; a provider that needs another offers nothing. */
static int ask_for(uint64_t capabilities)
{
    struct fi_info *hints = library.dupinfo(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = capabilities | (lam_ofi.engine->node_count > 1 ? FI_REMOTE_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->name = copy_if_set(lam_ofi.settings.domain);
    hints->fabric_attr->prov_name = copy_if_set(lam_ofi.settings.provider);
    int rc = library.getinfo(API_VERSION, NULL, NULL, 0, hints, &offers);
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
static int choose(void)
{
    int rc = lam_ofi.settings.read
                 ? ask_for(FI_MSG | FI_RMA | FI_READ | FI_REMOTE_READ | FI_SEND | FI_RECV)
                 : -FI_ENODATA;
    if (rc == -FI_ENODATA) {
        lam_ofi.settings.read = 0;
        rc = ask_for(FI_MSG);
    }
    if (rc == -FI_ENODATA)
        return lam_ofi.engine->fail(
            "libfabric has no provider of reliable messages%s that fits rpi_ofi_provider '%s', "
            "rpi_ofi_domain '%s' and FI_PROVIDER; fi_info -t FI_EP_RDM lists what it has",
            lam_ofi.engine->node_count > 1 ? " between nodes" : "", lam_ofi.settings.provider,
            lam_ofi.settings.domain);
    struct sockaddr_storage node;
    int listener = lam_ofi_check(rc, "fi_getinfo") < 0 ? -1 : lam_ofi.engine->listen(&node);
    if (listener < 0)
        return -1;
    close(listener);
    struct fi_info *offer = offers;
    while (offer && (strcmp(offer->fabric_attr->prov_name, offers->fabric_attr->prov_name) != 0 ||
                     !is_at(offer, (const union lam_address *)&node)))
        offer = offer->next;
    lam_ofi.info = offer ? offer : offers;
    return 0;
}

static int open_completions(void)
{
    struct fi_cq_attr wanted = {.size = 2 * (size_t)lam_ofi.settings.buffers + READ_COMPLETIONS,
                                .format = FI_CQ_FORMAT_MSG,
                                .wait_obj = FI_WAIT_FD};
    if (lam_ofi.settings.wait_object &&
        fi_cq_open(lam_ofi.domain, &wanted, &lam_ofi.completions, NULL) == 0) {
        if (fi_control(&lam_ofi.completions->fid, FI_GETWAIT, &lam_ofi.descriptor) == 0)
            return 0;
        fi_close(&lam_ofi.completions->fid);
    }
    lam_ofi.descriptor = -1;
    wanted.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(lam_ofi.domain, &wanted, &lam_ofi.completions, NULL);
}

static int open_objects(void)
{
    struct lam_ofi *ofi = &lam_ofi;
    struct fi_av_attr table = {.type = ofi->info->domain_attr->av_type,
                               .count = (size_t)ofi->engine->size};
    if (lam_ofi_check(library.fabric(ofi->info->fabric_attr, &ofi->fabric, NULL), "fi_fabric") ||
        lam_ofi_check(fi_domain(ofi->fabric, ofi->info, &ofi->domain, NULL), "fi_domain") ||
        lam_ofi_check(fi_av_open(ofi->domain, &table, &ofi->addresses, NULL), "fi_av_open") ||
        lam_ofi_check(open_completions(), "fi_cq_open") ||
        lam_ofi_check(fi_endpoint(ofi->domain, ofi->info, &ofi->endpoint, NULL), "fi_endpoint") ||
        lam_ofi_check(fi_ep_bind(ofi->endpoint, &ofi->addresses->fid, 0), "fi_ep_bind") ||
        lam_ofi_check(fi_ep_bind(ofi->endpoint, &ofi->completions->fid, FI_TRANSMIT | FI_RECV),
                      "fi_ep_bind"))
        return -1;
    return lam_ofi_check(fi_enable(ofi->endpoint), "fi_enable");
}

static int publish(void)
{
    size_t bytes = sizeof mine.address;
    if (lam_ofi_check(fi_getname(&lam_ofi.endpoint->fid, mine.address, &bytes), "fi_getname") < 0)
        return -1;
    snprintf(mine.provider, sizeof mine.provider, "%s", lam_ofi.info->fabric_attr->prov_name);
    mine.frame_bytes = lam_ofi.settings.frame_bytes;
    if (lam_ofi.settings.verbose)
        fprintf(stderr, "rank %d uses the %s provider on %s, %s RMA reads, and %s\n",
                lam_ofi.engine->rank, mine.provider, lam_ofi.info->domain_attr->name,
                lam_ofi.settings.read ? "with" : "without",
                lam_ofi.descriptor < 0 ? "wakes to poll" : "sleeps until it is woken");
    return lam_ofi.engine->publish(&mine, offsetof(struct card, address) + bytes);
}

int lam_ofi_open(void)
{
    /* A provider's threads inherit the mask, so the program's signals never reach them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* A provider on TCP opens a socket for each peer, or two when both call at once. */
    lam_limits_make_room(2 * lam_ofi.engine->size);
    bool failed = load() < 0 || choose() < 0 || open_objects() < 0 || publish() < 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failed && getrandom(&next_key, sizeof next_key, 0) < 0)
        return lam_ofi.engine->fail("getrandom: %m");
    return failed ? -1 : 0;
}

void lam_ofi_close(struct fid_mr *buffers)
{
    /* Receives use the buffers until the endpoint has closed. But an endpoint may refuse to close
     * while memory is bound to it. */
    bool busy = fi_close(&lam_ofi.endpoint->fid) == -FI_EBUSY;
    lam_ofi_deregister(buffers);
    if (busy)
        fi_close(&lam_ofi.endpoint->fid);
    fi_close(&lam_ofi.completions->fid);
    fi_close(&lam_ofi.addresses->fid);
    fi_close(&lam_ofi.domain->fid);
    fi_close(&lam_ofi.fabric->fid);
    library.freeinfo(offers);
}

int lam_ofi_resolve(int rank, fi_addr_t *address)
{
    struct card theirs = {0};
    if (lam_ofi.engine->look_up(rank, &theirs, sizeof theirs) < 0)
        return -1;
    if (strcmp(theirs.provider, mine.provider) != 0 || theirs.frame_bytes != mine.frame_bytes)
        return lam_ofi.engine->fail("it uses the %s provider with frames of %ld bytes, and this "
                                    "rank uses %s with %ld; give all the same rpi_ofi_provider "
                                    "and rpi_ofi_frame",
                                    theirs.provider, theirs.frame_bytes, mine.provider,
                                    mine.frame_bytes);
    int inserted = fi_av_insert(lam_ofi.addresses, theirs.address, 1, address, 0, NULL);
    return lam_ofi_check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert");
}

static uint64_t fresh_key(void)
{
    size_t bytes = lam_ofi.info->domain_attr->mr_key_size;
    uint64_t key = next_key++;
    return bytes < sizeof key ? key & ((UINT64_C(1) << 8 * bytes) - 1) : key;
}

int lam_ofi_register(const void *base, size_t bytes, uint64_t access, struct fid_mr **region)
{
    int modes = lam_ofi.info->domain_attr->mr_mode;
    *region = NULL;
    if (!(access & FI_REMOTE_READ) && !(modes & FI_MR_LOCAL))
        return 0;
    uint64_t key = modes & FI_MR_PROV_KEY ? 0 : fresh_key();
    int rc = fi_mr_reg(lam_ofi.domain, base, bytes, access, 0, key, 0, region, NULL);
    if (rc == 0 && modes & FI_MR_ENDPOINT &&
        ((rc = fi_mr_bind(*region, &lam_ofi.endpoint->fid, 0)) < 0 ||
         (rc = fi_mr_enable(*region)) < 0))
        lam_ofi_deregister(*region);
    return lam_ofi_check(rc, "cannot register memory (see ulimit -l)");
}

void lam_ofi_deregister(struct fid_mr *region)
{
    /* Under FI_MR_ENDPOINT a provider may keep memory until the endpoint closes, and could then
     * never take a registration for each message. */
    if (region && fi_close(&region->fid) == -FI_EBUSY)
        lam_ofi.settings.read = 0;
}
