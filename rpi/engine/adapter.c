/* Makes a transport of a loaded module, by translating between rpi/include/rpi.h and
 * rpi/transport/transport.h. The module serves the job's own ranks. */
#include "liblam/util/list.h"
#include "rpi/engine/loaded.h"
#include "rpi/engine/transports.h"

#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

/* With no descriptor to wake it, a rank sleeps for a part of the time that it has been idle. */
enum { NAP_MIN_US = 50, NAP_MAX_US = 4000, NAP_GROWTH = 4 };

_Static_assert(sizeof(struct lam_envelope) == sizeof(struct lam_rpi_header),
               "loaded modules know the size of an envelope");

struct adapter {
    struct lam_transport transport;
    struct lam_rpi_engine offered; /* What the module sees of the engine. */
    const struct lam_rpi_module *module;
    void *instance;
    struct lam_error cause;
    long nap_us;
    pid_t opener;
    struct lam_list link; /* Of `open_adapters`. */
};

struct outgoing {
    struct lam_rpi_frame frame;
    const struct lam_data *data;
    uint64_t offset;
};

/* Those of all engines, for the end of the process. */
static struct lam_list open_adapters = {&open_adapters, &open_adapters};

/* What the module may call. */

static struct adapter *behind(const struct lam_rpi_engine *offered)
{
    return LAM_CONTAINER(offered, struct adapter, offered);
}

static struct lam_name name_of(const struct adapter *adapter, int rank)
{
    return (struct lam_name){adapter->transport.self->name.job, rank};
}

static struct lam_endpoint *endpoint_of(const struct adapter *adapter, int rank)
{
    return lam_endpoint_named(&adapter->transport, name_of(adapter, rank));
}

static LAM_PRINTF(2, 3) int fail(const struct lam_rpi_engine *offered, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lam_error_vset(&behind(offered)->cause, format, arguments);
    va_end(arguments);
    return -1;
}

static int publish(const struct lam_rpi_engine *offered, const void *address, size_t bytes)
{
    struct adapter *adapter = behind(offered);
    return lam_transport_publish(&adapter->transport, address, bytes, &adapter->cause);
}

static long look_up(const struct lam_rpi_engine *offered, int rank, void *address, size_t room)
{
    struct adapter *adapter = behind(offered);
    return lam_transport_look_up(&adapter->transport, name_of(adapter, rank), address, room,
                                 &adapter->cause);
}

static int open_listener(const struct lam_rpi_engine *offered, struct sockaddr_storage *address)
{
    return lam_runtime_listen(address, &behind(offered)->cause);
}

static void pack(const struct lam_rpi_frame *frame, void *to, size_t bytes)
{
    const struct outgoing *outgoing = LAM_CONTAINER(frame, struct outgoing, frame);
    lam_data_read(outgoing->data, outgoing->offset, to, bytes);
}

static bool deliver(const struct lam_rpi_engine *offered, int rank,
                    const struct lam_rpi_header *header, const void *bytes, size_t count)
{
    struct lam_envelope envelope;
    memcpy(&envelope, header, sizeof envelope);
    return lam_endpoint_deliver(endpoint_of(behind(offered), rank), &envelope, bytes, count);
}

static void hold(const struct lam_rpi_engine *offered)
{
    lam_transport_hold(&behind(offered)->transport);
}

static void lose(const struct lam_rpi_engine *offered, int rank, bool unreachable)
{
    struct adapter *adapter = behind(offered);
    lam_endpoint_lose(endpoint_of(adapter, rank), unreachable, &adapter->cause);
}

/* What the engine calls. */

static struct adapter *adapter_of(struct lam_transport *transport)
{
    return LAM_CONTAINER(transport, struct adapter, transport);
}

static void close_instance(struct lam_transport *transport)
{
    struct adapter *adapter = adapter_of(transport);
    lam_list_remove(&adapter->link);
    if (adapter->module->stop)
        adapter->module->stop(adapter->instance);
}

/* A program may open MPI again, so closing MPI leaves the engine open. But a module may hold what
 * outlives the process. While MPI is open, the library's threads may be in the module. */
static void close_at_exit(void)
{
    LAM_LIST_EACH(adapter, &open_adapters, struct adapter, link)
        if (adapter->opener == getpid() &&
            adapter->transport.self->record->state == LAM_RECORD_FINALIZED)
            close_instance(&adapter->transport);
}

