/* The interface of an RPI module that Lamina loads from a file, rpi_NAME.so. It needs no other
 * header of Lamina's, and no library.
 *
 * A module moves frames between the ranks of one job, reliably and in order for each pair. A frame
 * is a header, which only the engine understands, and any number of bytes. Matching, protocols,
 * datatypes, flow control and waiting are the engine's business.
 *
 * A rank may have several engines, and may close one and open it again. Each opening starts an
 * instance of the module, which talks to one instance in each other rank. So a module keeps all its
 * state in the instance, and only its settings at file scope.
 *
 * An instance is called from several threads, but from one at a time. Different instances may be
 * called at the same time, except in start() and stop(). An instance may call its engine only from
 * within the engine's calls. */
#ifndef LAMINA_RPI_H
#define LAMINA_RPI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LAM_RPI_VERSION 2

/* What send() returns when there is no room. */
#define LAM_RPI_NO_ROOM (-1)

struct lam_rpi_header {
    uint64_t opaque[4];
};

struct lam_rpi_frame {
    const struct lam_rpi_header *header;
    uint64_t bytes;
    const void *span; /* The bytes; NULL if they are scattered, so that pack() must fetch them. */
};

/* Tells a peer how to read some of this rank's memory. Its meaning is the module's business. */
struct lam_rpi_region {
    uint64_t words[7];
};

/* A get() that is under way. */
struct lam_rpi_get;

/* What an engine offers to one instance. It lasts until stop(). */
struct lam_rpi_engine {
    int rank, size; /* In the job. */
    int node_count; /* Nodes that hold ranks of the job. */

    /* Notes the cause of a failure, for start() or lose(), and returns -1. The next three functions
     * note their own causes, and return -1 too. */
    int (*fail)(const struct lam_rpi_engine *engine, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

    /* Tells the job how to reach this instance, in up to 1024 bytes. Call it once, in start(). */
    int (*publish)(const struct lam_rpi_engine *engine, const void *address, size_t bytes);
    /* Waits until a rank has published its address, and returns the length. */
    long (*look_up)(const struct lam_rpi_engine *engine, int rank, void *address, size_t room);
    /* Returns a nonblocking TCP listener within the user's interface and port settings, and gives
     * the address at which the other nodes reach it: loopback if there are none. */
    int (*listen)(const struct lam_rpi_engine *engine, struct sockaddr_storage *address);

    /* Within send(): copies the first `bytes` of the frame, wherever they are. */
    void (*pack)(const struct lam_rpi_frame *frame, void *to, size_t bytes);
    /* Within poll(): hands over all that one send() of a peer took. The engine may call send(),
     * conceal() and get() from here. Returns false if it is best to stop polling for now. */
    bool (*deliver)(const struct lam_rpi_engine *engine, int rank,
                    const struct lam_rpi_header *header, const void *bytes, size_t count);
    /* Within poll(): ends a get(). If it failed, the data comes in frames instead. */
    void (*got)(struct lam_rpi_get *get, bool succeeded);

    /* Says that holding() has become true. */
    void (*hold)(const struct lam_rpi_engine *engine);
    /* Gives up on a rank, for the cause that was noted last. `unreachable` means that it was never
     * there, as against gone. */
    void (*lose)(const struct lam_rpi_engine *engine, int rank, bool unreachable);

    uint64_t job;         /* Tells the job from others. It is no secret. */
    int patience_s;       /* How long a rank may be silent before it is given up. */
    bool serves_own_node; /* Whether some of the instance's peers are on this node. */
};

/* A setting, rpi_MODULE_NAME: a number (`value`) or a text (`text`). It has its value by start().
 * Every module also has short, spin_us, yield_us, shared_memory and priority. */
struct lam_rpi_param {
    const char *name;
    long *value;
    long initial, min, max;
    const char **text;
    const char *initial_text;
    const char *help;
};

struct lam_rpi_module {
    int version;                        /* LAM_RPI_VERSION. */
    const struct lam_rpi_param *params; /* Ends with {0}. May be NULL. */

    /* Runs in a rank that needs the module, and returns 0 or fail(). It makes an instance, which
     * the other functions receive. mpirun and laminfo load the file too, to read `params`, so
     * whatever is slow belongs here. */
    int (*start)(const struct lam_rpi_engine *engine, void **instance);

    /* Sends the header and the first bytes of a frame to another rank, and returns how many bytes
     * it took: all if there are up to 64, and else at least 64. The rest comes in later calls.
     * Returns LAM_RPI_NO_ROOM if it can take nothing now. It neither waits nor delivers. */
    long (*send)(void *instance, int rank, const struct lam_rpi_frame *frame);

    /* Delivers some of what has arrived, without waiting. Returns whether anything moved. */
    bool (*poll)(void *instance);

    /* The rest may be NULL. */

    /* Runs before each sleep. Returns a descriptor that becomes readable when poll() has something
     * to do or send() has room again, always the same one, or -1. It may lower `*timeout_us`.
     * Without a descriptor, a waiting rank wakes every few milliseconds to poll. */
    int (*prepare_sleep)(void *instance, long *timeout_us);

    /* Whether something that the module took on still needs polls. A thread of the library then
     * polls while the program computes. */
    bool (*holding)(void *instance);

    /* Runs between polls when the program closes MPI, until it returns true: every frame would
     * arrive even if this process ended now. The program may open MPI again afterwards. */
    bool (*drain)(void *instance);

    /* Runs last, and frees the instance: when its engine closes, or a process that has closed MPI
     * exits. */
    void (*stop)(void *instance);

    /* A rank has died. Its frames may be dropped, and send() is not called for it again. */
    void (*forget)(void *instance, int rank);

    /* With these three, the receiver of a long message reads it from the sender's memory. expose()
     * and get() may decline by returning false, and the data then comes in frames. */
    bool (*expose)(void *instance, const void *base, uint64_t bytes, struct lam_rpi_region *region);
    void (*conceal)(void *instance, const struct lam_rpi_region *region);
    /* Starts to read the first `bytes` of a region, and leads to one call of got(). */
    bool (*get)(void *instance, int rank, const struct lam_rpi_region *region, void *to,
                uint64_t bytes, struct lam_rpi_get *get);
};

/* The one symbol that a module defines. */
extern __attribute__((visibility("default"))) const struct lam_rpi_module lam_rpi_module;

#ifdef __cplusplus
}
#endif

#endif
