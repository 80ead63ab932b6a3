/* What libfabric is told and asked, and which of its offers is taken. */
#include "rpi/ofi/provider.h"

#include "liblam/util/memory.h"
#include "liblam/util/network.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The oldest version that has all that is used here. */
#define API_VERSION FI_VERSION(1, 9)

/* A shorter key is too easy to guess. */
enum { KEY_BYTES_MIN = 4 };

struct lam_ofi_library lam_ofi_library;

static const struct variable {
    const char *name;
    enum { ONE, JOB_SIZE, JOB_UUID } value;
} variables[] = {
    /* Or else libraries that libfabric needs would take over the program's signals. */
    {"IPATH_NO_BACKTRACE", ONE},
    {"HFI_NO_BACKTRACE", ONE},
    /* rxm sizes its completion queue by this. The default is more than some devices allow. */
    {"FI_UNIVERSE_SIZE", JOB_SIZE},
    /* These keep the jobs on a fabric apart. */
    {"FI_OPX_UUID", JOB_UUID},
    {"FI_PSM2_UUID", JOB_UUID},
    {"FI_PSM3_UUID", JOB_UUID},
};

unsigned lam_ofi_lend_variables(const struct lam_rpi_engine *engine)
{
    char values[][40] = {[ONE] = "1", [JOB_SIZE] = "", [JOB_UUID] = ""};
    snprintf(values[JOB_SIZE], sizeof *values, "%d", engine->size);
    /* The low bits of a job's id change most often, and a provider may use only a UUID's start. */
    uint64_t job = engine->job;
    snprintf(values[JOB_UUID], sizeof *values, "%08x-%04x-4000-8000-%012" PRIx64, (unsigned)job,
             (unsigned)(job & 0xffff), job >> 16);
    unsigned lent = 0;
    for (size_t i = 0; i < LAM_LENGTH(variables); i++)
        if (!getenv(variables[i].name) &&
            setenv(variables[i].name, values[variables[i].value], 0) == 0)
            lent |= 1U << i;
    return lent;
}

void lam_ofi_take_back_variables(unsigned lent)
{
    for (size_t i = 0; i < LAM_LENGTH(variables); i++)
        if (lent & 1U << i)
            unsetenv(variables[i].name);
}

/* Registered memory is locked memory. */
static void allow_locked_memory(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Loading takes a fifth of a second, which is why the module is not linked with it. */
static int load(struct lam_ofi *ofi)
{
    struct lam_ofi_library *library = &lam_ofi_library;
    if (library->strerror)
        return 0;
    allow_locked_memory();
    void *handle = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!handle || !(library->getinfo = dlsym(handle, "fi_getinfo")) ||
        !(library->dupinfo = dlsym(handle, "fi_dupinfo")) ||
        !(library->freeinfo = dlsym(handle, "fi_freeinfo")) ||
        !(library->fabric = dlsym(handle, "fi_fabric")) ||
        !(library->strerror = dlsym(handle, "fi_strerror")))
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
    struct fi_info *hints = lam_ofi_library.dupinfo(NULL);
    if (!hints)
        return -FI_ENOMEM;
    hints->caps = capabilities | (ofi->engine->node_count > 1 ? FI_REMOTE_COMM : 0) |
                  (ofi->engine->serves_own_node ? FI_LOCAL_COMM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->name = copy_if_set(lam_ofi_settings.domain);
    hints->fabric_attr->prov_name = copy_if_set(lam_ofi_settings.provider);
    int rc = lam_ofi_library.getinfo(API_VERSION, NULL, NULL, 0, hints, &ofi->offers);
    /* The shm provider of libfabric 1 does not say that it reaches its own node. */
    if (rc == -FI_ENODATA && ofi->engine->node_count == 1) {
        hints->caps = capabilities;
        rc = lam_ofi_library.getinfo(API_VERSION, NULL, NULL, 0, hints, &ofi->offers);
    }
    lam_ofi_library.freeinfo(hints);
    return rc;
}

static int collect_offers(struct lam_ofi *ofi)
{
    int rc = ofi->reads.enabled
                 ? ask_for(ofi, FI_MSG | FI_RMA | FI_READ | FI_REMOTE_READ | FI_SEND | FI_RECV)
                 : -FI_ENODATA;
    if (rc == -FI_ENODATA) {
        ofi->reads.enabled = false;
        rc = ask_for(ofi, FI_MSG);
    }
    if (rc == -FI_ENODATA)
        return ofi->engine->fail(
            ofi->engine,
            "libfabric has no provider of reliable messages%s that fits rpi_ofi_provider '%s', "
            "rpi_ofi_domain '%s' and FI_PROVIDER; fi_info -t FI_EP_RDM lists what it has",
            ofi->engine->node_count > 1 ? " between nodes" : "", lam_ofi_settings.provider,
            lam_ofi_settings.domain);
    return lam_ofi_check(ofi, rc, "fi_getinfo");
}

/* A list of providers that starts with ^ names those to leave out. */
static bool asks_for(const char *list, const char *provider)
{
    return list && list[0] != '^' && strcasestr(list, provider);
}

/* These providers may use ordinary sockets, where the tcp RPI would have encrypted the data. */
static bool would_expose_job(const struct lam_ofi *ofi, const struct fi_info *offer)
{
    static const char *const on_sockets[] = {"tcp", "net", "sockets", "udp", "psm3"};
    const char *layers = offer->fabric_attr->prov_name; /* Such as tcp;ofi_rxm. */
    for (size_t i = 0; i < LAM_LENGTH(on_sockets) && ofi->engine->node_count > 1; i++)
        if (strncmp(layers, on_sockets[i], strlen(on_sockets[i])) == 0)
            return !asks_for(lam_ofi_settings.provider, on_sockets[i]) &&
                   !asks_for(getenv("FI_PROVIDER"), on_sockets[i]);
    return false;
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

/* Of the domains of `first`'s provider, it prefers the one at this node's address, so that a
 * provider on IP keeps to the user's interfaces, and to loopback on one node. */
static int choose_domain(struct lam_ofi *ofi, struct fi_info *first)
{
    struct sockaddr_storage node;
    int listener = ofi->engine->listen(ofi->engine, &node);
    if (listener < 0)
        return -1;
    close(listener);
    struct fi_info *offer = first;
    while (offer && (strcmp(offer->fabric_attr->prov_name, first->fabric_attr->prov_name) != 0 ||
                     !is_at(offer, (const union lam_address *)&node)))
        offer = offer->next;
    ofi->info = offer ? offer : first;
    return 0;
}

int lam_ofi_choose(struct lam_ofi *ofi)
{
    if (load(ofi) < 0 || collect_offers(ofi) < 0)
        return -1;
    struct fi_info *offer = ofi->offers;
    while (offer && would_expose_job(ofi, offer))
        offer = offer->next;
    if (!offer) {
        const char *first = ofi->offers->fabric_attr->prov_name;
        return ofi->engine->fail(ofi->engine,
                                 "libfabric finds no fabric hardware here, and its %s provider "
                                 "would send the job's data between hosts unencrypted. Leave out "
                                 "-ssi rpi ofi, or accept that with -ssi rpi_ofi_provider %.*s",
                                 first, (int)strcspn(first, ";"), first);
    }
    if (choose_domain(ofi, offer) < 0)
        return -1;
    ofi->reads.enabled &= ofi->info->domain_attr->mr_key_size >= KEY_BYTES_MIN;
    return 0;
}
