/* Selects modules, and opens and closes an engine's instances of them. */
#include "rpi/engine/transports.h"

#include "rpi/engine/loaded.h"

#include <assert.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* The rows of the status record's traffic table. */
enum { SELF_ROW, SHARED_MEMORY_ROW, NETWORK_ROW };

enum { KEY_BYTES = 48 };

static long verbose;
static const char *path;
static const struct lam_ssi_param params[] = {
    {.name = "verbose",
     .value = &verbose,
     .min = -1,
     .max = 1000,
     .help = "Above 0, each rank says which RPI it has selected"},
    {.name = "path",
     .text = &path,
     .initial_text = "",
     .help = "Directories, with colons between them, that hold modules named rpi_NAME.so"},
    {0},
};
static const struct lam_ssi_module base = {
    .kind = LAM_SSI_RPI, .params = params, .open = lam_loaded_open};
LAM_SSI_REGISTER(base);

static void set_name(char name[8], const char *text)
{
    snprintf(name, 8, "%.7s", text);
}

static const struct lam_transport_ops *ops_of(const struct lam_ssi_module *module)
{
    return module->ops;
}

static const struct lam_ssi_module *best_with(const struct lam_engine *engine,
                                              enum lam_transport_flag flag, struct lam_error *error)
{
    const struct lam_ssi_module *ranked[8];
    size_t count = lam_ssi_rank(LAM_SSI_RPI, engine->self, ranked, LAM_LENGTH(ranked), error);
    for (size_t i = 0; i < count; i++)
        if (ops_of(ranked[i])->flags & flag)
            return ranked[i];
    lam_error_set(error, "no RPI reaches other %s",
                  flag == LAM_REACHES_OTHER_JOBS ? "jobs" : "nodes");
    return NULL;
}

struct lam_record_traffic *lam_transport_traffic(const struct lam_engine *engine,
                                                 const struct lam_transport *transport)
{
    struct lam_record_traffic *rows = engine->record->traffic;
    if (!transport)
        return &rows[SELF_ROW];
    return &rows[transport->ops.flags & LAM_SHARES_MEMORY ? SHARED_MEMORY_ROW : NETWORK_ROW];
}

/* Adds an instance of the module to the end of the list. Returns as the module's open() does. */
static int open_instance(struct lam_engine *engine, const struct lam_ssi_module *module,
                         struct lam_error *error)
{
    struct lam_transport *transport = lam_allocate(1, ops_of(module)->instance_bytes);
    *transport = (struct lam_transport){.ops = *ops_of(module),
                                        .module = module,
                                        .self = engine->self,
                                        .engine = engine,
                                        .engine_id = engine->id};
    int rc = transport->ops.open(transport, error);
    if (rc < 0) {
        free(transport);
        lam_error_prefix(error, "the %s RPI", module->name);
        return rc;
    }
    /* Two networks share a row, which keeps the name of the one that serves the job. */
    if (!engine->has_network)
        set_name(lam_transport_traffic(engine, transport)->name, module->name);
    engine->has_network |= !(transport->ops.flags & LAM_SHARES_MEMORY);
    struct lam_transport **end = &engine->transports;
    while (*end)
        end = &(*end)->next;
    *end = transport;
    return 0;
}

struct lam_transport *lam_transport_with(const struct lam_engine *engine,
                                         enum lam_transport_flag flag)
{
    struct lam_transport *transport = engine->transports;
    while (transport && !(transport->ops.flags & flag))
        transport = transport->next;
    return transport;
}

struct lam_transport *lam_transport_require(struct lam_engine *engine, enum lam_transport_flag flag,
                                            struct lam_error *error)
{
    if (!lam_transport_with(engine, flag)) {
        const struct lam_ssi_module *module = best_with(engine, flag, error);
        if (!module || open_instance(engine, module, error) < 0)
            return NULL;
    }
    return lam_transport_with(engine, flag);
}

/* Opens shared memory, if the selected module is or wants that. Returns the module that is selected
 * in the end: where the node has no shared memory, one that needs none, unless the user has asked
 * for another. */