static int open_instance(struct lam_transport *transport, struct lam_error *error)
{
    struct adapter *adapter = adapter_of(transport);
    adapter->module = LAM_CONTAINER(transport->module, struct lam_loaded, module)->definition;
    adapter->offered = (struct lam_rpi_engine){
        .rank = transport->self->name.rank,
        .size = transport->self->size,
        .node_count = transport->self->node_count,
        .fail = fail,
        .publish = publish,
        .look_up = look_up,
        .listen = open_listener,
        .pack = pack,
        .deliver = deliver,
        .got = lam_get_finish,
        .hold = hold,
        .lose = lose,
        .job = transport->self->name.job,
        .patience_s = transport->self->patience_s,
        .serves_own_node = transport->self->local_size > 1 &&
                           !lam_transport_with(transport->engine, LAM_SHARES_MEMORY),
    };
    lam_error_set(&adapter->cause, "it did not start");
    if (adapter->module->start(&adapter->offered, &adapter->instance) < 0)
        return lam_error_set(error, "%s", adapter->cause.text);
    adapter->opener = getpid();
    /* Registered after start(), it runs before the handlers of the libraries that start() loaded.
     */
    if (lam_list_empty(&open_adapters))
        atexit(close_at_exit);
    lam_list_append(&open_adapters, &adapter->link);
    return 0;
}

static long send_frame(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                       const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    struct adapter *adapter = adapter_of(endpoint->transport);
    struct lam_rpi_header header;
    memcpy(&header, envelope, sizeof header);
    const char *span = data->layout ? NULL : (const char *)data->base + offset;
    struct outgoing outgoing = {{&header, bytes, span}, data, offset};
    adapter->nap_us = 0;
    long taken = adapter->module->send(adapter->instance, endpoint->name.rank, &outgoing.frame);
    return taken == LAM_RPI_NO_ROOM ? LAM_RPI_FULL : taken;
}

static bool poll_instance(struct lam_transport *transport)
{
    struct adapter *adapter = adapter_of(transport);
    bool moved = adapter->module->poll(adapter->instance);
    if (moved)
        adapter->nap_us = 0;
    return moved;
}

static int prepare_sleep(struct lam_transport *transport, long *timeout_us)
{
    struct adapter *adapter = adapter_of(transport);
    int descriptor = -1;
    if (adapter->module->prepare_sleep)
        descriptor = adapter->module->prepare_sleep(adapter->instance, timeout_us);
    if (descriptor < 0) {
        long longer_us = adapter->nap_us + adapter->nap_us / NAP_GROWTH;
        adapter->nap_us = LAM_MIN(LAM_MAX(longer_us, NAP_MIN_US), NAP_MAX_US);
        *timeout_us = LAM_MIN(*timeout_us, adapter->nap_us);
    }
    return descriptor;
}

static bool holding(struct lam_transport *transport)
{
    struct adapter *adapter = adapter_of(transport);
    return adapter->module->holding && adapter->module->holding(adapter->instance);
}

static bool drained(struct lam_transport *transport)
{
    struct adapter *adapter = adapter_of(transport);
    return adapter->module->drain ? adapter->module->drain(adapter->instance) : !holding(transport);
}

static void forget(struct lam_endpoint *endpoint)
{
    struct adapter *adapter = adapter_of(endpoint->transport);
    if (adapter->module->forget)
        adapter->module->forget(adapter->instance, endpoint->name.rank);
}

static bool expose(struct lam_transport *transport, const void *base, uint64_t bytes,
                   struct lam_rpi_region *region)
{
    struct adapter *adapter = adapter_of(transport);
    return adapter->module->expose(adapter->instance, base, bytes, region);
}

static void conceal(struct lam_transport *transport, const struct lam_rpi_region *region)
{
    struct adapter *adapter = adapter_of(transport);
    adapter->module->conceal(adapter->instance, region);
}

static bool get(struct lam_endpoint *endpoint, const struct lam_rpi_region *region, void *to,
                uint64_t bytes, struct lam_rpi_get *pending)
{
    struct adapter *adapter = adapter_of(endpoint->transport);
    return adapter->module->get(adapter->instance, endpoint->name.rank, region, to, bytes, pending);
}

void lam_loaded_adapt(struct lam_loaded *loaded)
{
    loaded->ops = (struct lam_transport_ops){
        .flags =
            LAM_REACHES_JOB | LAM_SAYS_GOODBYE | (loaded->definition->get ? LAM_READS_MEMORY : 0),
        .settings = &loaded->settings,
        .instance_bytes = sizeof(struct adapter),
        .open = open_instance,
        .close = close_instance,
        .send = send_frame,
        .poll = poll_instance,
        .forget = forget,
        .prepare_sleep = prepare_sleep,
        .holding = holding,
        .drained = drained,
        .expose = expose,
        .conceal = conceal,
        .get = get,
    };
}
