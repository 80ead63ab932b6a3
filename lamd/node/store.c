/* Keeps the values that ranks publish, and those who wait for one. */
#include "lamd/node/store.h"

#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/node/job.h"
#include <stdlib.h>
#include <string.h>

/* A value, or someone who waits for one. */
struct store_entry {
    struct lam_list link;
    char *key;
    struct lam_wire value;
    struct lam_asker asker;
};

static struct store_entry *add(struct lam_list *list, const char *key)
{
    struct store_entry *entry = lam_allocate(1, sizeof *entry);
    entry->key = lam_text_copy(key);
    lam_list_append(list, &entry->link);
    return entry;
}

static void destroy(struct store_entry *entry)
{
    lam_list_remove(&entry->link);
    lam_wire_destroy(&entry->value);
    free(entry->key);
    free(entry);
}

static struct store_entry *find(struct lam_rank *rank, const char *key)
{
    LAM_LIST_EACH(entry, &rank->values, struct store_entry, link)
        if (strcmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

void lam_store_put(struct lam_client *client, struct lam_wire *request)
{
    struct lam_rank *rank = client->rank;
    const char *key = lam_wire_get_text(request);
    struct store_entry *entry = find(rank, key);
    if (entry)
        destroy(entry);
    entry = add(&rank->values, key);
    entry->value = lam_wire_copy(request);
    LAM_LIST_EACH(waiter, &rank->waiters, struct store_entry, link)
        if (strcmp(waiter->key, key) == 0) {
            lam_answer(waiter->asker, LAM_WIRE(LAM_REST(&entry->value)));
            destroy(waiter);
        }
}

static bool has_ended(const struct lam_rank *rank)
{
    bool launched = rank - rank->node_job->ranks < rank->node_job->launched;
    return launched && !rank->client && (rank->joined || !rank->running);
}

void lam_store_serve_get(struct lam_asker asker, struct lam_wire *question)
{
    uint64_t job = lam_wire_get_number(question);
    int number = lam_wire_get_int(question);
    const char *key = lam_wire_get_text(question);
    int leader = lam_wire_get_int(question);
    bool waits = lam_wire_get_number(question);
    struct lam_rank *rank = lam_node_jobs_find_rank(job, number);
    /* The leader's word to launch the job, or to begin its round, may still be on its way. */
    int leader_slot =
        rank && job == lam_rank_job_id(rank) ? -1 : lam_universe_find(&lamd.universe, leader);
    if (leader_slot >= 0) {
        lam_ask_again_after(leader_slot, asker, LAM_SERVICE_GET,
                            LAM_WIRE(LAM_NUMBER(job), LAM_NUMBER(number), LAM_TEXT(key),
                                     LAM_NUMBER(-1), LAM_NUMBER(waits)));
        return;
    }
    const struct store_entry *entry = rank ? find(rank, key) : NULL;
    if (!rank) {
        lam_answer(asker, NULL);
    } else if (job != lam_rank_job_id(rank)) {
        lam_answer_error(asker, "the MPI program of rank %d has ended", rank->number);
    } else if (entry) {
        lam_answer(asker, LAM_WIRE(LAM_REST(&entry->value)));
    } else if (!waits && !has_ended(rank)) {
        lam_answer(asker, LAM_WIRE(LAM_BYTES("", 0)));
    } else {
        add(&rank->waiters, key)->asker = asker;
        if (has_ended(rank))
            lam_store_close(rank);
    }
}

void lam_store_close(struct lam_rank *rank)
{
    LAM_LIST_EACH(waiter, &rank->waiters, struct store_entry, link) {
        lam_answer_error(waiter->asker, "rank %d has ended", rank->number);
        destroy(waiter);
    }
}

void lam_store_clear(struct lam_rank *rank)
{
    lam_store_close(rank);
    LAM_LIST_EACH(entry, &rank->values, struct store_entry, link)
        destroy(entry);
}
