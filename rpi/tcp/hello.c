/* Addresses and hellos. */
#include "rpi/tcp/hello.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sodium.h>
#include <stdio.h>

/* It changes with the envelope or the protocols, and reads differently in another byte order. */
enum { VERSION = 0x4c414d01 };

_Static_assert(sizeof(struct lam_tcp_address) <= sizeof((struct lam_rpi_address){0}.bytes),
               "the address fits");

int lam_tcp_address_create(struct lam_tcp_address *address, const struct sockaddr_storage *socket,
                           struct lam_error *error)
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)socket;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)socket;
    *address = (struct lam_tcp_address){.is_ipv6 = socket->ss_family == AF_INET6};
    if (address->is_ipv6) {
        address->port = six->sin6_port;
        memcpy(address->host, &six->sin6_addr, sizeof six->sin6_addr);
    } else {
        address->port = four->sin_port;
        memcpy(address->host, &four->sin_addr, sizeof four->sin_addr);
    }
    if (sodium_init() < 0)
        return lam_error_set(error, "libsodium could not start");
    randombytes_buf(address->secret, sizeof address->secret);
    return 0;
}

socklen_t lam_tcp_address_socket(const struct lam_tcp_address *address,
                                 struct sockaddr_storage *socket)
{
    if (address->is_ipv6) {
        struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = address->port};
        memcpy(&six.sin6_addr, address->host, sizeof six.sin6_addr);
        memcpy(socket, &six, sizeof six);
        return sizeof six;
    }
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = address->port};
    memcpy(&four.sin_addr, address->host, sizeof four.sin_addr);
    memcpy(socket, &four, sizeof four);
    return sizeof four;
}

void lam_tcp_address_print(const struct lam_tcp_address *address, char *text, size_t room)
{
    char host[INET6_ADDRSTRLEN];
    inet_ntop(address->is_ipv6 ? AF_INET6 : AF_INET, address->host, host, sizeof host);
    snprintf(text, room, address->is_ipv6 ? "[%s]:%u" : "%s:%u", host, ntohs(address->port));
}

struct lam_hello lam_hello_create(struct lam_name from, struct lam_name to, uint32_t stream,
                                  uint64_t nonce, const unsigned char *secret)
{
    struct lam_hello hello = {.version = VERSION,
                              .stream = stream,
                              .from_job = from.job,
                              .from_rank = from.rank,
                              .to_job = to.job,
                              .to_rank = to.rank,
                              .nonce = nonce};
    crypto_auth(hello.signature, (const unsigned char *)&hello,
                offsetof(struct lam_hello, signature), secret);
    return hello;
}

bool lam_hello_is_genuine(const struct lam_hello *hello, struct lam_name self,
                          const unsigned char *secret)
{
    return crypto_auth_verify(hello->signature, (const unsigned char *)hello,
                              offsetof(struct lam_hello, signature), secret) == 0 &&
           hello->version == VERSION && hello->to_job == self.job && hello->to_rank == self.rank;
}
