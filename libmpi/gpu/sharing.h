/* Copies from device to device: within a process, and by IPC between two ranks of a node. These are
 * the operations of a `struct lam_device_ops`. Each may decline, and the data is then staged. */
#pragma once

#include "rpi/transport/data.h"

bool lam_gpu_share(const struct lam_data *data, struct lam_device_region *region);
bool lam_gpu_fetch(const struct lam_data *room, uint64_t bytes, int process,
                   const struct lam_device_region *region);
bool lam_gpu_copy(const struct lam_data *to, const struct lam_data *from, uint64_t bytes);

/* Mapping a peer's allocation takes far longer than most copies, so a mapping is kept. But the peer
 * does not get that memory back meanwhile, so the helper thread ends one that has been idle. */
void lam_gpu_unmap_all(void);
