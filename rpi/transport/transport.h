/* The interface of a transport, which moves frames to a peer, in order, and nothing more: the
 * protocols are in rpi/engine. A frame is an envelope and any number of bytes.
 *
 * An RPI module is a table of operations. Each engine opens its own instance of the module, a
 * `struct lam_transport`, which has an endpoint for each peer that it serves. Every operation takes
 * the instance, or one of its endpoints, so a module's only file-scope variables are its settings.
 *
 * This file may change freely; rpi/include/rpi.h, for modules in files of their own, is the one
 * that is installed. The engine's lock is held in every call, in both directions, except where one
 * says otherwise. */
#pragma once

#include "liblam/rank/runtime.h"
#include "liblam/settings/ssi.h"
#include "rpi/include/rpi.h"
#include "rpi/transport/data.h"

/* It rises with any change of the envelope or the protocols. Processes that differ in it cannot
 * talk, and say so: it is part of a TCP hello and of a port's name. */
#define LAM_FRAMES_VERSION 2

enum lam_frame_flag {
    LAM_FRAME_SYNCHRONOUS = 1, /* The sender wants to hear when a receive has the message. */
    /* The sender will be back, so the module may keep the frame until its next poll. */
    LAM_FRAME_MAY_WAIT = 2,
    /* A module may deliver a frame in pieces. It sets this on all but the first. */
    LAM_FRAME_CONTINUED = 4,
    /* Another frame for the same peer follows at once, so the module may keep this one for it. */
    LAM_FRAME_LEADS = 8,
    LAM_FRAME_MARKED = 16, /* The layer above the engine gives this one its meaning. */
};

/* The header of every frame. Modules read only its flags and, as a hint, its length. */
struct lam_envelope {
    uint64_t context;
    uint64_t length; /* Of the whole message, in bytes. */
    int32_t tag;
    int32_t rank; /* The sender's, in its communicator. */
    uint32_t id;  /* The send that an answer is wanted for, or is about. */
    uint8_t kind;
    uint8_t lane;
    uint8_t type; /* Names the basic datatype, for reports. */
    uint8_t flags;
};

/* A transport's end of the channel to one peer. The engine owns it, until the engine closes. */
struct lam_endpoint {
    struct lam_transport *transport; /* NULL in the endpoint that stands for this process. */
    struct lam_name name;            /* The peer's. */
    void *state;                     /* The transport owns this. It is NULL at first. */
};

/* How to reach a process. It is plain bytes, and whoever holds it may send to that process. */
struct lam_rpi_address {
    struct lam_name name;
    unsigned char bytes[56]; /* Only the transport understands these. */
};

/* A copy to or from the memory of another rank of this node, in which that rank need take no part.
 */
struct lam_visit {
    void *here;
    uint64_t there; /* An address in the other rank. */
    uint64_t bytes;
    bool writes;
};

enum { LAM_RPI_FULL = -1 };

struct lam_transport_settings {
    long short_bytes;   /* Longer messages wait for their receive. */
    long spin_us;       /* How long a waiting rank keeps its core. */
    long yield_us;      /* How long it then polls between yields, before it sleeps. */
    long shared_memory; /* Whether the module leaves the ranks of this node to shared memory. */
};

/* The parameters that every module has. */
/* clang-format off */
#define LAM_RPI_PARAMS(settings, initial_spin_us, initial_yield_us)                               \
    {.name = "short", .value = &(settings).short_bytes, .initial = 64 << 10, .max = 16 << 20,     \
     .help = "Bytes in the longest message that is sent before its receive is posted"},           \
    {.name = "spin_us", .value = &(settings).spin_us, .initial = (initial_spin_us),               \
     .max = 1000000000, .help = "Microseconds that a waiting rank polls before it yields"},       \
    {.name = "yield_us", .value = &(settings).yield_us, .initial = (initial_yield_us),            \
     .max = 1000000000, .help = "Microseconds that it then polls and yields before it sleeps"}
/* clang-format on */

