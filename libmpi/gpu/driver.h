/* The `gpu` kind of module: all that the library asks of a vendor's driver. No module loads or
 * starts its driver. That is left to the program, and one that does neither has no module. */
#pragma once

#include "liblam/settings/ssi.h"

#include <stdatomic.h>
#include <stdint.h>

/* Copies are queued in lanes. Those of one lane are done in order, and after the work that the
 * program has queued on its default stream. */
enum { LAM_GPU_LANES = 16 };

/* A module's lanes for one device. It lasts as long as the process. */
struct lam_gpu_device;

/* Memory that the processor cannot touch, or had better not: a device's, or managed memory. */
struct lam_gpu_allocation {
    uintptr_t start, end;
    uint64_t id;   /* No later allocation has the same, though it may have the same address. */
    bool adjoins;  /* One array may go on in the allocation that follows it. */
    void *context; /* These two are the module's own. */
    int ordinal;
};

static inline bool lam_gpu_allocation_has(const struct lam_gpu_allocation *allocation,
                                          uintptr_t address)
{
    return address >= allocation->start && address < allocation->end;
}

/* `count` rows of `bytes` each. The strides count only if there are several, and are then no less
 * than `bytes`, and below 2 GiB. Neither side goes from one allocation into another. */
struct lam_gpu_rows {
    uintptr_t to, from;
    size_t bytes, count, to_stride, from_stride;
};

/* Names an allocation to the other processes of the node. */
struct lam_gpu_handle {
    unsigned char bytes[64];
};

/* Any thread may call these. Only `find` and `is_started` may run beside another call. Those that
 * return an int give 0, or an error for `explain`. */
struct lam_gpu_ops {
    const char *library; /* How the name of the driver's file starts. */
    /* Looks up the driver's functions. Returns false if it can tell no memory from the host's. */
    bool (*bind)(void *library);
    bool (*is_started)(void);
    bool (*find)(uintptr_t address, struct lam_gpu_allocation *found);

    /* Gives the device of an allocation, and tries to pin the host's memory that is given. */
    int (*open)(const struct lam_gpu_allocation *allocation, void *staging, size_t bytes,
                struct lam_gpu_device **device);
    int (*copy)(struct lam_gpu_device *device, int lane, const struct lam_gpu_rows *rows);
    int (*wait)(struct lam_gpu_device *device, int lane);

    int (*share)(struct lam_gpu_device *device, uintptr_t start, struct lam_gpu_handle *handle);
    int (*map)(struct lam_gpu_device *device, const struct lam_gpu_handle *handle,
               uintptr_t *start);
    void (*unmap)(struct lam_gpu_device *device, uintptr_t start);

    const char *(*explain)(int error);
};

#pragma GCC visibility push(hidden)

/* NULL until lam_gpu_look() has found a driver. It then stays. */
extern _Atomic(const struct lam_gpu_ops *) lam_gpu;

extern struct lam_gpu_settings {
    long piece_bytes, uses_ipc;
} lam_gpu_settings;

/* Returns whether the process has loaded a driver. It takes the dynamic loader's lock. */
bool lam_gpu_look(void);

#pragma GCC visibility pop

static inline bool lam_gpu_find(uintptr_t address, struct lam_gpu_allocation *found)
{
    return lam_gpu && lam_gpu->find(address, found);
}

static inline bool lam_gpu_has(const void *address)
{
    return lam_gpu_find((uintptr_t)address, &(struct lam_gpu_allocation){0});
}
