/* Sends a client's question to its nodes, and passes each answer back. */
#include "lamd/services/ask.h"

#include "lamd/core/daemon.h"
#include "lamd/net/link.h"
#include "lamd/net/silence.h"
#include "lamd/services/client.h"
#include <stdarg.h>
#include <stdlib.h>

struct ask {
    struct lam_list link;
    int64_t serial;
    struct lam_client *client;
    struct event *deadline;
    bool patient; /* It has no deadline, and waits for silent nodes. */
    int count;
    int slots[]; /* Those that have yet to answer. */
};

static struct lam_list asks = {&asks, &asks};

static void send_answer(struct lam_asker asker, bool success, struct lam_wire *answer)
{
    lam_route_send(asker.slot, LAM_ROUTE_ANSWER,
                   LAM_WIRE(LAM_NUMBER(asker.serial), LAM_NUMBER(success), LAM_REST(answer)));
    lam_wire_destroy(answer);
}

void lam_answer(struct lam_asker asker, struct lam_wire *answer)
{
    /* Room is left for the numbers that go in front. */
    if (!answer || answer->length <= LAM_WIRE_MAX - 64) {
        send_answer(asker, true, answer);
        return;
    }
    lam_answer_error(asker, "the answer of %s has %zu bytes, past the limit of %d. Ask for less",
                     lam_node_label(lamd.universe.self).text, answer->length, LAM_WIRE_MAX);
    lam_wire_destroy(answer);
}

void lam_answer_error(struct lam_asker asker, const char *format, ...)
{
    struct lam_error error;
    va_list arguments;
    va_start(arguments, format);
    lam_error_vset(&error, format, arguments);
    va_end(arguments);
    send_answer(asker, false, LAM_WIRE(LAM_TEXT(error.text)));
}

void lam_ask_again_after(int slot, struct lam_asker asker, enum lam_service service,
                         struct lam_wire *question)
{
    lam_route_send(slot, LAM_ROUTE_DETOUR,
                   LAM_WIRE(LAM_NUMBER(false), LAM_NUMBER(asker.slot), LAM_NUMBER(asker.serial),
                            LAM_NUMBER(service), LAM_REST(question)));
    lam_wire_destroy(question);
}

static void destroy(struct ask *ask)
{
    lam_list_remove(&ask->link);
    event_free(ask->deadline);
    free(ask);
}

/* Passes on a node's answer if it is awaited. Returns true if it was, and more answers are. */
static bool pass_on(struct ask *ask, int slot, const struct lam_wire *answer)
{
    int index = 0;
    while (index < ask->count && ask->slots[index] != slot)
        index++;
    if (index == ask->count)
        return false;
    int node = lamd.universe.nodes[slot].id;
    lam_link_send(ask->client->link, LAM_ANSWER, LAM_WIRE(LAM_NUMBER(node), LAM_REST(answer)));
    ask->slots[index] = ask->slots[--ask->count];
    if (ask->count > 0)
        return true;
    lam_link_send(ask->client->link, LAM_REPLY, NULL);
    destroy(ask);
    return false;
}

/* Gives an error in place of a node's answer. Returns as pass_on() does. */
static bool answer_for(struct ask *ask, int slot, const char *what_happened)
{
    struct lam_error error;
    lam_error_set(&error, "node %s %s", lam_node_label(slot).text, what_happened);
    struct lam_wire answer = *LAM_WIRE(LAM_NUMBER(false), LAM_TEXT(error.text));
    bool more = pass_on(ask, slot, &answer);
    lam_wire_destroy(&answer);
    return more;
}

/* Answers for all that are late. Clients show only the first error, which should name the node at
 * fault. So those nearest the root go first, since a stopped daemon holds up the nodes below it,
 * and this node goes last, since it can only be waiting for another. */
static void on_deadline(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct ask *ask = context;
    int lowest;
    do {
        lowest = ask->slots[0];
        for (int i = 1; i < ask->count; i++)
            if (lowest == lamd.universe.self ||
                (ask->slots[i] < lowest && ask->slots[i] != lamd.universe.self))
                lowest = ask->slots[i];
    } while (answer_for(ask, lowest, "does not answer, so its daemon may be stopped or stuck"));
}

static bool needs_no_waiting(int service)
{
    return service == LAM_SERVICE_PING || service == LAM_SERVICE_JOBS ||
           service == LAM_SERVICE_CLEAN || service == LAM_SERVICE_TASKS ||
           service == LAM_SERVICE_LOG || service == LAM_SERVICE_COUNT_OBJECTS;
}

