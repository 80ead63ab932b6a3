/* The interface of a built-in RPI module. A module moves frames to a peer, in order, and nothing
 * more: the protocols are in rpi/engine. A frame is an envelope and any number of bytes. This file
 * may change freely; rpi/include/rpi.h, for modules in files of their own, is the one that is
 * installed.
 *
 * The engine's lock is held in every call, in both directions, except where one says otherwise. */
#pragma once

#include "liblam/rank/runtime.h"
#include "liblam/settings/ssi.h"
#include "rpi/include/rpi.h"
#include "rpi/transport/data.h"

enum lam_frame_flag {
    LAM_FRAME_SYNCHRONOUS = 1, /* The sender wants to hear when a receive has the message. */
    /* The sender will be back, so the module may keep the frame until its next poll. */
    LAM_FRAME_MAY_WAIT = 2,
    /* A module may deliver a frame in pieces. It sets this on all but the first. */
    LAM_FRAME_CONTINUED = 4,
    /* Another frame for the same peer follows at once, so the module may keep this one for it. */
    LAM_FRAME_LEADS = 8,
    LAM_FRAME_MARKED = 16, /* It means what the layer above the engine likes. */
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

/* The channel to one peer. The engine owns it, and it lasts as long as the process. */
struct lam_endpoint {
    struct lam_name name;
    void *state; /* The module's; NULL at first. */
};

/* How to reach a process. It is plain bytes, and whoever holds it may send to that process. */
struct lam_rpi_address {
    struct lam_name name;
    unsigned char address[56]; /* The module's own business. */
};

enum { LAM_RPI_FULL = -1 };

/* The parameters that every module has. */
/* clang-format off */
#define LAM_RPI_PARAMS(short_bytes, spin_us, initial_spin_us, yield_us, initial_yield_us)         \
    {.name = "short", .value = &(short_bytes), .initial = 64 << 10, .max = 16 << 20,              \
     .help = "Bytes in the longest message that is sent before its receive is posted"},           \
    {.name = "spin_us", .value = &(spin_us), .initial = (initial_spin_us), .max = 1000000000,     \
     .help = "Microseconds that a waiting rank polls before it yields"},                          \
    {.name = "yield_us", .value = &(yield_us), .initial = (initial_yield_us), .max = 1000000000,  \
     .help = "Microseconds that it then polls and yields before it sleeps"}
/* clang-format on */

/* What a module for ranks on one node adds: a doorbell to sleep on, and memory to lend. */
struct lam_rpi_shared_ops {
    /* Asks to be rung by the next frame and, with `for_room`, by a peer that makes room. The caller
     * polls once more before it sleeps. Returns false if that had been asked already. */
    bool (*arm)(bool for_room);
    void (*disarm)(void);
    /* Returns whether the time ran out. It runs without the lock. */
    bool (*sleep)(long timeout_us);
    /* Rings the bell of a local rank, this one included, if it is armed. It needs no lock. */
    void (*wake)(int local_rank);
    /* The start of the segment, and the part of it that this rank may hand out. */
    char *(*memory)(uint64_t *offset, size_t *bytes);
};

struct lam_rpi_ops {
    /* A module with `shared` may fail with LAM_NO_SHARED_MEMORY, as lam_runtime_share() does. */
    int (*start)(const struct lam_identity *self, struct lam_error *error);

    /* Sends a frame that holds up to `bytes` of `data`, from `offset` on, and returns how many it
     * took: at least one, if there are any. Returns LAM_RPI_FULL if there is no room now. It does
     * not wait for room, and delivers nothing. */
    long (*send)(struct lam_endpoint *link, const struct lam_envelope *envelope,
                 const struct lam_data *data, uint64_t offset, uint64_t bytes);

    /* Delivers some of what has arrived. Returns whether anything moved. */
    bool (*poll)(void);

    const long *short_bytes; /* Longer messages wait for their receive. */
    const long *spin_us;     /* How long a waiting rank keeps its core, */
    const long *yield_us;    /* and how long it then polls between yields, before it sleeps. */

    /* A module has either this, */
    const struct lam_rpi_shared_ops *shared;

    /* or all of these, and reaches any process. */
    /* Returns a descriptor that is readable when a poll would do something, or -1. It runs before
     * each sleep, and may shorten it. */
    int (*prepare_sleep)(long *timeout_us);
    bool (*holding)(void); /* Whether frames that it took still need a poll to leave. */
    bool (*drained)(void); /* Whether they would all arrive if this process ended now. */
    void (*contact)(struct lam_rpi_address *mine);
    void (*introduce)(struct lam_endpoint *link, const struct lam_rpi_address *contact);
    /* Frees what the link holds, once its frames have left. A later frame opens it again. */
    void (*close)(struct lam_endpoint *link);
    bool (*is_open)(struct lam_endpoint *link); /* Asked only of a link to another job. */

    /* The rest are optional. */

    /* The peer has failed, so frames for it may be dropped, and what it was lent taken back. */
    void (*forget)(struct lam_endpoint *link);

    /* With these three, a long message is read from the sender's memory; see rpi/engine/pull.h. The
     * module must deliver a frame that holds a region in one piece. expose() and get() may decline.
     * A get() that accepts leads to one lam_get_finish(), which may come before it returns. */
    bool (*expose)(struct lam_endpoint *link, const void *base, uint64_t bytes,
                   struct lam_rpi_region *region);
    void (*conceal)(const struct lam_rpi_region *region);
    bool (*get)(struct lam_endpoint *link, const struct lam_rpi_region *region, void *to,
                uint64_t bytes, struct lam_rpi_get *get);

    /* Only in a loaded module: whether it leaves the ranks of this node to shared memory. */
    const long *shared_memory;
};

/* What the engine offers to modules. */

struct lam_endpoint *lam_endpoint_named(struct lam_name name);

/* Hands over a frame or a piece of one. The engine may call send() from here. Returns false if it
 * is best to stop polling, because the next message would find no receive. */
bool lam_endpoint_deliver(struct lam_endpoint *link, const struct lam_envelope *envelope,
                          const void *bytes, size_t count);

/* Where the next `count` bytes of a frame that has been delivered in part will go, or NULL. The
 * module may put them there itself, and deliver them at that address. */
void *lam_endpoint_place(struct lam_endpoint *link, const struct lam_envelope *envelope,
                         size_t count);

/* Ends a get(). If it failed, the data comes in frames instead. */
void lam_get_finish(struct lam_rpi_get *get, bool succeeded);

/* Microseconds on a clock that never goes back. */
int64_t lam_clock_us(void);

/* Says that a module has begun to hold frames. */
void lam_rpi_holding(void);

/* Gives up on a peer, for good. `unreachable` means that it was never there, as against gone. */
void lam_endpoint_lose(struct lam_endpoint *link, bool unreachable, const struct lam_error *why);
