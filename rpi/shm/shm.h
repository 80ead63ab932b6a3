/* What the sysv and usysv modules share: everything but the way that a rank sleeps. */
#pragma once

#include "rpi/shm/direct.h"

struct lam_shm_settings {
    long short_bytes, pool_bytes, spin_us, yield_us, poll_yield, direct;
};

/* clang-format off */
#define LAM_SHM_PARAMS(settings, initial_spin_us, initial_yield_us)                               \
    LAM_RPI_PARAMS((settings).short_bytes, (settings).spin_us, initial_spin_us,                   \
                   (settings).yield_us, initial_yield_us),                                        \
    {.name = "poolsize", .value = &(settings).pool_bytes, .initial = 1280 << 10, .max = 1 << 30,  \
     .help = "Bytes of shared memory that hold one rank's messages on their way"},                \
    {.name = "direct", .value = &(settings).direct, .initial = LAM_DIRECT_IF_FASTER,              \
     .max = LAM_DIRECT_ALWAYS,                                                                    \
     .help = "The kernel copies long messages: never (0), where it pays (1), always (2)"},        \
    {.name = "pollyield", .value = &(settings).poll_yield, .initial = 1, .max = 1,                \
     .help = "0 makes a waiting rank sleep as soon as it has spun, without yielding"}

/* A module's operations, given the two in which the modules differ. */
#define LAM_SHM_OPS(settings, start_module, sleep_on_bell) {                                      \
    .start = (start_module), .send = lam_shm_send, .poll = lam_shm_poll,                          \
    .expose = lam_shm_expose, .conceal = lam_shm_conceal, .get = lam_shm_get,                     \
    .forget = lam_shm_forget, .short_bytes = &(settings).short_bytes,                             \
    .spin_us = &(settings).spin_us, .yield_us = &(settings).yield_us,                             \
    .shared = &(const struct lam_rpi_shared_ops){                                                 \
        .arm = lam_shm_arm, .disarm = lam_shm_disarm, .sleep = (sleep_on_bell),                   \
        .wake = lam_shm_wake, .memory = lam_shm_memory}}
/* clang-format on */

/* Wakes a local rank whose bell has just been set to LAM_AWAKE. */
typedef void lam_shm_ringer(int local_rank, _Atomic uint32_t *bell);

/* `semaphores`, unless it is NULL, receives that of struct lam_share. */
int lam_shm_start(const struct lam_identity *self, struct lam_shm_settings *settings,
                  lam_shm_ringer *ring, int *semaphores, struct lam_error *error);

/* This rank's bell. */
_Atomic uint32_t *lam_shm_bell(void);

/* A ringer and a `sleep` that need no System V object. */
void lam_shm_ring_futex(int local_rank, _Atomic uint32_t *bell);
bool lam_shm_sleep_on_futex(long timeout_us);

/* The rest are the operations of rpi.h. */
long lam_shm_send(struct lam_endpoint *link, const struct lam_envelope *envelope,
                  const struct lam_data *data, uint64_t offset, uint64_t bytes);
bool lam_shm_poll(void);
bool lam_shm_expose(struct lam_endpoint *link, const void *base, uint64_t bytes,
                    struct lam_rpi_region *region);
void lam_shm_conceal(const struct lam_rpi_region *region);
bool lam_shm_get(struct lam_endpoint *link, const struct lam_rpi_region *region, void *to,
                 uint64_t bytes, struct lam_rpi_get *get);
void lam_shm_forget(struct lam_endpoint *link);
bool lam_shm_arm(bool for_room);
void lam_shm_disarm(void);
void lam_shm_wake(int local_rank);
char *lam_shm_memory(uint64_t *offset, size_t *bytes);
