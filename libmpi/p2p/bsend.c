/* Buffered sends. The attached buffer only sets the limit: the copies come from the heap, so the
 * space never fragments, and a message needs no overhead. */
#include "api/p2p.h"
#include "libmpi/comm/session.h"
#include "libmpi/p2p/observed.h"

#include <assert.h>
#include <stdlib.h>

struct lam_bsend_pool {
    void *memory;
    int64_t bytes, used;
    struct lam_list entries; /* Oldest first. */
};

/* A message on its way, or a flush that waits for all the entries before it. */
struct bsend_entry {
    struct lam_list link;
    struct lam_bsend_pool *pool;
    struct lam_request *flush;
    struct lam_transfer send;
    int64_t bytes; /* That it takes of the pool. A send that is refused forgets its length. */
    char data[];
};

struct lam_bsend_pool *lam_bsend_process_pool;

int lam_bsend_attach(struct lam_bsend_pool **pool, void *memory, int64_t bytes)
{
    bool automatic = memory == MPI_BUFFER_AUTOMATIC;
    if (*pool)
        return lam_fail(MPI_ERR_BUFFER, "a buffer is attached already: detach it first");
    if (!automatic && bytes < 0)
        return lam_arg_natural(bytes, MPI_ERR_ARG, "size");
    if (!memory && bytes > 0)
        return lam_fail(MPI_ERR_BUFFER, "buffer is NULL, but size is %lld", (long long)bytes);
    *pool = lam_allocate(1, sizeof **pool);
    (*pool)->memory = memory;
    (*pool)->bytes = automatic ? 0 : bytes;
    lam_list_init(&(*pool)->entries);
    return MPI_SUCCESS;
}

static void finish_flushes(struct lam_bsend_pool *pool)
{
    LAM_LIST_EACH(entry, &pool->entries, struct bsend_entry, link) {
        if (!entry->flush)
            return;
        lam_request_finish(entry->flush);
        lam_list_remove(&entry->link);
        free(entry);
    }
}

static void sent(struct lam_transfer *send)
{
    struct bsend_entry *entry = LAM_CONTAINER(send, struct bsend_entry, send);
    struct lam_bsend_pool *pool = entry->pool;
    struct lam_engine *from = lam_library_enter();
    pool->used -= entry->bytes;
    lam_list_remove(&entry->link);
    free(entry);
    finish_flushes(pool);
    lam_library_return(from);
}

int lam_bsend_iflush(struct lam_bsend_pool *pool, struct lam_request **request)
{
    static const struct lam_request_ops ops = {.made_of_transfers = true};
    *request = lam_request_create(&ops, LAM_ABOUT_NOTHING, false);
    if (!pool) {
        lam_request_finish(*request);
        return MPI_SUCCESS;
    }
    struct bsend_entry *entry = lam_allocate(1, sizeof *entry);
    entry->flush = *request;
    lam_list_append(&pool->entries, &entry->link);
    finish_flushes(pool);
    return MPI_SUCCESS;
}

int lam_bsend_flush(struct lam_bsend_pool *pool)
{
    struct lam_request *request;
    lam_bsend_iflush(pool, &request);
    return lam_request_wait(request, NULL);
}

int lam_bsend_detach(struct lam_bsend_pool **pool, void **memory, int64_t *bytes)
{
    *memory = *pool ? (*pool)->memory : NULL;
    *bytes = *pool ? (*pool)->bytes : 0;
    lam_bsend_drop(pool);
    return MPI_SUCCESS;
}

void lam_bsend_drop(struct lam_bsend_pool **pool)
{
    struct lam_bsend_pool *dropped = *pool;
    if (!dropped)
        return;
    *pool = NULL;
    lam_bsend_flush(dropped);
    assert(lam_list_empty(&dropped->entries) && dropped->used == 0);
    free(dropped);
}

static struct lam_bsend_pool *pool_for(const struct lam_comm *comm)
{
    if (comm->bsend)
        return comm->bsend;
    const struct lam_session *session = comm->group->session;
    if (session && session->bsend)
        return session->bsend;
    return lam_bsend_process_pool;
}

static bool has_room(const struct lam_bsend_pool *pool, int64_t bytes)
{
    return pool->memory == MPI_BUFFER_AUTOMATIC || bytes <= pool->bytes - pool->used;
}

