/* The ofi module, on libfabric's reliable endpoints. It is a file of its own, rpi_ofi.so. */
#include "liblam/util/memory.h"
#include "rpi/ofi/packet.h"
#include "rpi/ofi/read.h"
#include "rpi/ofi/watch.h"

#include <stdlib.h>

enum { COMPLETIONS_PER_POLL = 16 };

/* No event says when a provider will take what it has refused. */
enum { RETRY_US = 1000 };

struct lam_ofi_settings lam_ofi_settings;

static const struct lam_rpi_param params[] = {
    {.name = "provider",
     .text = &lam_ofi_settings.provider,
     .help = "The libfabric provider, such as verbs or cxi; if empty, the first with hardware"},
    {.name = "domain",
     .text = &lam_ofi_settings.domain,
     .help = "The provider's device or interface, such as mlx5_0; if empty, the first that fits"},
    {.name = "frame",
     .value = &lam_ofi_settings.frame_bytes,
     .initial = 16 << 10,
     .min = 128,
     .max = 1 << 20,
     .help = "Bytes in each buffer; every rank must have the same"},
    {.name = "buffers",
     .value = &lam_ofi_settings.buffers,
     .initial = 128,
     .min = 4,
     .max = 4096,
     .help = "How many buffers a rank has for sending, and as many for receiving"},
    {.name = "read",
     .value = &lam_ofi_settings.read,
     .initial = 1,
     .max = 1,
     .help = "0 moves long messages through the buffers, and not by RMA read"},
    {.name = "wait_object",
     .value = &lam_ofi_settings.wait_object,
     .initial = 1,
     .max = 1,
     .help = "0 makes a sleeping rank wake to poll, and not ask the provider to wake it"},
    {.name = "timeout",
     .value = &lam_ofi_settings.timeout_s,
     .initial = -1,
     .min = -1,
     .max = 1000000,
     .help = "Seconds that a peer may be silent; 0 is for ever, and -1 is boot_patience"},
    {.name = "verbose",
     .value = &lam_ofi_settings.verbose,
     .max = 1,
     .help = "1 makes each rank name its provider and its domain"},
    {0},
};

static void stop(void *instance)
{
    struct lam_ofi *ofi = instance;
    lam_ofi_packets_cancel(ofi);
    lam_ofi_close(ofi);
    lam_ofi_packets_stop(ofi);
    free(ofi);
}

static int start(const struct lam_rpi_engine *engine, void **instance)
{
    struct lam_ofi *ofi = lam_allocate(1, sizeof *ofi);
    ofi->engine = engine;
    ofi->reads.enabled = lam_ofi_settings.read;
    lam_list_init(&ofi->reads.refused);
    lam_list_init(&ofi->regions);
    if (lam_ofi_open(ofi) < 0 || lam_ofi_packets_start(ofi) < 0) {
        stop(ofi);
        return -1;
    }
    *instance = ofi;
    return 0;
}

static bool take_error(struct lam_ofi *ofi)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(ofi->completions, &entry, 0) <= 0)
        return false;
    struct lam_ofi_operation *operation = entry.op_context; /* An injected packet has none. */
    if (operation)
        operation->done(ofi, operation, 0, entry.err ? entry.err : FI_EOTHER);
    return true;
}

static bool refused(struct lam_ofi *ofi)
{
    return lam_ofi_packets_refused(ofi) || lam_ofi_reads_refused(ofi);
}

static bool poll_completions(struct lam_ofi *ofi)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_PER_POLL];
    ssize_t count = fi_cq_read(ofi->completions, entries, LAM_LENGTH(entries));
    for (ssize_t i = 0; i < count; i++) {
        struct lam_ofi_operation *operation = entries[i].op_context;
        operation->done(ofi, operation, entries[i].len, 0);
    }
    if (count < 0 && count != -FI_EAGAIN && count != -FI_EAVAIL && count != -FI_EINTR)
        lam_ofi_give_up(ofi, count, "fi_cq_read");
    return count > 0 || (count == -FI_EAVAIL && take_error(ofi));
}

static bool poll_fabric(void *instance)
{
    struct lam_ofi *ofi = instance;
    bool moved = false;
    if (refused(ofi)) {
        moved |= lam_ofi_packets_retry(ofi);
        moved |= lam_ofi_reads_retry(ofi);
    }
    moved |= poll_completions(ofi);
    if (LAM_UNLIKELY(lam_ofi_watch_is_due(ofi)))
        lam_ofi_watch(ofi);
    return moved;
}

static int prepare_sleep(void *instance, long *timeout_us)
{
    struct lam_ofi *ofi = instance;
    if (ofi->descriptor < 0)
        return -1;
    struct fid *queue = &ofi->completions->fid;
    int result = fi_trywait(ofi->fabric, &queue, 1);
    if (result == -FI_EAGAIN)
        *timeout_us = 0;
    else if (refused(ofi))
        *timeout_us = LAM_MIN(*timeout_us, RETRY_US);
    return result == 0 || result == -FI_EAGAIN ? ofi->descriptor : -1;
}

static bool holding(void *instance)
{
    struct lam_ofi *ofi = instance;
    return lam_ofi_packets_holding(ofi) || lam_ofi_reads_holding(ofi);
}

const struct lam_rpi_module lam_rpi_module = {
    .version = LAM_RPI_VERSION,
    .params = params,
    .start = start,
    .send = lam_ofi_send,
    .poll = poll_fabric,
    .prepare_sleep = prepare_sleep,
    .holding = holding,
    .drain = lam_ofi_drain,
    .stop = stop,
    .forget = lam_ofi_forget,
    .expose = lam_ofi_expose,
    .conceal = lam_ofi_conceal,
    .get = lam_ofi_get,
};
