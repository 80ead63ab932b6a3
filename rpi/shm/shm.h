/* What the sysv and usysv modules share: everything but the way that a rank sleeps. */
#pragma once

#include "liblam/util/memory.h"
#include "rpi/shm/direct.h"
#include "rpi/shm/pool.h"

struct lam_shm_settings {
    struct lam_transport_settings common;
    long pool_bytes, poll_yield, direct;
};

/* clang-format off */
#define LAM_SHM_PARAMS(settings, initial_spin_us, initial_yield_us)                               \
    LAM_RPI_PARAMS((settings).common, initial_spin_us, initial_yield_us),                         \
    {.name = "poolsize", .value = &(settings).pool_bytes, .initial = 1280 << 10, .max = 1 << 30,  \
     .help = "Bytes of shared memory that hold one rank's messages on their way"},                \
    {.name = "direct", .value = &(settings).direct, .initial = LAM_DIRECT_IF_FASTER,              \
     .max = LAM_DIRECT_ALWAYS,                                                                    \
     .help = "The kernel copies long messages: never (0), where it pays (1), always (2)"},        \
    {.name = "pollyield", .value = &(settings).poll_yield, .initial = 1, .max = 1,                \
     .help = "0 makes a waiting rank sleep as soon as it has spun, without yielding"}

/* A module's operations, given the two in which the modules differ. */
#define LAM_SHM_OPS(shm_settings, open_instance, sleep_on_bell) {                                 \
    .flags = LAM_SHARES_MEMORY | LAM_READS_MEMORY | LAM_SERVES_SIDE_ENGINES,                      \
    .settings = &(shm_settings).common,                                                           \
    .instance_bytes = sizeof(struct lam_shm), .open = (open_instance), .close = lam_shm_close,    \
    .send = lam_shm_send, .poll = lam_shm_poll, .forget = lam_shm_forget, .arm = lam_shm_arm,     \
    .disarm = lam_shm_disarm, .sleep = (sleep_on_bell), .wake = lam_shm_wake,                     \
    .arena = lam_shm_arena, .expose = lam_shm_expose, .conceal = lam_shm_conceal,                 \
    .get = lam_shm_get, .visit = lam_shm_visit, .end_visits = lam_shm_end_visits}
/* clang-format on */

struct lam_shm;

/* Wakes a local rank whose doorbell has just been set to LAM_AWAKE. */
typedef void lam_shm_ringer(const struct lam_shm *shm, int local_rank);

/* An instance of either module. */
struct lam_shm {
    struct lam_transport transport;
    struct lam_segment segment;
    struct lam_mailbox *mailbox; /* This rank's. */
    struct lam_pool pool;
    char *pool_memory;
    lam_shm_ringer *ring;
    int semaphores; /* For sysv. */

    struct shm_peer **peers;       /* By local rank. Each is NULL until it is needed. */
    struct shm_peer *destinations; /* The peers that this rank has written to. */
    struct shm_peer **sources;     /* The peers that have written to this rank. */
    uint32_t source_count;
    uint32_t next_source;    /* A poll starts where the last stopped, so that none is starved. */
    uint64_t *known_writers; /* The bits of the mailbox that are in `sources`. */
    uint32_t notices_seen;   /* The mailbox's count when we last looked. */

    const void *last_long_room; /* See uncached_place(). */
    size_t exposed_regions;
    struct lam_direct direct;
};

static inline struct lam_shm *lam_shm_of(struct lam_transport *transport)
{
    return LAM_CONTAINER(transport, struct lam_shm, transport);
}

int lam_shm_open(struct lam_shm *shm, struct lam_shm_settings *settings, lam_shm_ringer *ring,
                 bool wants_semaphores, struct lam_error *error);

/* A ringer and a `sleep` that need no System V object. */
void lam_shm_ring_futex(const struct lam_shm *shm, int local_rank);
bool lam_shm_sleep_on_futex(struct lam_transport *transport, long timeout_us);

/* The rest are the operations of transport.h. */
void lam_shm_close(struct lam_transport *transport);
long lam_shm_send(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes);
bool lam_shm_poll(struct lam_transport *transport);
void lam_shm_forget(struct lam_endpoint *endpoint);
bool lam_shm_arm(struct lam_transport *transport, bool for_room);
void lam_shm_disarm(struct lam_transport *transport);
void lam_shm_wake(struct lam_transport *transport, int local_rank);
char *lam_shm_arena(struct lam_transport *transport, uint64_t *offset, size_t *bytes);
bool lam_shm_visit(struct lam_endpoint *endpoint, const struct lam_visit *visit);
void lam_shm_end_visits(struct lam_transport *transport);
bool lam_shm_expose(struct lam_transport *transport, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region);
void lam_shm_conceal(struct lam_transport *transport, const struct lam_rpi_region *region);
bool lam_shm_get(struct lam_endpoint *endpoint, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get);
