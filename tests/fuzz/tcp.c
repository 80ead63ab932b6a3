/* A connection of the tcp module gets a hello and then a stream, in pieces. It opens only for a
 * hello with the right signature, and then delivers just the data that the stream's headers
 * announce.
 *
 *     | choices | size of a piece | damage to the hello (6) | stream |
 *
 * The peer is the other end of a socket pair, and this file stands in for the engine. */
#include "rpi/tcp/calls.h"
#include "rpi/tcp/healing.h"
#include "rpi/tcp/reader.h"
#include "rpi/tcp/writer.h"
#include "tests/fuzz/fuzz.h"

#include <sodium.h>
#include <sys/epoll.h>

enum choice { ANSWERS = 1, SIGNS_DAMAGE = 2, SEALS = 4, SPOILS_RECORD = 8, HAS_PLACE = 16 };
enum { DAMAGE_BYTES = 6, START_BYTES = 2 + DAMAGE_BYTES, MOST_BYTES = 1 << 16, MOST_PIECES = 128 };

static const struct lam_identity self = {.name = {7, 0}, .size = 2, .host = "oak"};
static struct lam_tcp tcp;
static struct lam_endpoint peer;
static unsigned choices;
static char delivered[MOST_BYTES];
static size_t delivered_bytes;

/* ---- The engine */

struct lam_endpoint *lam_endpoint_named(const struct lam_transport *transport, struct lam_name name)
{
    assert(transport == peer.transport);
    assert(name.job != self.name.job || (name.rank >= 0 && name.rank < self.size));
    peer.name = name;
    return &peer;
}

bool lam_endpoint_deliver(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                          const void *bytes, size_t count)
{
    assert(endpoint == &peer && envelope && count <= MOST_BYTES - delivered_bytes);
    memmove(delivered + delivered_bytes, bytes, count);
    delivered_bytes += count;
    return true;
}

void *lam_endpoint_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                         size_t count)
{
    assert(endpoint == &peer && envelope);
    bool fits = count <= MOST_BYTES - delivered_bytes;
    return choices & HAS_PLACE && fits ? delivered + delivered_bytes : NULL;
}

void *lam_endpoint_hidden_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                                size_t count)
{
    return lam_endpoint_place(endpoint, envelope, count);
}

void lam_transport_hold(const struct lam_transport *transport)
{
    assert(transport == &tcp.transport);
}

int64_t lam_clock_us(void)
{
    return 1;
}

/* The build sends here what no input may lead to: ending a loan, losing a peer, and calling one. */
void never_called(void);
void never_called(void)
{
    abort();
}

/* ---- The peer */

static void start_instance(void)
{
    tcp = (struct lam_tcp){.transport.self = &self,
                           .epoll = epoll_create1(0),
                           .window_bytes = MOST_BYTES,
                           .address.secret = "secret"};
    lam_list_init(&tcp.links);
    lam_list_init(&tcp.holders);
    lam_list_init(&tcp.borrowers);
    lam_list_init(&tcp.strangers);
    lam_list_init(&tcp.closed);
    peer = (struct lam_endpoint){&tcp.transport, .name = {self.name.job, 1}};
    delivered_bytes = 0;
}

static void end_instance(void)
{
    if (peer.state)
        lam_tcp_link_destroy(peer.state);
    LAM_LIST_EACH(stranger, &tcp.strangers, struct lam_tcp_connection, member)
        lam_tcp_connection_close(stranger);
    lam_tcp_connections_free(&tcp);
    lam_tcp_blocks_trim(&tcp.blocks);
    close(tcp.epoll);
}

/* As lam_tcp_call() leaves it, once its call has left. */
static struct lam_tcp_connection *await_answer(int socket)
{
    struct lam_tcp_link *link = lam_tcp_link_of(&peer);
    link->calls = 1;
    link->connection = lam_tcp_connection_create(&tcp, socket, link);
    link->connection->stage = LAM_TCP_AWAITS_ANSWER;
    lam_hello_sign(&link->connection->ours, self.name, peer.name, tcp.address.secret);
    return link->connection;
}

