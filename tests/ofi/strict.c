/* A libfabric.so.1 that wraps the real one's tcp provider, and demands what hardware providers may.
 *
 * It insists on FI_CONTEXT2, FI_MR_LOCAL, FI_MR_VIRT_ADDR, FI_MR_PROV_KEY and FI_MR_ENDPOINT, has
 * small limits, often answers -FI_EAGAIN, and reorders completions. It aborts when a rule of the
 * man pages of libfabric 2 is broken, and prints its counts when the fabric is closed. All its
 * ranks are on one node. STRICT_FABRIC may add:
 *
 *     no-rma        the provider has no RMA
 *     no-wait       it has no wait object
 *     no-memory     it registers the buffers and nothing more
 *     bad-reads     every other read fails
 *     unreachable   it never takes a send
 *     cut-off       it takes sends, and they fail
 *     own-keys      the caller chooses the keys of its memory, and reads at offsets
 *     keeps-memory  bound memory cannot close before its endpoint, as libfabric 1 allowed
 *     lazy          an injected packet waits for a while, and closing drops it
 *     falls-silent  after a while nothing leaves, and no error says so
 *     loses-one     just one packet of data is lost
 *     forger        a stranger sends an altered copy ahead of each injected packet */
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REQUIRE(ok) ((ok) ? (void)0 : (fputs("strict fabric: broken: " #ok "\n", stderr), abort()))
#define REAL(function) ((__typeof__(function) *)real_symbol(#function))
#define MR_MODES (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT)
#define EXPORTED __attribute__((visibility("default")))

/* Points an object at a copy of one of its tables, and keeps the original in real_NAME. */
#define WRAP(pointer, name) \
    (real_##name = *(pointer), our_##name = *(pointer), (pointer) = &our_##name)

enum { MESSAGE_MAX = 100000, INJECT_MAX = 64, RECEIVES_MAX = 24, SCRIBBLE = 0xa5, KEY_BITS = 16 };

enum { INJECTS_BEFORE_FAULT = 20, LAZY_MS = 30 };

enum { PROBE_BYTES = 16 }; /* Nobody misses a packet as short as this. */

struct region {
    struct fid_mr face, *real; /* The real one exists once this one is enabled. */
    const char *base;
    size_t bytes;
    uint64_t access, asked_key;
    bool bound;
};

static struct fi_ops real_fabric_fid, our_fabric_fid, real_endpoint_fid, our_endpoint_fid;
static struct fi_ops_ep real_endpoint, our_endpoint;
static struct fi_ops_fabric real_fabric, our_fabric;
static struct fi_ops_domain real_domain, our_domain;
static struct fi_ops_mr real_mr, our_mr;
static struct fi_ops_cq real_cq, our_cq;
static struct fi_ops_msg real_msg, our_msg;
static struct fi_ops_rma real_rma, our_rma;

static struct fid_domain *the_domain;
static void *failed; /* The context of an operation whose error has yet to be read. */
static struct fid_ep *the_endpoint; /* NULL once it has closed. */
static char uuid[64];
static int regions, receives, cancellations, injects;
static long refusals, reorderings, reads, failures;

static bool has(const char *option)
{
    const char *options = getenv("STRICT_FABRIC");
    return options && strstr(options, option);
}

static void *real_symbol(const char *name)
{
    void *library = dlopen(getenv("REAL_LIBFABRIC"), RTLD_NOW);
    REQUIRE(library);
    return dlsym(library, name);
}

/* Memory. */

static int close_region(struct fid *fid)
{
    struct region *region = (struct region *)fid;
    if (the_endpoint && has("keeps-memory"))
        return -FI_EBUSY;
    REQUIRE(!the_endpoint || !(region->access & FI_RECV) || cancellations >= receives);
    int rc = region->real ? fi_close(&region->real->fid) : 0;
    regions--;
    free(region);
    return rc;
}

static int bind_region(struct fid *fid, struct fid *to, uint64_t flags)
{
    REQUIRE(to->fclass == FI_CLASS_EP && flags == 0);
    ((struct region *)fid)->bound = true;
    return 0;
}

/* The key holds the base, so that a reader can turn an address into the offset that tcp wants. */
static int enable_region(struct fid *fid, int command, void *argument)
{
    static uint16_t serial;
    struct region *region = (struct region *)fid;
    REQUIRE(command == FI_ENABLE && !argument && region->bound);
    region->face.key =
        has("own-keys") ? region->asked_key : (uintptr_t)region->base << KEY_BITS | serial++;
    region->face.mem_desc = region;
    return real_mr.reg(&the_domain->fid, region->base, region->bytes, region->access, 0,
                       region->face.key, 0, &region->real, NULL);
}

static int register_region(struct fid *domain, const void *base, size_t bytes, uint64_t access,
                           uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **made,
                           void *context)
{
    static struct fi_ops ops = {
        .size = sizeof ops, .close = close_region, .bind = bind_region, .control = enable_region};
    static uint64_t last_key;
    (void)domain, (void)context;
    REQUIRE(!has("own-keys") || (key ^ last_key) >> 32 != 0); /* No key tells of the next. */
    last_key = key;
    REQUIRE(offset == 0 && flags == 0 && bytes > 0);
    if (regions > 0 && has("no-memory")) {
        failures++;
        return -FI_ENOMEM;
    }
    struct region *region = malloc(sizeof *region);
    REQUIRE(region);
    *region = (struct region){.face = {.fid.ops = &ops, .key = FI_KEY_NOTAVAIL},
                              .base = base,
                              .bytes = bytes,
                              .access = access,
                              .asked_key = key};
    regions++;
    *made = &region->face;
    return 0;
}

/* Transfers. */

static bool refuses(void)
{
    static unsigned calls;
    bool refuse = ++calls * 2654435761U >> 29 == 0;
    refusals += refuse;
    return refuse;
}

static bool admit(const char *buffer, size_t bytes, const struct region *region, uint64_t access,
                  void *context)
{
    REQUIRE(bytes <= MESSAGE_MAX && context);
    REQUIRE(region && (region->access & access));
    REQUIRE(buffer >= region->base && buffer + bytes <= region->base + region->bytes);
    memset(context, SCRIBBLE, sizeof(struct fi_context2));
    return !refuses();
}

static bool is_silent(void)
{
    return injects > INJECTS_BEFORE_FAULT && has("falls-silent");
}

static long clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct {
    char packet[INJECT_MAX];
    size_t bytes; /* 0 if none waits. */
    fi_addr_t peer;
    long due_ms;
} lazy;

/* Returns whether a lazy packet still waits. */
static bool is_lazy(void)
{
    if (lazy.bytes && clock_ms() >= lazy.due_ms &&
        real_msg.inject(the_endpoint, lazy.packet, lazy.bytes, lazy.peer) == 0)
        lazy.bytes = 0;
    return lazy.bytes > 0;
}

/* The stranger has everything right but the first word, which only the job can know. */
static void forge(struct fid_ep *endpoint, const void *buffer, size_t bytes, fi_addr_t peer)
{
    char copy[INJECT_MAX];
    memcpy(copy, buffer, bytes);
    copy[0] ^= 1;
    copy[bytes - 1] ^= 1;
    failures += real_msg.inject(endpoint, copy, bytes, peer) == 0;
}

static ssize_t post_send(struct fid_ep *endpoint, const void *buffer, size_t bytes, void *region,
                         fi_addr_t peer, void *context)
{
    if (!admit(buffer, bytes, region, FI_SEND, context) || has("unreachable") || failed ||
        is_silent() || is_lazy())
        return -FI_EAGAIN;
    if (has("cut-off")) {
        failed = context;
        return 0;
    }
    return real_msg.send(endpoint, buffer, bytes, NULL, peer, context);
}

static ssize_t inject(struct fid_ep *endpoint, const void *buffer, size_t bytes, fi_addr_t peer)
{
    REQUIRE(bytes <= INJECT_MAX);
    if (refuses() || has("unreachable") || is_lazy())
        return -FI_EAGAIN;
    static bool has_lost_one;
    bool loses = ++injects >= INJECTS_BEFORE_FAULT && bytes > PROBE_BYTES && !has_lost_one &&
                 has("loses-one");
    has_lost_one |= loses;
    if (loses || is_silent() || has("cut-off"))
        return 0;
    if (has("lazy")) {
        memcpy(lazy.packet, buffer, bytes);
        lazy.bytes = bytes, lazy.peer = peer, lazy.due_ms = clock_ms() + LAZY_MS;
        return 0;
    }
    if (has("forger"))
        forge(endpoint, buffer, bytes, peer);
    return real_msg.inject(endpoint, buffer, bytes, peer);
}

static ssize_t post_receive(struct fid_ep *endpoint, void *buffer, size_t bytes, void *region,
                            fi_addr_t peer, void *context)
{
    REQUIRE(receives < RECEIVES_MAX);
    if (!admit(buffer, bytes, region, FI_RECV, context))
        return -FI_EAGAIN;
    ssize_t rc = real_msg.recv(endpoint, buffer, bytes, NULL, peer, context);
    receives += rc == 0;
    return rc;
}

static ssize_t post_read(struct fid_ep *endpoint, void *buffer, size_t bytes, void *region,
                         fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
    uint64_t base = has("own-keys") ? 0 : key >> KEY_BITS;
    REQUIRE(!has("no-rma") && key != FI_KEY_NOTAVAIL && address >= base);
    if (!admit(buffer, bytes, region, FI_READ, context) || failed)
        return -FI_EAGAIN;
    if (++reads % 2 == 0 && has("bad-reads")) {
        failures++;
        failed = context;
        return 0;
    }
    return real_rma.read(endpoint, buffer, bytes, NULL, peer, address - base, key, context);
}

/* Completions. */

static ssize_t read_completions(struct fid_cq *queue, void *room, size_t count)
{
    struct fi_cq_msg_entry *entries = room;
    is_lazy();
    ssize_t got = failed ? -FI_EAVAIL : real_cq.read(queue, entries, count);
    for (ssize_t i = 0; i < got; i++) {
        for (size_t at = 0; at < sizeof(struct fi_context2); at++)
            REQUIRE(((unsigned char *)entries[i].op_context)[at] == SCRIBBLE);
        receives -= !!(entries[i].flags & FI_RECV);
    }
    for (ssize_t i = 0; i < got / 2; i++) {
        struct fi_cq_msg_entry first = entries[i];
        entries[i] = entries[got - 1 - i];
        entries[got - 1 - i] = first;
        reorderings += !!(first.flags & entries[i].flags & FI_RECV);
    }
    return got;
}

static ssize_t read_error(struct fid_cq *queue, struct fi_cq_err_entry *entry, uint64_t flags)
{
    if (!failed)
        return real_cq.readerr(queue, entry, flags);
    *entry = (struct fi_cq_err_entry){.op_context = failed, .err = FI_EACCES};
    failed = NULL;
    return 1;
}

static int try_wait(struct fid_fabric *fabric, struct fid **queues, int count)
{
    REQUIRE(!has("no-wait"));
    return failed || is_lazy() ? -FI_EAGAIN : real_fabric.trywait(fabric, queues, count);
}

/* Objects. */

static int open_queue(struct fid_domain *domain, struct fi_cq_attr *wanted, struct fid_cq **queue,
                      void *context)
{
    if (wanted->wait_obj != FI_WAIT_NONE && has("no-wait"))
        return -FI_ENOSYS;
    REQUIRE(real_domain.cq_open(domain, wanted, queue, context) == 0);
    WRAP((*queue)->ops, cq);
    our_cq.read = read_completions;
    our_cq.readerr = read_error;
    return 0;
}

/* What the real provider is told: it never asked for these modes and limits. The result lasts
 * until the next call. */
static struct fi_info *relaxed(const struct fi_info *info)
{
    static struct fi_info *copy;
    fi_freeinfo(copy);
    copy = fi_dupinfo(info);
    copy->mode = 0;
    copy->domain_attr->mr_mode = 0;
    copy->ep_attr->max_msg_size = SIZE_MAX;
    return copy;
}

static ssize_t cancel(struct fid *endpoint, void *context)
{
    cancellations++;
    return real_endpoint.cancel(endpoint, context);
}

static int close_endpoint(struct fid *endpoint)
{
    REQUIRE(regions == 0 || has("keeps-memory"));
    the_endpoint = NULL;
    return real_endpoint_fid.close(endpoint);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    REQUIRE(real_domain.endpoint(domain, relaxed(info), endpoint, context) == 0);
    the_endpoint = *endpoint;
    WRAP((*endpoint)->fid.ops, endpoint_fid);
    WRAP((*endpoint)->ops, endpoint);
    our_endpoint_fid.close = close_endpoint;
    our_endpoint.cancel = cancel;
    WRAP((*endpoint)->msg, msg);
    WRAP((*endpoint)->rma, rma);
    our_msg.send = post_send;
    our_msg.inject = inject;
    our_msg.recv = post_receive;
    our_rma.read = post_read;
    return 0;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    REQUIRE(real_fabric.domain(fabric, relaxed(info), domain, context) == 0);
    the_domain = *domain;
    WRAP(the_domain->ops, domain);
    WRAP(the_domain->mr, mr);
    our_domain.cq_open = open_queue;
    our_domain.endpoint = open_endpoint;
    our_mr.reg = register_region;
    return 0;
}

/* The real provider refuses this while any of the fabric's objects is open. */
static int close_fabric(struct fid *fabric)
{
    REQUIRE(regions == 0 && real_fabric_fid.close(fabric) == 0);
    REQUIRE(!getenv("FI_OPX_UUID")); /* A child job would inherit it. */
    fprintf(stderr,
            "strict fabric: closed; refusals=%ld reorderings=%ld reads=%ld failures=%ld uuid=%s\n",
            refusals, reorderings, reads, failures, uuid);
    return 0;
}

EXPORTED int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    REQUIRE(REAL(fi_fabric)(attr, fabric, context) == 0);
    WRAP((*fabric)->fid.ops, fabric_fid);
    WRAP((*fabric)->ops, fabric);
    our_fabric_fid.close = close_fabric;
    our_fabric.domain = open_domain;
    our_fabric.trywait = try_wait;
    return 0;
}

EXPORTED int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                        const struct fi_info *hints, struct fi_info **info)
{
    REQUIRE(hints->domain_attr->resource_mgmt == FI_RM_ENABLED);
    const char *opx = getenv("FI_OPX_UUID"), *psm2 = getenv("FI_PSM2_UUID");
    REQUIRE(opx && psm2 && strcmp(opx, psm2) == 0);
    snprintf(uuid, sizeof uuid, "%s", opx);
    if (!(hints->mode & FI_CONTEXT2) || (hints->domain_attr->mr_mode & MR_MODES) != MR_MODES ||
        !(hints->caps & FI_LOCAL_COMM) || (hints->caps & FI_RMA && has("no-rma")))
        return -FI_ENODATA;
    int rc = REAL(fi_getinfo)(version, node, service, flags, relaxed(hints), info);
    for (struct fi_info *offer = rc == 0 ? *info : NULL; offer; offer = offer->next) {
        offer->mode = FI_CONTEXT2;
        offer->domain_attr->mr_mode =
            has("own-keys") ? MR_MODES & ~(FI_MR_PROV_KEY | FI_MR_VIRT_ADDR) : MR_MODES;
        offer->ep_attr->max_msg_size = MESSAGE_MAX;
        offer->tx_attr->inject_size = INJECT_MAX;
        offer->rx_attr->size = RECEIVES_MAX;
    }
    return rc;
}

EXPORTED struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

EXPORTED void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

EXPORTED const char *fi_strerror(int errnum)
{
    return REAL(fi_strerror)(errnum);
}
