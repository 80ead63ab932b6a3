/* Point-to-point steps: every mode, with wildcards, probes and cancels. */
#include "tests/random/data.h"

struct message {
    int from, to, tag, length;
    bool is_received;
};

struct receive {
    int source, tag; /* Either may be a wildcard. */
    struct buffer *buffer;
    int slot; /* Its request's place in the step. */
};

struct traffic {
    MPI_Comm comm;
    const struct base *base;
    bool any_source, any_tag;
    int count, receive_count, posted;
    struct message *messages;
    struct receive *receives;
};

static int pick_peer(struct step *s, int member)
{
    return first_peer(s, member) + below(&s->all, peer_count(s, member));
}

/* A flood is many short messages to one member, which fill rings and queues. */
static void plan_messages(struct step *s, struct traffic *t, bool is_flood)
{
    t->count = 1 + below(&s->all, is_flood ? MAX_REQUESTS / 2 - 1 : 2 * s->members + 2);
    t->messages = scratch(s, t->count, sizeof *t->messages);
    int victim = below(&s->all, s->members), longest = 1 << below(&s->all, 11);
    for (struct message *m = t->messages; m < t->messages + t->count; m++) {
        m->to = is_flood ? victim : below(&s->all, s->members);
        m->from = pick_peer(s, m->to);
        m->tag = s->tag + below(&s->all, TAGS_PER_STEP);
        m->length = is_flood ? below(&s->all, longest) : pick_length(s, t->base->size, 1);
    }
}

/* Receives with no wildcard come first, so that none finds its message taken. */
static void plan_receives(struct step *s, struct traffic *t)
{
    int *order = scratch(s, t->count, sizeof *order), exact = below(&s->own, t->count + 1);
    t->receives = scratch(s, t->count, sizeof *t->receives);
    shuffle(&s->own, order, t->count);
    bool in_order = one_in(&s->own, 3);
    for (int i = 0; i < t->count; i++) {
        const struct message *m = &t->messages[in_order ? i : order[i]];
        if (m->to == s->me)
            t->receives[t->receive_count++] = (struct receive){
                .source = t->any_source && i >= exact ? MPI_ANY_SOURCE : rank_of(s, m->from),
                .tag = t->any_tag && i >= exact ? MPI_ANY_TAG : m->tag};
    }
}

static bool matches(const struct step *s, const struct message *m, int source, int tag)
{
    return m->to == s->me && (source == MPI_ANY_SOURCE || source == rank_of(s, m->from)) &&
           (tag == MPI_ANY_TAG || tag == m->tag);
}

static void probe(struct step *s, const struct traffic *t, const struct receive *r,
                  MPI_Message *message, MPI_Status *status)
{
    int flag = 0;
    if (one_in(&s->own, 2))
        message ? MPI_Mprobe(r->source, r->tag, t->comm, message, status)
                : MPI_Probe(r->source, r->tag, t->comm, status);
    else
        while (polls_on(flag))
            message ? MPI_Improbe(r->source, r->tag, t->comm, &flag, message, status)
                    : MPI_Iprobe(r->source, r->tag, t->comm, &flag, status);
}