/* What a transport can do. Each flag calls for the operations that are listed under it below. */
enum lam_transport_flag {
    LAM_SHARES_MEMORY = 1, /* It reaches the job's ranks on this node, through shared memory. */
    LAM_REACHES_JOB = 2,   /* It reaches every rank of the job. */
    LAM_REACHES_OTHER_JOBS = 4,
    LAM_READS_MEMORY = 8,  /* It can read a long message from the sender's memory. */
    LAM_SAYS_GOODBYE = 16, /* Its peers wait for its drained(), even when they need no frame. */
    LAM_RESENDS = 32,      /* It keeps what it has sent, until the peer acknowledges that. */
    LAM_SERVES_SIDE_ENGINES = 64, /* Several instances in a rank can work at the same time. */
};

enum lam_presence {
    LAM_PRESENT,
    LAM_LEAVING,          /* The program is closing MPI. It may open it again. */
    LAM_LEAVING_WITH_JOB, /* The same, and no rank of the job needs anything more from it. */
};

struct lam_transport_ops {
    unsigned flags;
    const struct lam_transport_settings *settings;
    size_t instance_bytes; /* The size of the module's struct, which starts with a lam_transport. */

    /* The engine has filled in the instance's `struct lam_transport`, and zeroed the rest. A module
     * with LAM_SHARES_MEMORY may fail with LAM_NO_SHARED_MEMORY, as lam_runtime_share() does. */
    int (*open)(struct lam_transport *transport, struct lam_error *error);
    /* Releases all that the instance and its endpoints hold, and calls nothing in the engine. */
    void (*close)(struct lam_transport *transport);

    /* Sends a frame that holds up to `bytes` of `data`, from `offset` on, and returns how many it
     * took: at least one, if there are any. Returns LAM_RPI_FULL if there is no room now. It does
     * not wait for room, and delivers nothing. */
    long (*send)(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                 const struct lam_data *data, uint64_t offset, uint64_t bytes);
    /* Delivers some of what has arrived. Returns whether anything moved. */
    bool (*poll)(struct lam_transport *transport);
    /* The peer has failed, so frames for it may be dropped, and their buffers taken back. */
    void (*forget)(struct lam_endpoint *endpoint);

    /* With LAM_SHARES_MEMORY. Each rank has a doorbell: a word of shared memory on which it sleeps,
     * and which a peer rings to wake it. */

    /* Asks to be rung by the next frame and, with `for_room`, by a peer that makes room. The caller
     * polls once more before it sleeps. Returns false if that had been asked already. */
    bool (*arm)(struct lam_transport *transport, bool for_room);
    void (*disarm)(struct lam_transport *transport);
    /* Returns whether the time ran out. It runs without the lock. */
    bool (*sleep)(struct lam_transport *transport, long timeout_us);
    /* Rings the doorbell of a local rank, this one included, if it is armed. It needs no lock. */
    void (*wake)(struct lam_transport *transport, int local_rank);
    /* Returns the start of the segment, and gives the place of this rank's arena in it. */
    char *(*arena)(struct lam_transport *transport, uint64_t *offset, size_t *bytes);
    /* See rpi/engine/visit.h. */
    bool (*visit)(struct lam_endpoint *endpoint, const struct lam_visit *visit);
    void (*end_visits)(struct lam_transport *transport);

    /* Without LAM_SHARES_MEMORY. */

    /* Returns a descriptor that is readable when a poll would do something, or -1. It runs before
     * each sleep, and may shorten it. */
    int (*prepare_sleep)(struct lam_transport *transport, long *timeout_us);
    /* Whether frames that it took still need a poll to leave. */
    bool (*holding)(struct lam_transport *transport);
    /* Whether they would all arrive if this process ended now. */
    bool (*drained)(struct lam_transport *transport);

    /* With LAM_REACHES_OTHER_JOBS. See rpi/engine/connect.h. */

