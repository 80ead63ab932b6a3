/* Opens ports, and connects and accepts through them, as port.h describes. */
#include "libmpi/dynamic/port.h"

#include "liblam/util/list.h"
#include "libmpi/constructors/create.h"
#include "libmpi/observer/observer.h"
#include "libmpi/p2p/wait.h"
#include "rpi/engine/connect.h"

#include <ctype.h>
#include <sodium.h>
#include <stdlib.h>

#define TEXT_OF(number) #number
#define PREFIX_OF(version) NAME_START TEXT_OF(version) ":"
#define NAME_START "lamina-"
#define NAME_PREFIX PREFIX_OF(LAM_FRAMES_VERSION)
#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define LISTEN_CONTEXT UINT64_C(0x6c616d696e612d31) /* Any number that all processes know. */

/* What a port's name encodes. */
struct port_address {
    struct lam_rpi_address owner;
    uint64_t port;
    uint64_t check; /* So that a damaged name leads nowhere. */
};

_Static_assert(sizeof NAME_PREFIX +
                       sodium_base64_ENCODED_LEN(sizeof(struct port_address), BASE64) <=
                   LAM_PORT_BYTES,
               "a port's name fits every ABI");

struct connect_request {
    struct lam_rpi_address client;
    uint64_t port, context;
};

struct port_client {
    struct lam_list link;
    struct connect_request request;
    struct lam_transfer refusal;
};

struct port {
    struct lam_list link, clients;
    uint64_t number;
};

static struct lam_list ports = {&ports, &ports};

/* From the first port on, this receive is always posted, so that even a request for a closed port
 * gets its answer. */
static struct lam_transfer listener;
static struct connect_request arriving;
static bool listening;

static uint64_t checksum(const struct port_address *address)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < offsetof(struct port_address, check); i++)
        sum = lam_context_mix(sum, ((const unsigned char *)address)[i]);
    return sum;
}

static int parse_name(const char *name, struct port_address *address)
{
    if (!name)
        return lam_fail(MPI_ERR_PORT, "port_name is NULL");
    size_t prefix = strlen(NAME_PREFIX), bytes = 0;
    /* A name that was read from a file may end with its line. */
    if (strncmp(name, NAME_PREFIX, prefix) == 0 &&
        sodium_base642bin((unsigned char *)address, sizeof *address, name + prefix,
                          strlen(name + prefix), " \r\n", &bytes, NULL, BASE64) == 0 &&
        bytes == sizeof *address && address->check == checksum(address))
        return MPI_SUCCESS;
    if (strncmp(name, NAME_START, strlen(NAME_START)) == 0 &&
        isdigit((unsigned char)name[strlen(NAME_START)]) &&
        strncmp(name, NAME_PREFIX, prefix) != 0) {
        lam_fail(MPI_ERR_PORT, "the port was opened under another release of Lamina, with which "
                               "this one cannot talk. Run both programs with the same");
        return MPI_ERR_PORT;
    }
    /* The rest of a nearly right name would give away the secret. */
    lam_fail(MPI_ERR_PORT, "the port name that starts \"%.24s\" is not from MPI_Open_port", name);
    return MPI_ERR_PORT;
}

static struct port *find_port(uint64_t number)
{
    LAM_LIST_EACH(port, &ports, struct port, link)
        if (port->number == number)
            return port;
    return NULL;
}

static int find_named_port(const char *name, struct port **port)
{
    struct port_address address;
    int rc = parse_name(name, &address);
    if (rc != MPI_SUCCESS)
        return rc;
    *port = find_port(address.port);
    if (*port)
        return MPI_SUCCESS;
    lam_fail(MPI_ERR_PORT, "the port is closed, or belongs to another process");
    return MPI_ERR_PORT;
}

/* Prepares a transfer with the envelope that a bridge with this id would give it. */
static struct lam_transfer *addressed(struct lam_transfer *transfer, uint64_t context, void *data,
                                      size_t bytes)
{
    transfer->data = (struct lam_data){.base = data, .bytes = bytes};
    transfer->envelope = (struct lam_envelope){.context = context, .lane = LAM_LANE_CREATION};
    return transfer;
}