static void post_receive(struct step *s, struct traffic *t, bool may_block)
{
    struct receive *r = &t->receives[t->posted++];
    MPI_Request *request = new_request(s);
    r->slot = s->request_count - 1;
    MPI_Status *status = &s->statuses[r->slot];
    MPI_Message message;
    int way = below(&s->own, may_block ? 7 : 3), length = 0;
    if (way >= 4) {
        probe(s, t, r, way == 4 ? NULL : &message, status);
        MPI_Get_count(status, t->base->type, &length);
    } else {
        for (const struct message *m = t->messages; m < t->messages + t->count; m++)
            if (matches(s, m, r->source, r->tag) && m->length > length)
                length = m->length;
    }
    struct buffer *room = r->buffer = pick_buffer(s, t->base, length);
    if (way < 2) {
        EITHER(s, MPI_Irecv, ARGUMENTS(room), r->source, r->tag, t->comm, request);
    } else if (way == 2) {
        EITHER(s, MPI_Recv_init, ARGUMENTS(room), r->source, r->tag, t->comm, request);
        MPI_Start(request);
    } else if (way == 3) {
        EITHER(s, MPI_Recv, ARGUMENTS(room), r->source, r->tag, t->comm, status);
    } else if (way == 4) {
        MPI_Recv(ARGUMENTS(room), status->MPI_SOURCE, status->MPI_TAG, t->comm, status);
    } else if (way == 5) {
        EITHER(s, MPI_Mrecv, ARGUMENTS(room), &message, status);
    } else {
        EITHER(s, MPI_Imrecv, ARGUMENTS(room), &message, request);
    }
}

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int starting_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
static const struct {
    blocking_send *blocking;
    starting_send *nonblocking, *persistent;
} modes[] = {{MPI_Send, MPI_Isend, MPI_Send_init},
             {MPI_Send, MPI_Isend, MPI_Send_init},
             {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
             {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
             {MPI_Rsend, MPI_Irsend, MPI_Rsend_init}};

static void send_messages(struct step *s, const struct traffic *t, bool may_block, bool are_ready)
{
    /* The buffers are made first, so that the sends follow each other closely. */
    struct buffer **data = scratch(s, t->count, sizeof *data);
    for (int i = 0; i < t->count; i++)
        if (t->messages[i].from == s->me)
            data[i] = buffer_holding(s, t->base, t->messages[i].length, (struct data){.key = i});
    for (int i = 0; i < t->count; i++) {
        if (!data[i])
            continue;
        int mode = below(&s->own, LENGTH(modes) - !are_ready);
        int form = below(&s->own, may_block ? 6 : 3);
        int to = rank_of(s, t->messages[i].to), tag = t->messages[i].tag;
        MPI_Request *request = new_request(s);
        if (form >= 3)
            modes[mode].blocking(ARGUMENTS(data[i]), to, tag, t->comm);
        else
            (form ? modes[mode].nonblocking : modes[mode].persistent)(ARGUMENTS(data[i]), to, tag,
                                                                      t->comm, request);
        if (form == 0)
            MPI_Start(request);
    }
}

/* Messages do not overtake. So each receive, in the order of posting, has got the first message
 * that was left of those that it matches from its sender. */
static void check_receive(struct step *s, struct traffic *t, const struct receive *r)
{
    const MPI_Status *status = &s->statuses[r->slot];
    CHECK(s, r->source == MPI_ANY_SOURCE || r->source == status->MPI_SOURCE);
    int i = 0, length;
    while (i < t->count &&
           (t->messages[i].is_received || !matches(s, &t->messages[i], status->MPI_SOURCE, r->tag)))
        i++;
    CHECK(s, i < t->count);
    t->messages[i].is_received = true;
    MPI_Get_count(status, t->base->type, &length);
    CHECK_EQ(s, status->MPI_TAG, t->messages[i].tag);
    CHECK_EQ(s, length, t->messages[i].length);
    receives(s, r->buffer, 0, length, (struct data){.key = i});
}

/* Either all receives are posted first, and then sends may block, or the other way round. */
void step_messages(struct step *s)
{
    struct traffic t = {.comm = s->comm, .base = pick_base(&s->all, PAIR)};
    t.any_source = one_in(&s->all, 2);
    t.any_tag = one_in(&s->all, 3) && !s->scope->is_shared;
    bool receives_first = one_in(&s->all, 2);
    bool are_ready = one_in(&s->all, 3) && receives_first && !s->scope->is_shared;
    plan_messages(s, &t, one_in(&s->all, 8));
    describe(s, "%d of %s, the first of %d, %s first%s%s", t.count, t.base->name,
             t.messages[0].length, receives_first ? "receives" : "sends",
             t.any_source ? ", any source" : "", t.any_tag ? ", any tag" : "");
    plan_receives(s, &t);
    if (t.any_tag) /* Other steps' messages must not match. */
        MPI_Comm_dup(s->comm, &t.comm);

    int early = receives_first ? t.receive_count : below(&s->own, t.receive_count + 1);
    while (t.posted < early)
        post_receive(s, &t, false);
    if (receives_first)
        meanwhile(s);
    if (are_ready)
        MPI_Barrier(t.comm);
    send_messages(s, &t, receives_first, are_ready);
    if (one_in(&s->own, 2))
        free_types(s);
    meanwhile(s);
    while (t.posted < t.receive_count)
        post_receive(s, &t, true);
    if (t.any_tag && one_in(&s->all, 2))
        MPI_Comm_free(&t.comm);
    complete(s);

    for (int i = 0; i < t.receive_count; i++)
        check_receive(s, &t, &t.receives[i]);
    if (t.any_tag && t.comm != MPI_COMM_NULL)
        MPI_Comm_free(&t.comm);
}

/* Many rounds of one exchange, as the library's timing of its ways needs. */
void step_exchange(struct step *s)
{
    const struct base *base = pick_base(&s->all, PAIR);
    int length = pick_length(s, base->size, 1), way = below(&s->all, 5), to, from;
    int rounds = 1 + below(&s->all, length < 3000 ? 60 : 6);
    bool replaces = way == 1 || way == 3;
    pick_partners(s, &to, &from);
    describe(s, "%d rounds of %d %s, by %s", rounds, length, base->name,
             (const char *[]){"Sendrecv", "Sendrecv_replace", "Isendrecv", "Isendrecv_replace",
                              "Start"}[way]);
    struct buffer *data = buffer_holding(s, base, length, (struct data){.from = s->me});
    struct buffer *room = replaces ? data : pick_buffer(s, base, length);
    if (from != MPI_PROC_NULL)
        receives(s, room, 0, length, (struct data){.from = first_peer(s, s->me) + from});
    if (way == 4) {
        MPI_Recv_init(ARGUMENTS(room), from, s->tag, s->comm, new_request(s));
        MPI_Send_init(ARGUMENTS(data), to, s->tag, s->comm, new_request(s));
    }
    for (int round = 0; round < rounds; round++) {
        if (round)
            next_round(s);
        if (way != 4)
            forget_requests(s);
        if (way == 0)
            EITHER(s, MPI_Sendrecv, ARGUMENTS(data), to, s->tag, ARGUMENTS(room), from, s->tag,
                   s->comm, s->statuses);
        else if (way == 1)
            EITHER(s, MPI_Sendrecv_replace, ARGUMENTS(data), to, s->tag, from, s->tag, s->comm,
                   s->statuses);
        else if (way == 2)
            EITHER(s, MPI_Isendrecv, ARGUMENTS(data), to, s->tag, ARGUMENTS(room), from, s->tag,
                   s->comm, new_request(s));
        else if (way == 3)
            EITHER(s, MPI_Isendrecv_replace, ARGUMENTS(data), to, s->tag, from, s->tag, s->comm,
                   new_request(s));
        else
            start_all(s);
        if (round == rounds / 2)
            meanwhile(s);
        complete(s);
        int received;
        MPI_Get_count(s->statuses, base->type, &received);
        CHECK_EQ(s, received, from == MPI_PROC_NULL ? 0 : length);
        CHECK(s, from == MPI_PROC_NULL || s->statuses->MPI_SOURCE == from);
    }
}

static int cancel(struct step *s)
{
    int is_cancelled;
    MPI_Cancel(s->requests);
    complete(s);
    MPI_Test_cancelled(s->statuses, &is_cancelled);
    forget_requests(s);
    return is_cancelled;
}

/* A cancel races with the match. The message must arrive exactly if its send was not cancelled. */
void step_cancel(struct step *s)
{
    const struct base *base = pick_base(&s->all, PAIR);
    int length = pick_length(s, base->size, 1), to, from;
    bool of_send = one_in(&s->all, 2);
    pick_partners(s, &to, &from);
    describe(s, "a %s of %d %s", of_send ? "send" : "receive", length, base->name);
    struct buffer *data = buffer_holding(s, base, length, (struct data){.from = s->me});
    struct buffer *room = pick_buffer(s, base, length);
    MPI_Request other = MPI_REQUEST_NULL;
    int is_lost = 0;
    if (of_send) {
        (one_in(&s->own, 2) ? MPI_Isend : MPI_Issend)(ARGUMENTS(data), to, s->tag, s->comm,
                                                      new_request(s));
        if (one_in(&s->own, 2))
            MPI_Irecv(ARGUMENTS(room), from, s->tag, s->comm, &other);
        bool is_posted = other != MPI_REQUEST_NULL;
        int is_cancelled = cancel(s);
        MPI_Sendrecv(&is_cancelled, 1, MPI_INT, to, s->tag + 1, &is_lost, 1, MPI_INT, from,
                     s->tag + 1, s->comm, MPI_STATUS_IGNORE);
        if (!is_posted)
            MPI_Irecv(ARGUMENTS(room), from, s->tag, s->comm, &other);
        if (is_lost)
            MPI_Cancel(&other);
        MPI_Wait(&other, s->statuses);
        MPI_Test_cancelled(s->statuses, &is_cancelled);
        CHECK_EQ(s, is_cancelled, is_lost);
    } else {
        MPI_Irecv(ARGUMENTS(room), from, s->tag, s->comm, new_request(s));
        MPI_Isend(ARGUMENTS(data), to, s->tag, s->comm, &other);
        if (cancel(s))
            MPI_Recv(ARGUMENTS(room), from, s->tag, s->comm, MPI_STATUS_IGNORE);
        MPI_Wait(&other, MPI_STATUS_IGNORE);
    }
    if (!is_lost && from != MPI_PROC_NULL)
        receives(s, room, 0, length, (struct data){.from = first_peer(s, s->me) + from});
}

/* Buffered sends from a buffer that is just large enough, and whose data changes at once. */
void step_buffered(struct step *s)
{
    const struct base *base = pick_base(&s->all, PAIR);
    int length = pick_length(s, base->size, 1), count = 1 + below(&s->all, 4), bytes, to, from;
    pick_partners(s, &to, &from);
    describe(s, "%d of %d %s", count, length, base->name);
    MPI_Comm comm;
    MPI_Comm_dup(s->comm, &comm);
    MPI_Pack_size(length, base->type, comm, &bytes);
    bytes = count * (bytes + MPI_BSEND_OVERHEAD);
    void *attached = scratch(s, bytes, 1), *detached;
    MPI_Comm_attach_buffer(comm, attached, bytes);
    struct buffer *data = buffer_holding(s, base, length, (struct data){.from = s->me});
    for (int i = 0; i < count; i++, next_round(s))
        EITHER(s, MPI_Bsend, ARGUMENTS(data), to, 0, comm);
    MPI_Comm_iflush_buffer(comm, new_request(s));
    meanwhile(s);
    for (s->round = 0; s->round < count && from != MPI_PROC_NULL; s->round++) {
        struct buffer *room =
            buffer_receiving(s, base, length, (struct data){.from = first_peer(s, s->me) + from});
        MPI_Recv(ARGUMENTS(room), from, 0, comm, MPI_STATUS_IGNORE);
    }
    complete(s);
    MPI_Comm_detach_buffer(comm, &detached, &bytes);
    CHECK(s, detached == attached);
    MPI_Comm_free(&comm);
}
