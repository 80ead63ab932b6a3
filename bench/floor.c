/* What this machine allows with no MPI in the way. Prints "NAME MICROSECONDS" per probe. */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

enum { BIG = 4 << 20, CHUNK = 16 << 10, SLOTS = 48 };

typedef struct {
    _Alignas(128) atomic_long value;
} line;

static struct {
    line turn[2], filled[2], drained[2];
    _Alignas(4096) char ring[2][SLOTS][CHUNK];
} * shared;

static char *buffer;
static int side, sockets[2];
static pid_t other;
static cpu_set_t allowed;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static void pin(int nth)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0)
            CPU_SET(cpu, &one);
    MUST(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void post(line *flag, long value)
{
    atomic_store_explicit(&flag->value, value, memory_order_release);
}

static void await(line *flag, long value)
{
    while (atomic_load_explicit(&flag->value, memory_order_acquire) < value) {
    }
}

/* Each probe is hop number `hop` of a ping-pong: side `hop % 2` sends and the other receives. */
static void one_line(long hop)
{
    hop % 2 == side ? post(&shared->turn[0], hop) : await(&shared->turn[0], hop);
}

static void line_each_way(long hop)
{
    hop % 2 == side ? post(&shared->turn[side], hop) : await(&shared->turn[!side], hop);
}

static void yield_on_one_core(long hop)
{
    if (hop % 2 == side)
        post(&shared->turn[0], hop);
    while (atomic_load(&shared->turn[0].value) < hop)
        sched_yield();
}

/* Copies a chunk of a message to the ring or from it. */
typedef void mover(int at, char *chunk, int sending);

static void send_chunk(int at, mover *move)
{
    static long sent;
    await(&shared->drained[side], sent - SLOTS + 1);
    move(at, shared->ring[side][sent % SLOTS], 1);
    post(&shared->filled[side], ++sent);
}

static void receive_chunk(int at, mover *move)
{
    static long received;
    await(&shared->filled[!side], received + 1);
    move(at, shared->ring[!side][received % SLOTS], 0);
    post(&shared->drained[!side], ++received);
}

static void through_ring(long hop, int bytes, mover *move)
{
    for (int at = 0; at < bytes; at += CHUNK)
        (hop % 2 == side ? send_chunk : receive_chunk)(at, move);
}

/* Each side sends two messages of 128 KiB, and receives two. */
static void exchange_through_ring(mover *move)
{
    enum { BYTES = 256 << 10 };
    for (int at = 0; at < BYTES; at += CHUNK)
        send_chunk(at, move);
    for (int at = 0; at < BYTES; at += CHUNK)
        receive_chunk(BYTES + at, move);
}

static void move_span(int at, char *chunk, int sending)
{
    memcpy(sending ? chunk : buffer + at, sending ? buffer + at : chunk, CHUNK);
}

/* The sender uses non-temporal stores, where the processor has them. */
static void move_past_cache(int at, char *chunk, int sending)
{
#ifdef __x86_64__
    if (sending) {
        for (size_t i = 0; i < CHUNK / sizeof(__m128i); i++)
            _mm_stream_si128((__m128i *)chunk + i, ((const __m128i *)(buffer + at))[i]);
        _mm_sfence();
        return;
    }
#endif
    move_span(at, chunk, sending);
}

static void move_every_fourth(int at, char *chunk, int sending)
{
    char *items = buffer + 4L * at;
    for (long i = 0; sending && i < CHUNK; i += 8)
        memcpy(chunk + i, items + 4 * i, 8);
    for (long i = 0; !sending && i < CHUNK; i += 8)
        memcpy(items + 4 * i, chunk + i, 8);
}

static void copy_through_ring(long hop)
{
    through_ring(hop, BIG, move_span);
}

static void copy_past_cache(long hop)
{
    through_ring(hop, BIG, move_past_cache);
}

static void short_through_ring(long hop)
{
    through_ring(hop, 64 << 10, move_span);
}

static void short_past_cache(long hop)
{
    through_ring(hop, 64 << 10, move_past_cache);
}

static void exchange(long hop)
{
    (void)hop;
    exchange_through_ring(move_span);
}

static void exchange_past_cache(long hop)
{
    (void)hop;
    exchange_through_ring(move_past_cache);
}

static void plain_copy(long hop)
{
    (void)hop;
    if (side == 0)
        memcpy(buffer + BIG / 2, buffer, 1 << 20);
}

static void strided_through_ring(long hop)
{
    through_ring(hop, 8 * 32768, move_every_fourth);
}

static void kernel_copy(long hop)
{
    struct iovec all = {buffer, BIG};
    line_each_way(hop);
    if (hop % 2 != side)
        MUST(process_vm_readv(other, &all, 1, &all, 1, 0) == BIG);
}

/* The sender writes one half while the receiver reads the other. */
static void kernel_copy_by_both(long hop)
{
    struct iovec half = {buffer + side * (BIG / 2), BIG / 2};
    if (hop % 2 == side)
        MUST(process_vm_writev(other, &half, 1, &half, 1, 0) == BIG / 2);
    else
        MUST(process_vm_readv(other, &half, 1, &half, 1, 0) == BIG / 2);
    post(&shared->turn[side], hop);
    await(&shared->turn[!side], hop);
}

static void tcp_move(long hop, long bytes)
{
    for (long at = 0; at < bytes;) {
        long n = hop % 2 == side
                     ? send(sockets[side], buffer + at, (size_t)(bytes - at), MSG_DONTWAIT)
                     : recv(sockets[side], buffer + at, (size_t)(bytes - at), MSG_DONTWAIT);
        at += n > 0 ? n : 0;
    }
}

static void tcp_small(long hop)
{
    tcp_move(hop, 8);
}
static void tcp_big(long hop)
{
    tcp_move(hop, BIG);
}

static void connect_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int on = 1, listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    sockets[0] = socket(AF_INET, SOCK_STREAM, 0);
    MUST(connect(sockets[0], (struct sockaddr *)&address, length) == 0);
    sockets[1] = accept(listener, NULL, NULL);
    for (int i = 0; i < 2; i++)
        MUST(setsockopt(sockets[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
}

/* Runs a probe between two processes, in a child so that a refused system call loses only this
 * probe. */
static void measure(const char *name, void (*probe)(long), long hops, int cores)
{
    memset(shared, 0, sizeof *shared);
    if (fork() == 0) {
        alarm(10);
        pid_t first = getpid(), second = fork();
        side = second == 0;
        other = side ? first : second;
        alarm(10);
        pin(side % cores);
        memset(buffer, 1, BIG);
        double start = 0;
        for (long hop = 1; hop <= hops + hops / 4; hop++) {
            start = hop == hops / 4 + 1 ? now() : start;
            probe(hop);
        }
        if (side == 0)
            printf("%s %.4f\n", name, (now() - start) / (double)hops * 1e6);
        post(&shared->drained[side], 1L << 60);
        await(&shared->drained[!side], 1L << 60);
        exit(0);
    }
    wait(NULL);
}

static void measure_spawn(int count)
{
    char *argv[] = {"true", NULL};
    double start = now();
    for (int i = 0; i < count; i++)
        MUST(posix_spawn(&other, "/bin/true", NULL, NULL, argv, environ) == 0);
    while (wait(NULL) > 0) {
    }
    printf("spawn-%d %.4f\n", count, (now() - start) * 1e6);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    buffer = aligned_alloc(4096, BIG);
    MUST(shared != MAP_FAILED && buffer && sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    connect_loopback();
    measure("one-line-both-ways", one_line, 2000000, 2);
    measure("one-line-each-way", line_each_way, 2000000, 2);
    measure("yield-on-one-core", yield_on_one_core, 100000, 1);
    measure("4m-through-ring", copy_through_ring, 400, 2);
    measure("4m-past-cache", copy_past_cache, 400, 2);
    measure("64k-through-ring", short_through_ring, 20000, 2);
    measure("64k-past-cache", short_past_cache, 20000, 2);
    measure("exchange-128k-through-ring", exchange, 4000, 2);
    measure("exchange-128k-past-cache", exchange_past_cache, 4000, 2);
    measure("1m-plain-copy", plain_copy, 2000, 2);
    measure("strided-32k-through-ring", strided_through_ring, 4000, 2);
    measure("4m-kernel-copy", kernel_copy, 400, 2);
    measure("4m-kernel-copy-by-both", kernel_copy_by_both, 400, 2);
    measure("tcp-8", tcp_small, 40000, 2);
    measure("tcp-4m", tcp_big, 200, 2);
    measure_spawn(2);
    measure_spawn(64);
    return 0;
}
