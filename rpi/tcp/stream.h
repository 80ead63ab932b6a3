/* One direction of a connection, after its hello: frames, and then a goodbye.
 *
 *     | bytes (8) | envelope (32) | data ... | bytes | envelope | ... | GOODBYE | zeros |
 */
#pragma once

#include "rpi/transport/transport.h"

struct lam_tcp_header {
    uint64_t bytes;
    struct lam_envelope envelope;
};

/* What the socket has not taken yet is in `held`. After a failure, everything is dropped. */
struct lam_writer {
    char *held;
    size_t start, end, room;
    int failure; /* An errno. */
    bool full;   /* The socket refused bytes. */
    bool wrote;  /* The socket has ever taken any. */
    int burst;   /* Small frames in quick succession, the last at `burst_us`. */
    int64_t burst_us;
    int64_t short_since_us; /* See lam_tcp_may_retry(). */
};

struct lam_reader {
    struct lam_tcp_header header;
    size_t header_bytes; /* How much of the next header has come. */
    uint64_t remaining;  /* Of the current frame's data. */
    int64_t short_since_us;
};

enum lam_read_result { LAM_READ_NOTHING, LAM_READ_SOME, LAM_READ_GOODBYE, LAM_READ_BROKEN };

static inline bool lam_writer_holds(const struct lam_writer *writer)
{
    return writer->end > writer->start;
}

void lam_writer_hold(struct lam_writer *writer, const void *bytes, size_t count);
void lam_writer_hold_goodbye(struct lam_writer *writer);

/* As the send of transport.h. */
long lam_writer_send(struct lam_writer *writer, int socket, const struct lam_envelope *envelope,
                     const struct lam_data *data, uint64_t offset, uint64_t bytes);

/* Writes what is held, as far as the socket takes it. */
void lam_writer_flush(struct lam_writer *writer, int socket);

/* Where data is read to if it has no place of its own yet. The readers of an instance share it. */
struct lam_staging {
    char bytes[64 << 10];
};

/* Delivers what has arrived. After LAM_READ_BROKEN, errno is the cause, or 0 for an early end. */
enum lam_read_result lam_reader_read(struct lam_reader *reader, int socket,
                                     struct lam_staging *staging, struct lam_endpoint *endpoint);
