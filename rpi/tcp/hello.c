/* Addresses and hellos. */
#include "rpi/tcp/hello.h"

#include <sodium.h>
#include <stdio.h>

/* The letters LAM and a byte for the version. It reads differently in another byte order. */
enum { VERSION_BITS = 8, VERSION = 0x4c414d << VERSION_BITS | LAM_FRAMES_VERSION };

_Static_assert(sizeof(struct lam_tcp_address) <= sizeof((struct lam_rpi_address){0}.bytes),
               "the address fits");

int lam_tcp_address_create(struct lam_tcp_address *address, const struct sockaddr_storage *socket,
                           struct lam_error *error)
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)socket;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)socket;
    struct lam_tcp_listener *listener = &address->listener;
    *listener = (struct lam_tcp_listener){.is_ipv6 = socket->ss_family == AF_INET6};
    if (listener->is_ipv6) {
        listener->port = six->sin6_port;
        memcpy(listener->host, &six->sin6_addr, sizeof six->sin6_addr);
    } else {
        listener->port = four->sin_port;
        memcpy(listener->host, &four->sin_addr, sizeof four->sin_addr);
    }
    if (sodium_init() < 0)
        return lam_error_set(error, "libsodium could not start");
    randombytes_buf(address->secret, sizeof address->secret);
    return 0;
}

union lam_address lam_tcp_listener_address(const struct lam_tcp_listener *listener)
{
    union lam_address address;
    if (listener->is_ipv6) {
        address.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = listener->port};
        memcpy(&address.v6.sin6_addr, listener->host, sizeof address.v6.sin6_addr);
    } else {
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = listener->port};
        memcpy(&address.v4.sin_addr, listener->host, sizeof address.v4.sin_addr);
    }
    return address;
}

struct lam_tcp_listener_text lam_tcp_listener_format(const struct lam_tcp_listener *listener)
{
    union lam_address address = lam_tcp_listener_address(listener);
    struct lam_tcp_listener_text formatted;
    snprintf(formatted.text, sizeof formatted.text, listener->is_ipv6 ? "[%s]:%u" : "%s:%u",
             lam_address_format(&address).text, ntohs(listener->port));
    return formatted;
}

void lam_hello_sign(struct lam_hello *hello, struct lam_name from, struct lam_name to,
                    const unsigned char *secret)
{
    hello->version = VERSION;
    hello->from_job = from.job;
    hello->from_rank = from.rank;
    hello->to_job = to.job;
    hello->to_rank = to.rank;
    crypto_auth(hello->signature, (const unsigned char *)hello,
                offsetof(struct lam_hello, signature), secret);
}

bool lam_hello_has_other_version(const struct lam_hello *hello)
{
    return hello->version != VERSION && hello->version >> VERSION_BITS == VERSION >> VERSION_BITS;
}

struct iovec lam_hello_version(void)
{
    static const uint32_t version = VERSION;
    return (struct iovec){(void *)&version, sizeof version};
}

bool lam_hello_is_genuine(const struct lam_hello *hello, struct lam_name self,
                          const unsigned char *secret)
{
    return crypto_auth_verify(hello->signature, (const unsigned char *)hello,
                              offsetof(struct lam_hello, signature), secret) == 0 &&
           hello->version == VERSION && hello->to_job == self.job && hello->to_rank == self.rank;
}
