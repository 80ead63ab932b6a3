/* Compares, chooses and lists addresses, and opens listeners. */
#include "liblam/util/network.h"

#include "liblam/util/number.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <linux/tcp.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_v6(const union lam_address *address)
{
    return address->any.sa_family == AF_INET6;
}

static const unsigned char *host_bytes(const union lam_address *address)
{
    return is_v6(address) ? address->v6.sin6_addr.s6_addr
                          : (const unsigned char *)&address->v4.sin_addr;
}

static int host_bits(const union lam_address *address)
{
    return is_v6(address) ? 128 : 32;
}

static bool same_subnet(const union lam_address *a, const union lam_address *b, long bits)
{
    if (a->any.sa_family != b->any.sa_family)
        return false;
    const unsigned char *x = host_bytes(a), *y = host_bytes(b);
    return memcmp(x, y, bits / 8) == 0 &&
           (bits % 8 == 0 || (x[bits / 8] ^ y[bits / 8]) >> (8 - bits % 8) == 0);
}

bool lam_address_parse(const char *text, union lam_address *address)
{
    memset(address, 0, sizeof *address);
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        address->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        address->any.sa_family = AF_INET6;
    return address->any.sa_family != AF_UNSPEC;
}

struct lam_address_text lam_address_format(const union lam_address *address)
{
    struct lam_address_text result = {""};
    inet_ntop(address->any.sa_family, host_bytes(address), result.text, sizeof result.text);
    return result;
}

socklen_t lam_address_length(const union lam_address *address)
{
    return is_v6(address) ? sizeof address->v6 : sizeof address->v4;
}

/* Both families keep the port in the same place. */
int lam_address_port(const union lam_address *address)
{
    return ntohs(address->v4.sin_port);
}

void lam_address_set_port(union lam_address *address, int port)
{
    address->v4.sin_port = htons(port);
}

bool lam_address_is_loopback(const union lam_address *address)
{
    return is_v6(address) ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
                          : host_bytes(address)[0] == IN_LOOPBACKNET;
}

bool lam_address_same_host(const union lam_address *a, const union lam_address *b)
{
    return same_subnet(a, b, host_bits(a));
}

