/* Addresses and listeners within the user's interface and port settings. Nothing here asks DNS. */
#pragma once

#include "liblam/util/error.h"

#include <netinet/in.h>
#include <stdbool.h>

/* An IPv4 or IPv6 address with a port. All zeros is no address. */
union lam_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct lam_address_text {
    char text[INET6_ADDRSTRLEN];
};

/* Zeros mean any port. */
struct lam_ports {
    int first, last;
};

enum { LAM_NETWORK_ADDRESSES = 32 };

/* Where a daemon listens. */
struct lam_contact {
    int count;
    union lam_address addresses[LAM_NETWORK_ADDRESSES];
};

/* Reads a numeric address. */
bool lam_address_parse(const char *text, union lam_address *address);
struct lam_address_text lam_address_format(const union lam_address *address);
socklen_t lam_address_length(const union lam_address *address);
int lam_address_port(const union lam_address *address);
void lam_address_set_port(union lam_address *address, int port);
bool lam_address_is_loopback(const union lam_address *address);
bool lam_address_same_host(const union lam_address *a, const union lam_address *b);

/* The address of our end of a socket. */
union lam_address lam_address_of(int socket);

/* For a call that has failed with ECONNREFUSED: whether that came by ICMP, as from a firewall. A
 * host whose port is closed answers in TCP. */
bool lam_network_was_barred(int socket);

/* Whether the contact lists the address, at any port. */
bool lam_contact_has(const struct lam_contact *contact, const union lam_address *address);

/* The address of ours that another machine is likeliest to reach: the one that the kernel would
 * send from to one of `theirs`. Those that both have, such as a container bridge's, do not count.
 * Nothing is sent. */
union lam_address lam_contact_choose(const struct lam_contact *ours,
                                     const struct lam_contact *theirs);

/* Reads "FIRST-LAST", one port, or "" for any. */
int lam_ports_parse(const char *text, struct lam_ports *ports, struct lam_error *error);

/* Lists this machine's addresses that `interfaces` allows: a list of interface names, addresses and
 * subnets such as "eth0,10.1.0.0/16", or "" for all. Fails if none is left. */
int lam_network_addresses(const char *interfaces, struct lam_contact *found,
                          struct lam_error *error);

/* Returns a nonblocking listener on `address`, and stores its port there. With no address it
 * listens on all, of both families. Fails with errno EADDRINUSE if every port is taken. */
int lam_network_listen(union lam_address *address, struct lam_ports ports, struct lam_error *error);