static void greet(struct lam_tcp_connection *connection, int socket, const uint8_t *changes,
                  size_t piece)
{
    struct lam_hello sound = {.calls = 1, .answered = choices & ANSWERS, .offer = {9}};
    sound.flags = choices & SEALS ? LAM_HELLO_OFFERS | LAM_HELLO_SEALS : 0;
    lam_hello_sign(&sound, peer.name, self.name, tcp.address.secret);
    struct lam_hello hello = sound;
    for (const uint8_t *change = changes; change < changes + DAMAGE_BYTES; change += 3)
        if (change[0] & 1)
            damage((char *)&hello, sizeof hello, change, 3);
    if (choices & SIGNS_DAMAGE)
        crypto_auth(hello.signature, (const unsigned char *)&hello,
                    offsetof(struct lam_hello, signature), tcp.address.secret);
    for (size_t at = 0; at < sizeof hello && connection->stage != LAM_TCP_CLOSED; at += piece) {
        assert(write(socket, (char *)&hello + at, LAM_MIN(piece, sizeof hello - at)) > 0);
        lam_tcp_greet(connection);
    }
    bool is_sound = memcmp(&hello, &sound, sizeof hello) == 0;
    assert(connection->stage == (is_sound ? LAM_TCP_OPEN : LAM_TCP_CLOSED) ||
           (!is_sound && choices & SIGNS_DAMAGE && connection->stage == LAM_TCP_OPEN));
}

/* Returns how many bytes of the stream have arrived before a record was spoilt. */
static size_t feed(struct lam_tcp_link *link, int socket, const uint8_t *stream, size_t size,
                   size_t piece)
{
    static char record[MOST_BYTES + LAM_CIPHER_OVERHEAD_BYTES];
    const struct lam_tcp_sealing *sealing = link->connection->sealing;
    struct lam_cipher cipher;
    if (sealing)
        lam_cipher_create(&cipher, sealing->receiving.key, false);
    size_t at = 0;
    for (size_t count; at < size; at += count) {
        count = LAM_MIN(piece, size - at);
        size_t length = sealing ? count + LAM_CIPHER_OVERHEAD_BYTES : count;
        bool spoils = sealing && choices & SPOILS_RECORD && at + count == size;
        if (sealing)
            lam_cipher_seal(&cipher, record, stream + at, (uint32_t)count);
        else
            memcpy(record, stream + at, count);
        if (spoils)
            record[stream[at] % length] ^= (char)(1 << stream[size - 1] % 8);
        assert(write(socket, record, length) == (ssize_t)length);
        assert(lam_tcp_read(link) || spoils);
        if (spoils)
            break;
    }
    if (sealing)
        lam_cipher_destroy(&cipher);
    return at;
}

static void check_delivered(const uint8_t *stream, size_t size)
{
    size_t expected = 0;
    struct lam_tcp_header header;
    for (size_t at = 0, count; size - at >= sizeof header; at += count) {
        memcpy(&header, stream + at, sizeof header);
        at += sizeof header;
        count = LAM_MIN(header.bytes, size - at);
        if (header.flags & LAM_TCP_BARE)
            continue;
        assert(memcmp(delivered + expected, stream + at, count) == 0);
        expected += count;
    }
    assert(delivered_bytes == expected);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < START_BYTES || size > MOST_BYTES)
        return -1;
    int ends[2];
    assert(sodium_init() >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    choices = data[0];
    size_t piece = 1 + size / MOST_PIECES + (size_t)data[1] * data[1] / 8;
    start_instance();
    struct lam_tcp_connection *connection =
        choices & ANSWERS ? await_answer(ends[0]) : lam_tcp_connection_create(&tcp, ends[0], NULL);
    greet(connection, ends[1], data + 2, piece);
    if (connection->stage == LAM_TCP_OPEN) {
        /* The peer's headers then have something to acknowledge. */
        lam_tcp_send(&peer, &(struct lam_envelope){0}, &(struct lam_data){.base = (void *)data}, 0,
                     size);
        const uint8_t *stream = data + START_BYTES;
        check_delivered(stream, feed(peer.state, ends[1], stream, size - START_BYTES, piece));
    }
    end_instance();
    close(ends[1]);
    return 0;
}