static void tell_client(const struct ask *ask, int slot, bool silent)
{
    struct lam_error news = lam_silence_describe(slot, silent);
    if (!ask->client->rank)
        lam_link_send(ask->client->link, LAM_DELAYED, LAM_WIRE(LAM_TEXT(news.text)));
}

/* Answers for the nodes that a silence keeps us from. Returns whether any are still awaited. */
static bool pass_over_silences(struct ask *ask)
{
    for (int i = 0; i < ask->count;) {
        int slot = ask->slots[i], silent = lam_silence_on_way_to(slot);
        struct lam_error fate = {"does not answer: its host or the network is down"};
        if (silent >= 0 && silent != slot)
            lam_error_set(&fate, "cannot be reached, since %s does not answer",
                          lam_node_label(silent).text);
        if (silent < 0)
            i++;
        else if (!answer_for(ask, slot, fate.text))
            return false;
    }
    return true;
}

static void explain_wait(const struct ask *ask)
{
    int silent = -1;
    for (int i = 0; i < ask->count && silent < 0; i++)
        silent = lam_silence_on_way_to(ask->slots[i]);
    if (silent >= 0)
        tell_client(ask, silent, true);
}

static int find_slots(struct ask *ask, int wanted, struct lam_wire *ids, struct lam_error *error)
{
    const struct lam_universe *universe = &lamd.universe;
    for (int slot = 0; wanted == 0 && slot < universe->count; slot++)
        if (universe->nodes[slot].state == LAM_NODE_UP)
            ask->slots[ask->count++] = slot;
    while (ask->count < wanted) {
        int id = lam_wire_get_int(ids), slot = lam_universe_find(universe, id);
        /* The boot asks nodes whose arrival we may not have heard of yet. */
        for (int other = 0; slot < 0 && other < universe->count; other++)
            if (universe->nodes[other].id == id &&
                universe->nodes[other].state == LAM_NODE_EXPECTED)
                slot = other;
        if (slot < 0)
            return lam_error_set(error, "node n%d is not in the universe, or has been lost", id);
        ask->slots[ask->count++] = slot;
    }
    return ask->count > 0 ? 0 : lam_error_set(error, "the universe is still booting");
}

void lam_asks_start(struct lam_client *client, struct lam_wire *message)
{
    static int64_t last_serial;
    int service = lam_wire_get_int(message), wanted = lam_wire_get_int(message);
    if (message->failed || wanted < 0 || wanted > LAM_UNIVERSE_NODES) {
        lam_link_refuse(client->link, "the question is malformed");
        return;
    }
    int room = wanted ? wanted : lamd.universe.count;
    struct ask *ask = lam_allocate(1, sizeof *ask + room * sizeof *ask->slots);
    ask->serial = ++last_serial;
    ask->client = client;
    ask->deadline = evtimer_new(lamd.base, on_deadline, ask);
    lam_list_append(&asks, &ask->link);
    struct lam_error error;
    if (find_slots(ask, wanted, message, &error) < 0) {
        lam_link_refuse(client->link, error.text);
        destroy(ask);
        return;
    }
    ask->patient = !needs_no_waiting(service);
    if (ask->patient)
        explain_wait(ask);
    else if (pass_over_silences(ask))
        lam_timer_start(ask->deadline, LAM_ASK_PATIENCE_MS);
    else
        return;
    lam_route_multicast(ask->slots, ask->count, LAM_ROUTE_QUESTION,
                        LAM_WIRE(LAM_NUMBER(ask->serial), LAM_NUMBER(service), LAM_REST(message)));
}

void lam_asks_on_answer(int source, struct lam_wire *message)
{
    int64_t serial = lam_wire_get_number(message);
    LAM_LIST_EACH(ask, &asks, struct ask, link)
        if (ask->serial == serial) {
            pass_on(ask, source, message);
            return;
        }
}

void lam_asks_lose_node(int slot)
{
    LAM_LIST_EACH(ask, &asks, struct ask, link)
        while (answer_for(ask, slot, "was lost"))
            continue;
}

static bool waits_by_way_of(const struct ask *ask, int slot)
{
    for (int i = 0; i < ask->count; i++)
        if (lam_universe_is_on_way(&lamd.universe, slot, ask->slots[i]))
            return true;
    return false;
}

void lam_asks_take_silence(int slot, bool silent)
{
    LAM_LIST_EACH(ask, &asks, struct ask, link)
        if (!ask->patient)
            pass_over_silences(ask);
        else if (waits_by_way_of(ask, slot))
            tell_client(ask, slot, silent);
}

void lam_asks_lose_client(struct lam_client *client)
{
    LAM_LIST_EACH(ask, &asks, struct ask, link)
        if (ask->client == client)
            destroy(ask);
}
