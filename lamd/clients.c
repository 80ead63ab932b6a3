/* Admits clients, and hands each request to the part of the daemon that takes it. */
#include "lamd/clients.h"

#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include "lamd/leader/checkpoint.h"
#include "lamd/leader/input.h"
#include "lamd/leader/requests.h"
#include "lamd/net/link.h"
#include "lamd/node/control.h"
#include "lamd/node/descendants.h"
#include "lamd/node/inheritance.h"
#include "lamd/node/notice.h"
#include "lamd/node/requests.h"
#include "lamd/node/store.h"
#include "lamd/services/ask.h"
#include "lamd/services/client.h"
#include "lamd/services/descriptors.h"
#include "lamd/services/directory.h"
#include "lamd/services/staging.h"
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

static struct lam_list clients = {&clients, &clients};
static struct lam_client *owner; /* Whoever started the daemon, until it releases it. */
static bool released;

static void describe(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    struct lam_wire reply = {0};
    lam_universe_code(&reply, &lamd.universe);
    lam_link_send(client->link, LAM_REPLY, &reply);
}

static void get_boot_config(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    struct lam_boot_config config = lamd.config;
    config.universe = lamd.universe;
    config.logins = lam_allocate(config.universe.count, sizeof *config.logins);
    struct lam_wire reply = {0};
    lam_boot_config_code(&reply, &config);
    lam_link_send(client->link, LAM_REPLY, &reply);
    free(config.logins);
}

static void halt(struct lam_client *client, struct lam_wire *request)
{
    (void)client;
    if (lam_wire_get_number(request))
        lam_daemon_advance(LAM_DAEMON_ON_HALT_UNIVERSE, "the universe was halted");
    else
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, "this node was removed from the universe");
}

static void release(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    if (client == owner) {
        owner = NULL;
        released = true;
    }
    lam_link_send(client->link, LAM_REPLY, NULL);
}

/* What a client must be to make a request. A plain one has neither begun a run nor joined a job. */
enum role { ANYONE, PLAIN, MPIRUN, RANK };

static const struct {
    lam_request_handler *take;
    enum role role;
} requests[LAM_MESSAGES] = {
    [LAM_DESCRIBE] = {describe, ANYONE},
    [LAM_GET_BOOT_CONFIG] = {get_boot_config, ANYONE},
    [LAM_ASK] = {lam_asks_start, ANYONE},
    [LAM_HALT] = {halt, ANYONE},
    [LAM_RELEASE] = {release, ANYONE},
    [LAM_CLAIM_STAGING] = {lam_staging_claim, ANYONE},
    [LAM_TRY_ATTRIBUTES] = {lam_inheritance_try, PLAIN},
    [LAM_PASS_DESCRIPTOR] = {lam_descriptors_take, PLAIN},
    [LAM_RUN] = {lam_run_start, PLAIN},
    [LAM_INPUT] = {lam_leader_input_pass_on, MPIRUN},
    [LAM_SIGNAL] = {lam_run_take_signal, MPIRUN},
    [LAM_STOP] = {lam_run_take_stop, MPIRUN},
    [LAM_RECALL_VARIABLES] = {lam_descendants_recall_variables, PLAIN},
    [LAM_JOIN] = {lam_rank_join, PLAIN},
    [LAM_SHARE] = {lam_rank_share, RANK},
    [LAM_EXPECT_ALL] = {lam_rank_expect_all, RANK},
    [LAM_EXPECT] = {lam_rank_expect, RANK},
    [LAM_PUT] = {lam_store_put, RANK},
    [LAM_FENCE] = {lam_rank_fence, RANK},
    [LAM_NOTE] = {lam_rank_note, RANK},
    [LAM_NOTICE] = {lam_notice_forward, RANK},
    [LAM_CHECKPOINTED] = {lam_checkpoints_take_outcome, ANYONE},
    [LAM_ABORT] = {lam_node_jobs_take_abort, ANYONE},
};

static void on_message(void *context, uint32_t type, struct lam_wire *request)
{
    struct lam_client *client = context;
    if (type >= LAM_MESSAGES || !requests[type].take) {
        lam_link_refuse(client->link, "the daemon does not know this request");
        return;
    }
    enum role needed = requests[type].role;
    assert(!client->run || !client->rank);
    enum role role = client->run ? MPIRUN : client->rank ? RANK : PLAIN;
    if (needed == ANYONE || needed == role)
        requests[type].take(client, request);
    else if (needed != MPIRUN) /* What mpirun sends may cross the end of its run. */
        lam_link_refuse(client->link, "the job has ended");
}

static void on_drained(void *context)
{
    struct lam_client *client = context;
    if (client->run)
        lam_run_drained(client->run);
}

static void on_closed(void *context, const char *why)
{
    (void)why;
    struct lam_client *client = context;
    if (client->run)
        lam_run_lose_client(client->run);
    if (client->rank)
        lam_rank_lose_client(client->rank);
    lam_asks_lose_client(client);
    lam_staging_release(client->staging_id);
    lam_descriptors_clear(&client->descriptors);
    if (client == owner) {
        owner = NULL;
        lam_daemon_review();
    }
    lam_list_remove(&client->link_in_list);
    lam_link_destroy(client->link);
    free(client);
}

/* Other users are turned away, whichever socket they came by. */
static struct lam_client *admit(int socket, enum lam_link_kind kind)
{
    static const struct lam_link_events events = {
        .message = on_message, .drained = on_drained, .closed = on_closed};
    pid_t pid = lam_process_peer(socket);
    if (pid < 0) {
        close(socket);
        return NULL;
    }
    struct lam_client *client = lam_allocate(1, sizeof *client);
    client->pid = pid;
    client->link = lam_link_create(socket, kind, &events, client);
    lam_list_append(&clients, &client->link_in_list);
    return client;
}

static void on_accepted(int socket)
{
    admit(socket, LAM_LINK_CLIENT);
}

void lam_clients_start(int owner_socket)
{
    lam_descendants_show_session();
    lam_directory_serve(on_accepted);
    evutil_make_socket_nonblocking(owner_socket);
    owner = admit(owner_socket, LAM_LINK_PLAIN);
    if (!owner)
        lam_daemon_review();
}

bool lam_clients_is_wanted(void)
{
    return owner || released;
}

void lam_clients_tell_owner(const char *failure)
{
    if (owner && failure)
        lam_link_refuse(owner->link, failure);
    else if (owner)
        lam_link_send(owner->link, LAM_REPLY, NULL);
}

bool lam_clients_flush(void)
{
    bool flushed = true;
    LAM_LIST_EACH(client, &clients, struct lam_client, link_in_list)
        flushed &= lam_link_flush(client->link);
    return flushed;
}
