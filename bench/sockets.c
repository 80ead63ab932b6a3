/* sockets ADDRESS [call]: what a TCP socket allows between two hosts with no MPI in the way, alone
 * and with the cipher that the tcp RPI uses. One side listens on ADDRESS, and says so. The other
 * calls it, and prints "plain|sealed CASE MICROSECONDS" for each ping-pong. */
#define _GNU_SOURCE 1
#include <arpa/inet.h>
#include <errno.h>
#include <gcrypt.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

enum { PORT = 7000, BIG = 4 << 20, TAG_BYTES = 16, SAMPLES = 5 };

static _Alignas(4096) char message[BIG], record[BIG + TAG_BYTES];
static int peer;
static bool calling;
static gcry_cipher_hd_t cipher;

static double now_us(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e6 + (double)t.tv_nsec * 1e-3;
}

static void move(bool sending, char *bytes, size_t count)
{
    for (size_t at = 0; at < count;) {
        ssize_t moved = sending ? send(peer, bytes + at, count - at, MSG_DONTWAIT)
                                : recv(peer, bytes + at, count - at, MSG_DONTWAIT);
        MUST(moved > 0 || (moved < 0 && errno == EAGAIN));
        at += moved > 0 ? (size_t)moved : 0;
    }
}

static void move_sealed(bool sending, char *bytes, size_t count)
{
    static uint32_t nonce[3];
    nonce[0]++;
    MUST(gcry_cipher_setiv(cipher, nonce, sizeof nonce) == 0);
    if (sending)
        MUST(gcry_cipher_encrypt(cipher, record, count, bytes, count) == 0 &&
             gcry_cipher_gettag(cipher, record + count, TAG_BYTES) == 0);
    move(sending, record, count + TAG_BYTES);
    if (!sending)
        MUST(gcry_cipher_decrypt(cipher, bytes, count, record, count) == 0 &&
             gcry_cipher_checktag(cipher, record + count, TAG_BYTES) == 0);
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The median time of one way, with the message cut into pieces. */
static double pingpong(bool sealed, size_t bytes, size_t piece, int hops)
{
    double times[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = now_us();
        for (int hop = 0; hop < hops; hop++)
            for (size_t at = 0; at < bytes; at += piece)
                (sealed ? move_sealed : move)(hop % 2 != calling, message + at, piece);
        times[sample] = (now_us() - start) / hops;
    }
    qsort(times, SAMPLES, sizeof *times, ascending);
    return times[SAMPLES / 2];
}

static void measure(bool sealed)
{
    double small = pingpong(sealed, 8, 8, 4000), big = pingpong(sealed, BIG, BIG, 4);
    for (size_t piece = 32 << 10; piece <= 256 << 10; piece *= 2) {
        double time = pingpong(sealed, BIG, piece, 10);
        big = time < big ? time : big;
    }
    const char *mode = sealed ? "sealed" : "plain";
    if (calling)
        printf("%s pingpong-8 %.4f\n%s pingpong-4m %.4f\n", mode, small, mode, big);
}

static void meet(const char *host)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    MUST(inet_pton(AF_INET, host, &address.sin_addr) == 1);
    int on = 1;
    MUST((peer = socket(AF_INET, SOCK_STREAM, 0)) >= 0);
    if (calling) {
        MUST(connect(peer, (struct sockaddr *)&address, sizeof address) == 0);
    } else {
        MUST(setsockopt(peer, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
        MUST(bind(peer, (struct sockaddr *)&address, sizeof address) == 0 && listen(peer, 1) == 0);
        puts("listening");
        fflush(stdout);
        MUST((peer = accept(peer, NULL, NULL)) >= 0);
    }
    MUST(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
}

int main(int argc, char **argv)
{
    MUST(argc >= 2);
    calling = argc > 2;
    static const char key[32];
    MUST(gcry_check_version(NULL) &&
         gcry_cipher_open(&cipher, GCRY_CIPHER_AES256, GCRY_CIPHER_MODE_GCM, 0) == 0 &&
         gcry_cipher_setkey(cipher, key, sizeof key) == 0);
    meet(argv[1]);
    measure(false);
    measure(true);
    return 0;
}
