/* Makes a loaded module the engine's far module. The module serves the job's own ranks. Other jobs
 * may have selected anything, so a built-in module, which starts when it is needed, serves them. */
#include "rpi/engine/engine.h"
#include "rpi/engine/loaded.h"
#include "rpi/engine/protocol.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define ADDRESS_KEY "rpi"

/* With no descriptor to wake it, a rank sleeps for a part of the time that it has been idle. */
enum { NAP_MIN_US = 50, NAP_MAX_US = 4000, NAP_GROWTH = 4 };

_Static_assert(sizeof(struct lam_envelope) == sizeof(struct lam_rpi_header),
               "loaded modules know the size of an envelope");

struct outgoing {
    struct lam_rpi_frame frame;
    const struct lam_data *data;
    uint64_t offset;
};

static const struct lam_rpi_module *face;
static const struct lam_rpi_ops *foreign;
static int both = -1; /* Once there is `foreign`, an epoll descriptor for the two modules. */
static struct lam_error cause;
static long nap_us;
static pid_t starter;

/* What the module may call. */

static LAM_PRINTF(1, 2) int fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lam_error_vset(&cause, format, arguments);
    va_end(arguments);
    return -1;
}

static int publish(const void *address, size_t bytes)
{
    return lam_runtime_put(ADDRESS_KEY, address, bytes, &cause);
}

static long look_up(int rank, void *address, size_t room)
{
    return lam_runtime_get(lam_process_name(rank), ADDRESS_KEY, address, room, &cause);
}

static int open_listener(struct sockaddr_storage *address)
{
    return lam_runtime_listen(address, &cause);
}

static void pack(const struct lam_rpi_frame *frame, void *to, size_t bytes)
{
    const struct outgoing *outgoing = LAM_CONTAINER(frame, struct outgoing, frame);
    lam_data_read(outgoing->data, outgoing->offset, to, bytes);
}

static bool deliver(int rank, const struct lam_rpi_header *header, const void *bytes, size_t count)
{
    struct lam_envelope envelope;
    memcpy(&envelope, header, sizeof envelope);
    return lam_endpoint_deliver(&lam_peer_of(rank)->link, &envelope, bytes, count);
}

static void lose(int rank, bool unreachable)
{
    lam_endpoint_lose(&lam_peer_of(rank)->link, unreachable, &cause);
}

static struct lam_rpi_engine engine = {
    .fail = fail,
    .publish = publish,
    .look_up = look_up,
    .listen = open_listener,
    .pack = pack,
    .deliver = deliver,
    .got = lam_get_finish,
    .hold = lam_rpi_holding,
    .lose = lose,
};

/* What the engine calls. */

static void stop(void)
{
    /* While MPI is open, the library's threads may be in the module. */
    if (getpid() == starter && atomic_load(&lam_self->record->state) == LAM_RECORD_FINALIZED)
        face->stop();
}

static int start(const struct lam_identity *self, struct lam_error *error)
{
    face = LAM_CONTAINER(lam_modules.far, struct lam_loaded, ops)->face;
    engine.rank = self->name.rank;
    engine.size = self->size;
    engine.node_count = self->node_count;
    fail("it did not start");
    if (face->start(&engine) < 0)
        return lam_error_set(error, "%s", cause.text);
    starter = getpid();
    if (face->stop)
        atexit(stop);
    return 0;
}

static const struct lam_rpi_ops *start_foreign(void)
{
    if (foreign)
        return foreign;
    struct lam_error error;
    const struct lam_ssi_module *module = lam_rpi_best(LAM_FOR_OTHER_JOBS, &error);
    if (!module || (foreign = module->ops)->start(lam_self, &error) < 0)
        lam_runtime_abort(1, error.text);
    if ((both = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        lam_error_errno(&error, "epoll");
        lam_runtime_abort(1, error.text);
    }
    return foreign;
}

static bool is_foreign(const struct lam_endpoint *link)
{
    return link->name.job != lam_self->name.job;
}

static long send_frame(struct lam_endpoint *link, const struct lam_envelope *envelope,
                       const struct lam_data *data, uint64_t offset, uint64_t bytes)
{
    if (LAM_UNLIKELY(is_foreign(link)))
        return start_foreign()->send(link, envelope, data, offset, bytes);
    struct lam_rpi_header header;
    memcpy(&header, envelope, sizeof header);
    const char *span = data->layout ? NULL : (const char *)data->base + offset;
    struct outgoing outgoing = {{&header, bytes, span}, data, offset};
    nap_us = 0;
    long taken = face->send(link->name.rank, &outgoing.frame);
    return taken == LAM_RPI_NO_ROOM ? LAM_RPI_FULL : taken;
}

static bool poll_both(void)
{
    bool moved = face->poll();
    if (moved)
        nap_us = 0;
    return (foreign && foreign->poll()) || moved;
}

static int prepare_sleep(long *timeout_us)
{
    int own = face->prepare_sleep ? face->prepare_sleep(timeout_us) : -1;
    if (own < 0) {
        nap_us = LAM_MIN(LAM_MAX(nap_us + nap_us / NAP_GROWTH, NAP_MIN_US), NAP_MAX_US);
        *timeout_us = LAM_MIN(*timeout_us, nap_us);
    }
    if (!foreign)
        return own;
    /* Adding a descriptor again changes nothing. */
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(both, EPOLL_CTL_ADD, foreign->prepare_sleep(timeout_us), &readable);
    if (own >= 0 && epoll_ctl(both, EPOLL_CTL_ADD, own, &readable) < 0 && errno != EEXIST)
        *timeout_us = LAM_MIN(*timeout_us, NAP_MAX_US);
    return both;
}

static bool holding(void)
{
    return (face->holding && face->holding()) || (foreign && foreign->holding());
}

static bool drained(void)
{
    bool own = face->drain ? face->drain() : !holding();
    return own && (!foreign || foreign->drained());
}

static void contact(struct lam_rpi_address *mine)
{
    start_foreign()->contact(mine);
}

static void introduce(struct lam_endpoint *link, const struct lam_rpi_address *theirs)
{
    start_foreign()->introduce(link, theirs);
}

static void close_link(struct lam_endpoint *link)
{
    start_foreign()->close(link);
}

static bool is_open(struct lam_endpoint *link)
{
    return foreign && foreign->is_open(link);
}

static void forget(struct lam_endpoint *link)
{
    if (!is_foreign(link) && face->forget)
        face->forget(link->name.rank);
}

static bool expose(struct lam_endpoint *link, const void *base, uint64_t bytes,
                   struct lam_rpi_region *region)
{
    return !is_foreign(link) && face->expose(base, bytes, region);
}

static bool get(struct lam_endpoint *link, const struct lam_rpi_region *region, void *to,
                uint64_t bytes, struct lam_rpi_get *pending)
{
    return !is_foreign(link) && face->get(link->name.rank, region, to, bytes, pending);
}

void lam_loaded_adapt(struct lam_loaded *loaded)
{
    loaded->ops = (struct lam_rpi_ops){
        .start = start,
        .send = send_frame,
        .poll = poll_both,
        .short_bytes = &loaded->short_bytes,
        .spin_us = &loaded->spin_us,
        .yield_us = &loaded->yield_us,
        .prepare_sleep = prepare_sleep,
        .holding = holding,
        .drained = drained,
        .contact = contact,
        .introduce = introduce,
        .close = close_link,
        .is_open = is_open,
        .forget = forget,
        .expose = expose,
        .conceal = loaded->face->conceal,
        .get = loaded->face->get ? get : NULL,
        .shared_memory = &loaded->shared_memory,
    };
}
