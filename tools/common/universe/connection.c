/* Connects a command to a universe, and maps its nodes for location words. */
#include "tools/common/universe/connection.h"

#include "liblam/universe/session.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <assert.h>
#include <stdlib.h>

static int by_id(const void *a, const void *b)
{
    return ((const struct lam_location_node *)a)->id - ((const struct lam_location_node *)b)->id;
}

static void say(const char *text)
{
    lam_command_say("%s", text);
}

int lam_connection_refresh(struct lam_connection *connection, struct lam_error *error)
{
    connection->local.channel.delayed = say;
    struct lam_universe fresh;
    if (lam_universe_describe(&connection->local.channel, &fresh, error) < 0)
        return -1;
    free(connection->universe.nodes);
    free((void *)connection->map.nodes);
    connection->universe = fresh;
    const struct lam_universe *universe = &connection->universe;
    struct lam_location_node *nodes = lam_allocate(universe->count, sizeof *nodes);
    size_t count = 0;
    for (const struct lam_node *node = universe->nodes; node < universe->nodes + universe->count;
         node++)
        if (node->state == LAM_NODE_UP)
            nodes[count++] = (struct lam_location_node){node->id, node->cpus, node->schedule};
    qsort(nodes, count, sizeof *nodes, by_id);
    connection->map = (struct lam_location_map){nodes, count, universe->nodes[universe->self].id,
                                                universe->nodes[0].id};
    return 0;
}

int lam_connection_open_session(struct lam_connection *connection, const char *session,
                                struct lam_error *error)
{
    *connection = (struct lam_connection){0};
    int rc = lam_local_open(&connection->local, session, error);
    if (rc > 0 && lam_connection_refresh(connection, error) < 0) {
        rc = connection->local.channel.lost ? 0 : -1;
        lam_local_close(&connection->local);
    }
    return rc;
}

bool lam_connection_open(struct lam_connection *connection)
{
    lam_session_remove_all_dead();
    char *session = lam_session_path(0);
    struct lam_error error;
    int rc = lam_connection_open_session(connection, session, &error);
    free(session);
    if (rc < 0)
        lam_command_fail("%s", error.text);
    return rc > 0;
}

void lam_connection_each_stand_in(const struct lam_connection *connection,
                                  int (*act)(struct lam_connection *stand_in,
                                             struct lam_error *error))
{
    const char **sessions = lam_session_list();
    for (const char **session = sessions; *session; session++) {
        struct lam_connection other;
        struct lam_error error;
        if (lam_connection_open_session(&other, *session, &error) <= 0)
            continue;
        /* A stand-in may halt by itself at any moment. */
        if (other.universe.stands_in_for == connection->universe.id && act(&other, &error) < 0 &&
            !other.local.channel.lost)
            lam_command_fail("%s", error.text);
        lam_connection_close(&other);
    }
    lam_texts_destroy(sessions);
}

static _Noreturn void fail_absent(const char *what, const char *advice)
{
    const char *suffix = lam_session_suffix();
    lam_command_fail("no %s is running on %s%s%s. %s", what, lam_host_name(),
                     *suffix ? " under the session suffix " : "", suffix, advice);
}

_Noreturn void lam_connection_fail_without_job(void)
{
    fail_absent("job of yours",
                "Run this while a job runs, on one of its hosts, and with the same TMPDIR");
}

void lam_connection_require(struct lam_connection *connection)
{
    if (!lam_connection_open(connection))
        fail_absent("universe", "Start one with lamboot");
}

void lam_connection_close(struct lam_connection *connection)
{
    lam_local_close(&connection->local);
    free(connection->universe.nodes);
    free((void *)connection->map.nodes);
}

const struct lam_node *lam_connection_node(const struct lam_connection *connection, int id)
{
    int slot = lam_universe_find(&connection->universe, id);
    assert(slot >= 0);
    return &connection->universe.nodes[slot];
}

int lam_connection_locate(const struct lam_connection *connection, const char *const *words,
                          const char *otherwise, struct lam_location_list *list,
                          struct lam_error *error)
{
    if (!words || !*words)
        return lam_location_append(list, otherwise, &connection->map, error);
    for (; *words; words++)
        if (lam_location_append(list, *words, &connection->map, error) < 0)
            return -1;
    return 0;
}
