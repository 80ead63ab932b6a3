/* This rank's one libfabric endpoint, and its registered memory. */
#pragma once

#include "rpi/include/rpi.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

/* Each has a setting in ofi.c. */
struct lam_ofi_settings {
    const char *provider, *domain;
    long frame_bytes, buffers, read, wait_object, timeout_s, verbose;
};

struct lam_ofi {
    const struct lam_rpi_engine *engine;
    struct lam_ofi_settings settings;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int descriptor; /* Of `completions`, or -1 if the provider has none. */
    const char *(*describe)(int error);
};

extern struct lam_ofi lam_ofi;

/* The start of whatever is passed to libfabric as a context. */
struct lam_ofi_operation {
    struct fi_context2 scratch; /* The provider's, under FI_CONTEXT and FI_CONTEXT2. */
    /* `error` is 0 or a positive code. `bytes` is set for a receive only. */
    void (*done)(struct lam_ofi_operation *operation, size_t bytes, int error);
};

/* Loads libfabric, opens the endpoint and publishes its address. */
int lam_ofi_open(void);

/* Closes everything, `buffers` too, which may be NULL. */
void lam_ofi_close(struct fid_mr *buffers);

/* Passes on a result of libfabric that is not negative. Otherwise notes it, and returns -1. */
int lam_ofi_check(long result, const char *call);

/* Ends the job, since a call without which no peer can be reached has failed with `result`. */
void lam_ofi_give_up(long result, const char *call);

/* Waits until a rank has published its address, and makes the provider know it. */
int lam_ofi_resolve(int rank, fi_addr_t *address);

/* Registers memory as the provider's modes demand. Memory with no remote access is registered only
 * under FI_MR_LOCAL, and `*region` is otherwise NULL. */
int lam_ofi_register(const void *base, size_t bytes, uint64_t access, struct fid_mr **region);

static inline void *lam_ofi_descriptor_of(struct fid_mr *region)
{
    return region ? fi_mr_desc(region) : NULL;
}

/* `region` may be NULL. */
void lam_ofi_deregister(struct fid_mr *region);