static void forget_client(struct lam_transfer *refusal)
{
    free(LAM_CONTAINER(refusal, struct port_client, refusal));
}

/* Tells a client that its port is closed. It must not wait, since it runs within the engine. */
static void refuse(struct port_client *client)
{
    static bool admitted = false;
    lam_rpi_send(&lam_engine,
                 addressed(&client->refusal, client->request.context, &admitted, sizeof admitted),
                 lam_process_add(&lam_engine, &client->request.client));
    if (lam_transfer_done(&client->refusal))
        free(client);
    else
        client->refusal.on_done = forget_client;
}

static void take_request(void)
{
    struct port_client *client = lam_allocate(1, sizeof *client);
    client->request = arriving;
    struct port *port = find_port(arriving.port);
    if (port)
        lam_list_append(&port->clients, &client->link);
    else
        refuse(client);
}

/* Takes the request that has arrived, if any, and posts the receive again. */
static void keep_listening(struct lam_transfer *transfer)
{
    do {
        if (transfer->outcome == LAM_SUCCEEDED && transfer->envelope.length == sizeof arriving)
            take_request();
        lam_rpi_receive(&lam_engine,
                        addressed(transfer, LISTEN_CONTEXT, &arriving, sizeof arriving), LAM_ANY);
    } while (lam_transfer_done(transfer));
    transfer->on_done = keep_listening;
}

int lam_port_own_address(struct lam_rpi_address *contact)
{
    struct lam_error error;
    int rc = lam_arg_started();
    if (rc == MPI_SUCCESS &&
        (lam_runtime_attach(&error) < 0 || lam_rpi_own_address(&lam_engine, contact, &error) < 0))
        return lam_fail(MPI_ERR_PORT, "%s", error.text);
    return rc;
}

int lam_port_open(char *name)
{
    struct port_address address = {.port = lam_context_fresh()};
    int rc = lam_port_own_address(&address.owner);
    if (rc != MPI_SUCCESS)
        return rc;
    address.check = checksum(&address);
    size_t prefix = strlen(NAME_PREFIX);
    memcpy(name, NAME_PREFIX, sizeof NAME_PREFIX);
    sodium_bin2base64(name + prefix, LAM_PORT_BYTES - prefix, (const unsigned char *)&address,
                      sizeof address, BASE64);

    struct port *port = lam_allocate(1, sizeof *port);
    port->number = address.port;
    lam_list_init(&port->clients);
    lam_list_append(&ports, &port->link);
    if (!listening)
        keep_listening(&listener);
    listening = true;
    LAM_OBSERVE(resource_given, LAM_RESOURCE_PORT, port->number);
    return MPI_SUCCESS;
}

int lam_port_close(const char *name)
{
    struct port *port;
    int rc = find_named_port(name, &port);
    if (rc != MPI_SUCCESS)
        return rc;
    LAM_LIST_EACH(client, &port->clients, struct port_client, link)
        refuse(client);
    LAM_OBSERVE(resource_freed, LAM_RESOURCE_PORT, port->number);
    lam_list_remove(&port->link);
    free(port);
    return MPI_SUCCESS;
}

/* A wait for a client at a port, or for a transfer. A sleeping rank looks at the clock a few times
 * a second. */
struct timed_wait {
    int64_t deadline_us;
    uint64_t port;
    int client; /* The process that is expected, or LAM_ANY. */
    struct lam_transfer *transfer;
    const struct lam_comm *comm; /* Of the collective call. May be NULL. */
};

static int64_t deadline_after(long seconds)
{
    return seconds > 0 ? lam_clock_us() + (int64_t)seconds * 1000000 : INT64_MAX;
}

static const char *failure_of_client(const struct timed_wait *wait)
{
    return wait->client == LAM_ANY ? NULL : lam_process_failure(&lam_engine, wait->client);
}

static bool is_broken(const struct lam_comm *comm)
{
    return comm && lam_lane_is_closed(&comm->health, LAM_LANE_COLLECTIVE);
}

static bool is_over(void *subject)
{
    const struct timed_wait *wait = subject;
    if (lam_clock_us() >= wait->deadline_us || is_broken(wait->comm))
        return true;
    if (wait->transfer)
        return lam_transfer_done(wait->transfer);
    const struct port *port = find_port(wait->port);
    return !port || !lam_list_empty(&port->clients) || failure_of_client(wait);
}