union lam_address lam_address_of(int socket)
{
    union lam_address address = {.v6 = {0}}, plain = {.v6 = {.sin6_family = AF_INET}};
    socklen_t length = sizeof address;
    getsockname(socket, &address.any, &length);
    if (!is_v6(&address) || !IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
        return address;
    plain.v4.sin_port = address.v6.sin6_port;
    plain.v4.sin_addr.s_addr = address.v6.sin6_addr.s6_addr32[3];
    return plain;
}

bool lam_network_was_barred(int socket)
{
    struct tcp_info info = {.tcpi_segs_in = 1}; /* For a kernel that does not count them. */
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_segs_in == 0;
}

bool lam_contact_has(const struct lam_contact *contact, const union lam_address *address)
{
    for (int i = 0; i < contact->count; i++)
        if (lam_address_same_host(&contact->addresses[i], address))
            return true;
    return false;
}

/* All zeros if there is no route. */
static union lam_address source_for(union lam_address target)
{
    union lam_address source = {.v6 = {0}};
    int probe = socket(target.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    lam_address_set_port(&target, 1);
    if (probe >= 0 && connect(probe, &target.any, lam_address_length(&target)) == 0)
        source = lam_address_of(probe);
    close(probe);
    lam_address_set_port(&source, 0);
    return source;
}

union lam_address lam_contact_choose(const struct lam_contact *ours,
                                     const struct lam_contact *theirs)
{
    for (int i = 0; i < theirs->count; i++) {
        if (lam_contact_has(ours, &theirs->addresses[i]))
            continue;
        union lam_address source = source_for(theirs->addresses[i]);
        if (lam_contact_has(ours, &source) && !lam_contact_has(theirs, &source))
            return source;
    }
    for (int i = 0; i < ours->count; i++)
        if (!lam_contact_has(theirs, &ours->addresses[i]))
            return ours->addresses[i];
    /* The other machine is this one. A third may not be. */
    for (int i = 0; i < ours->count; i++)
        if (!lam_address_is_loopback(&ours->addresses[i]))
            return ours->addresses[i];
    return ours->addresses[0];
}

int lam_ports_parse(const char *text, struct lam_ports *ports, struct lam_error *error)
{
    char *end;
    long first = strtol(text, &end, 10);
    long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
    if (*text && (*end || first < 1 || last < first || last > UINT16_MAX))
        return lam_error_set(error, "boot_ports is \"%s\", but must be a range such as 50000-50099",
                             text);
    *ports = (struct lam_ports){(int)first, (int)last};
    return 0;
}

/* Whether one word of the list takes in the address: 1 or 0, or -1 for a malformed subnet. */
static int takes_in(char *word, const char *name, const union lam_address *address,
                    struct lam_error *error)
{
    const char *host = strsep(&word, "/");
    union lam_address subnet;
    bool is_address = lam_address_parse(host, &subnet);
    long bits = host_bits(&subnet);
    if (word && (!is_address || lam_number_parse(word, 0, bits, &bits, error) < 0))
        return lam_error_set(
            error, "boot_interfaces has %s/%s, which is no subnet such as 10.1.0.0/16", host, word);
    return is_address ? same_subnet(&subnet, address, bits) : strcmp(host, name) == 0;
}

/* The same for the whole list. */
static int is_allowed(const char *interfaces, const char *name, const union lam_address *address,
                      struct lam_error *error)
{
    char *list = lam_text_copy(interfaces), *rest = list;
    int allowed = !*interfaces;
    for (char *word; allowed >= 0 && (word = strsep(&rest, ", "));) {
        int taken = takes_in(word, name, address, error);
        allowed = taken ? taken : allowed;
    }
    free(list);
    return allowed;
}

int lam_network_addresses(const char *interfaces, struct lam_contact *found,
                          struct lam_error *error)
{
    memset(found, 0, sizeof *found);
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return lam_error_errno(error, "cannot list the network interfaces");
    int allowed = 0;
    for (struct ifaddrs *one = all; one && allowed >= 0 && found->count < LAM_NETWORK_ADDRESSES;
         one = one->ifa_next) {
        int family = one->ifa_addr ? one->ifa_addr->sa_family : AF_UNSPEC;
        if ((family != AF_INET && family != AF_INET6) || !(one->ifa_flags & IFF_UP))
            continue;
        union lam_address address = {.v6 = {.sin6_family = family}};
        memcpy(&address, one->ifa_addr, lam_address_length(&address));
        /* A link-local address means nothing without the other host's own scope. */
        if (is_v6(&address) && IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr))
            continue;
        if ((allowed = is_allowed(interfaces, one->ifa_name, &address, error)) > 0)
            found->addresses[found->count++] = address;
    }
    freeifaddrs(all);
    if (allowed < 0)
        return -1;
    if (found->count == 0)
        return lam_error_set(error,
                             "%s has no interface that is up and matches boot_interfaces \"%s\". "
                             "`ip address` lists them",
                             lam_host_name(), interfaces);
    return 0;
}

static int listen_at(const union lam_address *address)
{
    int listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    /* A fixed port must be usable again while its old connections linger. */
    if (lam_address_port(address))
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (is_v6(address))
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, &address->any, lam_address_length(address)) == 0 &&
        listen(listener, INT_MAX) == 0)
        return listener;
    close(listener);
    return -1;
}

static int listen_in_range(union lam_address *address, struct lam_ports ports)
{
    /* Ranks start together, and would all fight over the first port. */
    int count = ports.last - ports.first + 1, start = (int)(lam_random() % count);
    for (int i = 0; i < count; i++) {
        lam_address_set_port(address, ports.first + (start + i) % count);
        int listener = listen_at(address);
        if (listener >= 0 || errno != EADDRINUSE)
            return listener;
    }
    return -1;
}

int lam_network_listen(union lam_address *address, struct lam_ports ports, struct lam_error *error)
{
    bool everywhere = address->any.sa_family == AF_UNSPEC;
    if (everywhere)
        address->any.sa_family = AF_INET6;
    int listener = listen_in_range(address, ports);
    if (listener < 0 && everywhere && errno == EAFNOSUPPORT) {
        address->any.sa_family = AF_INET;
        listener = listen_in_range(address, ports);
    }
    if (listener >= 0) {
        *address = lam_address_of(listener);
        return listener;
    }
    if (errno == EADDRINUSE && ports.first)
        return lam_error_set(error, "all %d ports of boot_ports %d-%d are taken on %s",
                             ports.last - ports.first + 1, ports.first, ports.last,
                             lam_host_name());
    return lam_error_errno(error, "cannot listen on %s", lam_address_format(address).text);
}
