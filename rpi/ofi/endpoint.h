/* An instance of the module: a libfabric endpoint, and what its parts keep. */
#pragma once

#include "liblam/util/list.h"
#include "rpi/include/rpi.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

/* Each has a setting in ofi.c. */
struct lam_ofi_settings {
    const char *provider, *domain;
    long frame_bytes, buffers, read, wait_object, timeout_s, verbose;
};

extern struct lam_ofi_settings lam_ofi_settings;

/* See packet.h. */
struct lam_ofi_packets {
    struct ofi_peer **by_rank;
    struct lam_list peers, stalls;
    struct buffer *buffers;
    struct lam_list spare, unposted; /* The idle buffers for sending, and those for receiving. */
    char *memory;
    void *descriptor;
    size_t buffer_count, room, inject_room;
    int spare_count, sends_under_way;
    bool stranger_reported;
};

/* See watch.h. */
struct lam_ofi_watch {
    int64_t looked_ms;
    const struct ofi_peer *named; /* The silent peer that the user has been told of, or NULL. */
};

/* Only the job learns it, with the rank's address. */
struct lam_ofi_secret {
    uint64_t words[2];
};

/* See read.h. */
struct lam_ofi_reads {
    bool enabled;
    struct lam_list refused;
    int unfinished;
};

struct lam_ofi {
    const struct lam_rpi_engine *engine;
    struct fi_info *offers, *info; /* What libfabric offers, and the one that was chosen. */
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int descriptor; /* Of `completions`, or -1 if the provider has none. */
    struct lam_ofi_secret secret;
    struct lam_list regions; /* See region.h. */
    struct lam_ofi_watch watch;
    struct lam_ofi_packets packets;
    struct lam_ofi_reads reads;
};

/* The start of whatever is passed to libfabric as a context. */
struct lam_ofi_operation {
    struct fi_context2 scratch; /* The provider's, under FI_CONTEXT and FI_CONTEXT2. */
    /* `error` is 0 or a positive code. `bytes` is set for a receive only. */
    void (*done)(struct lam_ofi *ofi, struct lam_ofi_operation *operation, size_t bytes, int error);
};

/* Loads libfabric, opens the endpoint and publishes its address. */
int lam_ofi_open(struct lam_ofi *ofi);

/* Closes whatever has been opened, registered memory too. */
void lam_ofi_close(struct lam_ofi *ofi);

/* Passes on a result of libfabric that is not negative. Otherwise notes it, and returns -1. */
int lam_ofi_check(struct lam_ofi *ofi, long result, const char *call);

/* Ends the job, since a call without which no peer can be reached has failed with `result`. */
void lam_ofi_give_up(struct lam_ofi *ofi, long result, const char *call);

/* What a rank shows in each packet, to prove that it knows the receiver's secret. */
uint64_t lam_ofi_pass(const struct lam_ofi_secret *secret, int32_t sender);

/* Waits until a rank has published its address, and makes the provider know it. Gives the pass for
 * packets to that rank. */
int lam_ofi_resolve(struct lam_ofi *ofi, int rank, fi_addr_t *address, uint64_t *pass);