/* Returns whether the client is still there. If so, the bridge is made. */
static bool admit(struct port_client *client, struct lam_bridge *result)
{
    struct lam_bridge bridge = lam_bridge_to(lam_process_add(&lam_engine, &client->request.client),
                                             client->request.context);
    free(client);
    bool admitted = true, stays = false;
    lam_creation_swap(&admitted, sizeof admitted, &stays, sizeof stays, bridge.peer, bridge.comm);
    if (stays)
        *result = bridge;
    else
        lam_comm_release(bridge.comm);
    return stays;
}

int lam_port_accept(const char *name, long seconds, int expected, const struct lam_comm *comm,
                    struct lam_bridge *bridge)
{
    struct port *port;
    int rc = find_named_port(name, &port);
    if (rc != MPI_SUCCESS)
        return rc;
    struct timed_wait wait = {.deadline_us = deadline_after(seconds),
                              .port = port->number,
                              .client = expected,
                              .comm = comm};
    for (;;) {
        lam_wait_until(is_over, &wait, NULL);
        port = find_port(wait.port);
        if (!port)
            return lam_fail(MPI_ERR_PORT, "another thread has closed the port");
        if (is_broken(comm))
            return lam_fail_comm(comm);
        if (failure_of_client(&wait))
            return lam_fail_peer(failure_of_client(&wait));
        if (lam_list_empty(&port->clients))
            return lam_fail(MPI_ERR_PORT, "no client connected within %ld s", seconds);
        struct port_client *client = LAM_CONTAINER(port->clients.next, struct port_client, link);
        lam_list_remove(&client->link);
        if (admit(client, bridge))
            return MPI_SUCCESS;
    }
}

static int await_admission(int server, uint64_t context, long seconds, const struct lam_comm *comm)
{
    bool admitted = false;
    struct lam_transfer answer;
    lam_rpi_receive(&lam_engine, addressed(&answer, context, &admitted, sizeof admitted), server);
    lam_wait_until(is_over,
                   &(struct timed_wait){
                       .deadline_us = deadline_after(seconds), .transfer = &answer, .comm = comm},
                   NULL);
    lam_rpi_cancel(&lam_engine, &answer);
    lam_wait_for(&answer, NULL);
    if (answer.outcome == LAM_PEER_FAILED)
        return lam_fail(MPI_ERR_PORT, "the port's owner does not answer: %s",
                        lam_process_failure(&lam_engine, server));
    if (answer.outcome == LAM_SUCCEEDED && !admitted)
        return lam_fail(MPI_ERR_PORT, "the port is closed");

    struct lam_transfer reply;
    lam_rpi_send(&lam_engine, addressed(&reply, context, &admitted, sizeof admitted), server);
    lam_wait_for(&reply, NULL);
    if (admitted)
        return MPI_SUCCESS;
    if (is_broken(comm))
        return lam_fail_comm(comm);
    return lam_fail(MPI_ERR_PORT,
                    "the port's owner did not accept within %ld s; the info key \"timeout\" or "
                    "-ssi rpi_connect_timeout gives it longer",
                    seconds);
}

int lam_port_connect(const char *name, long seconds, const struct lam_comm *comm,
                     struct lam_bridge *bridge)
{
    struct port_address address;
    struct connect_request request = {.context = lam_context_fresh()};
    int rc = parse_name(name, &address);
    if (rc == MPI_SUCCESS)
        rc = lam_port_own_address(&request.client);
    if (rc != MPI_SUCCESS)
        return rc;
    request.port = address.port;
    int server = lam_process_add(&lam_engine, &address.owner);
    struct lam_transfer transfer;
    lam_rpi_send(&lam_engine, addressed(&transfer, LISTEN_CONTEXT, &request, sizeof request),
                 server);
    lam_wait_for(&transfer, NULL);
    rc = await_admission(server, request.context, seconds, comm);
    if (rc == MPI_SUCCESS)
        *bridge = lam_bridge_to(server, request.context);
    return rc;
}