/* Another thread may have seen a send end, and still be waiting for the lock in sent(). Returns
 * whether that has made room. */
static bool take_back_room_of_sent(struct lam_bsend_pool *pool)
{
    int64_t before = pool->used;
    LAM_LIST_EACH(entry, &pool->entries, struct bsend_entry, link) {
        if (lam_transfer_done(&entry->send)) {
            pool->used -= entry->bytes;
            entry->bytes = 0;
        }
    }
    return pool->used < before;
}

/* Returns whether there may be more room now. A sweep of the siblings would not do, since it passes
 * over an engine that another thread holds or has polled. */
static bool try_to_make_room(const struct lam_comm *comm)
{
    bool moved = false;
    lam_sides_cover(&lam_engine);
    LAM_ENGINES_EACH(engine, &lam_engine)
        moved |= lam_rpi_progress(engine);
    moved = moved || !pool_for(comm) || take_back_room_of_sent(pool_for(comm));
    lam_sides_uncover(&lam_engine);
    return moved;
}

/* Takes room for a message from the communicator's pool, under the library's lock. */
static int reserve(const struct lam_comm *comm, int64_t bytes, struct bsend_entry **entry)
{
    struct lam_bsend_pool *pool;
    /* Progress may run a callback, during which another thread can detach the buffer. */
    for (;;) {
        pool = pool_for(comm);
        if (!pool)
            return lam_fail(MPI_ERR_BUFFER, "no buffer is attached: call MPI_Buffer_attach first");
        if (has_room(pool, bytes))
            break;
        int64_t room = pool->bytes, left = room - pool->used;
        if (!try_to_make_room(comm))
            return lam_fail(MPI_ERR_BUFFER,
                            "the message has %lld bytes, but only %lld of the attached buffer's "
                            "%lld are free",
                            (long long)bytes, (long long)left, (long long)room);
    }
    *entry = malloc(sizeof **entry + (size_t)bytes);
    if (!*entry)
        return lam_fail(MPI_ERR_NO_MEM, "no memory to copy %lld bytes", (long long)bytes);
    **entry = (struct bsend_entry){.pool = pool, .bytes = bytes};
    lam_list_append(&pool->entries, &(*entry)->link);
    pool->used += bytes;
    return MPI_SUCCESS;
}

int lam_bsend_start(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                    struct lam_transfer *receipt)
{
    *receipt = (struct lam_transfer){.outcome = LAM_SUCCEEDED};
    if (to.rank == MPI_PROC_NULL)
        return comm->health.revoked ? lam_fail_comm(comm) : MPI_SUCCESS;
    int64_t bytes = lam_buffer_bytes(data);
    struct bsend_entry *entry = NULL;
    lam_library_enter();
    int rc = reserve(comm, bytes, &entry);
    lam_engine_switch(comm->engine);
    if (!entry)
        return rc;
    struct lam_data source = lam_buffer_data(data);
    lam_data_read(&source, 0, entry->data, (size_t)bytes);

    /* The copy goes as the basic type, so that mpimsg describes it as the program would. */
    struct lam_type *basic = lam_type_of_basic(data.type->basic);
    struct lam_buffer copy = lam_buffer_of_bytes(entry->data, bytes);
    if (basic->dense && basic->size > 0 && bytes % basic->size == 0)
        copy = (struct lam_buffer){entry->data, bytes / basic->size, basic};
    if (LAM_UNLIKELY(lam_observed.messages))
        lam_observe_send(data, to, comm);
    lam_p2p_send(&entry->send, copy, to, comm, LAM_LANE_P2P, 0);
    /* The program's send is complete, even while the copy is still on its way. */
    *receipt = entry->send;
    if (!lam_transfer_done(receipt))
        receipt->outcome = LAM_SUCCEEDED;
    if (lam_transfer_done(&entry->send))
        sent(&entry->send);
    else
        entry->send.on_done = sent;
    return MPI_SUCCESS;
}

int lam_bsend(struct lam_buffer data, struct lam_route to, struct lam_comm *comm)
{
    struct lam_transfer receipt;
    int rc = lam_bsend_start(data, to, comm, &receipt);
    return rc != MPI_SUCCESS ? rc : lam_p2p_result(&receipt, NULL);
}