static const struct lam_ssi_module *open_shared_memory(struct lam_engine *engine,
                                                       const struct lam_ssi_module *selected,
                                                       struct lam_error *error)
{
    const struct lam_ssi_module *shared = NULL;
    if (ops_of(selected)->flags & LAM_SHARES_MEMORY)
        shared = selected;
    else if (ops_of(selected)->settings->shared_memory)
        shared = best_with(engine, LAM_SHARES_MEMORY, error);
    if (!shared || engine->self->local_size == 1)
        return selected;

    int rc = open_instance(engine, shared, error);
    if (rc == 0)
        return selected;
    if (rc != LAM_NO_SHARED_MEMORY || lam_ssi_is_requested(shared))
        return NULL;
    if (verbose > 0)
        fprintf(stderr, "rank %d cannot use %s\n", engine->self->name.rank, error->text);
    struct lam_error ignored;
    return best_with(engine, LAM_REACHES_JOB, &ignored);
}

int lam_transports_open(struct lam_engine *engine, struct lam_error *error)
{
    const struct lam_identity *self = engine->self;
    const struct lam_ssi_module *selected = lam_ssi_select(LAM_SSI_RPI, self, error);
    if (selected)
        selected = open_shared_memory(engine, selected, error);
    if (!selected)
        return -1;
    engine->shared_memory = lam_transport_with(engine, LAM_SHARES_MEMORY);
    engine->settings = ops_of(selected)->settings;
    set_name(engine->record->rpi, selected->name);
    set_name(engine->record->traffic[SELF_ROW].name, "self");
    if (verbose > 0 && engine->id.index == 0)
        fprintf(stderr, "rank %d selected the %s RPI\n", self->name.rank, selected->name);

    int ranks_reached = engine->shared_memory ? self->local_size : 1;
    if (ranks_reached < self->size && !lam_transport_require(engine, LAM_REACHES_JOB, error))
        return -1;
    return 0;
}

void lam_transports_close(struct lam_engine *engine)
{
    while (engine->transports) {
        struct lam_transport *transport = engine->transports;
        engine->transports = transport->next;
        transport->ops.close(transport);
        free(transport);
    }
    engine->shared_memory = NULL;
    engine->has_network = false;
}

/* Other launchers limit the length of keys, so a long name is cut. */
static const char *key_of(const struct lam_transport *transport, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "%.16s.%d.%u", transport->module->name, transport->engine_id.index,
             transport->engine_id.generation);
    return key;
}

int lam_transport_publish(const struct lam_transport *transport, const void *address, size_t bytes,
                          struct lam_error *error)
{
    char key[KEY_BYTES];
    return lam_runtime_put(key_of(transport, key), address, bytes, error);
}

long lam_transport_look_up(const struct lam_transport *transport, struct lam_name peer,
                           void *address, size_t room, struct lam_error *error)
{
    char key[KEY_BYTES];
    return lam_runtime_get(peer, key_of(transport, key), address, room, error);
}

long lam_transport_peek(const struct lam_transport *transport, struct lam_name peer, void *address,
                        size_t room, struct lam_error *error)
{
    char key[KEY_BYTES];
    return lam_runtime_peek(peer, key_of(transport, key), address, room, error);
}

struct lam_poll_set lam_transports_prepare_sleep(struct lam_engine *engine, long *timeout_us)
{
    struct lam_poll_set descriptors = {0};
    for (struct lam_transport *each = engine->transports; each; each = each->next) {
        if (each->ops.flags & LAM_SHARES_MEMORY)
            continue;
        int descriptor = each->ops.prepare_sleep(each, timeout_us);
        assert(descriptors.count < LAM_TRANSPORTS_MAX);
        if (descriptor >= 0)
            descriptors.each[descriptors.count++] = descriptor;
    }
    return descriptors;
}

bool lam_descriptors_sleep(const struct lam_poll_set *descriptors, int alerts, long timeout_us)
{
    struct pollfd watched[1 + LAM_TRANSPORTS_MAX] = {{.fd = alerts, .events = POLLIN}};
    for (int i = 0; i < descriptors->count; i++)
        watched[1 + i] = (struct pollfd){.fd = descriptors->each[i], .events = POLLIN};
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    int ready =
        ppoll(watched, 1 + (nfds_t)descriptors->count, timeout_us < 0 ? NULL : &timeout, NULL);
    eventfd_t count;
    if (ready > 0 && watched[0].revents)
        eventfd_read(alerts, &count);
    return ready == 0;
}