    void (*own_address)(struct lam_transport *transport, struct lam_rpi_address *address);
    void (*set_address)(struct lam_endpoint *endpoint, const struct lam_rpi_address *address);
    /* Ends the connection, once its frames have left. A later frame connects again. */
    void (*disconnect)(struct lam_endpoint *endpoint);
    bool (*is_connected)(struct lam_endpoint *endpoint);

    /* With LAM_READS_MEMORY. See rpi/engine/pull.h. The transport must deliver a frame that holds a
     * region in one piece. expose() and get() may decline. A get() that accepts leads to one
     * lam_get_finish(), which may come before it returns. */

    bool (*expose)(struct lam_transport *transport, const void *base, uint64_t bytes,
                   struct lam_rpi_region *region);
    void (*conceal)(struct lam_transport *transport, const struct lam_rpi_region *region);
    bool (*get)(struct lam_endpoint *endpoint, const struct lam_rpi_region *region, void *to,
                uint64_t bytes, struct lam_rpi_get *get);

    /* With LAM_RESENDS. */

    /* As send(), but the transport may go on using the span, and so need not copy it. The call that
     * takes its last byte leads to one lam_endpoint_return(), in a later poll. If the loan is
     * `awaited`, the transport ends it early by a copy when the peer is slow. If not, the memory
     * lasts only until the peer has it all. */
    long (*lend)(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                 const void *span, uint64_t bytes, bool awaited);
    /* Tells the peers whether they can expect this process to poll. */
    void (*set_presence)(struct lam_transport *transport, enum lam_presence presence);
};

/* Tells the engines of a rank apart. An engine talks only to those of other ranks that have the
 * same id. */
struct lam_engine_id {
    int index;           /* 0 for the first. See rpi/engine/siblings.h. */
    unsigned generation; /* How often the engine has been closed. */
};

struct lam_transport {
    struct lam_transport_ops ops; /* A copy of the module's, which saves every call a load. */
    const struct lam_ssi_module *module;
    const struct lam_identity *self;
    struct lam_engine *engine;
    struct lam_engine_id engine_id;
    struct lam_transport *next; /* The engine's next. */
};

/* What the engine offers to transports. */

/* As lam_runtime_put(), lam_runtime_get() and lam_runtime_peek(), under a key of this module and
 * engine id. */
int lam_transport_publish(const struct lam_transport *transport, const void *address, size_t bytes,
                          struct lam_error *error);
long lam_transport_look_up(const struct lam_transport *transport, struct lam_name peer,
                           void *address, size_t room, struct lam_error *error);
long lam_transport_peek(const struct lam_transport *transport, struct lam_name peer, void *address,
                        size_t room, struct lam_error *error);

/* The endpoint of a process. It belongs to another transport if that one serves the process. */
struct lam_endpoint *lam_endpoint_named(const struct lam_transport *transport,
                                        struct lam_name name);

/* Says that holding() has become true. */
void lam_transport_hold(const struct lam_transport *transport);

/* Hands over a frame or a piece of one. The engine may call send() from here. Returns false if it
 * is best to stop polling, because the next message would find no receive. */
bool lam_endpoint_deliver(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                          const void *bytes, size_t count);

/* Where the next `count` bytes of a frame that has been delivered in part will go, or NULL. The
 * transport may put them there itself, and deliver them at that address. */
void *lam_endpoint_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                         size_t count);

/* The same, but only a place that the program may not look at before the frame is delivered. The
 * transport may thus try out bytes there that it has yet to verify. */
void *lam_endpoint_hidden_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                                size_t count);

/* Ends the oldest loan whose last byte lend() has taken. */
void lam_endpoint_return(struct lam_endpoint *endpoint);

/* Gives up on a peer, for good. `unreachable` means that it was never there, as against gone. */
void lam_endpoint_lose(struct lam_endpoint *endpoint, bool unreachable,
                       const struct lam_error *why);

/* Ends a get(). If it failed, the data comes in frames instead. */
void lam_get_finish(struct lam_rpi_get *get, bool succeeded);

/* Microseconds on a clock that never goes back. */
int64_t lam_clock_us(void);
