/* Partitioned messages, whose two ends are cut in different ways. */
#include "tests/random/data.h"

static void make_ready(struct step *s, MPI_Request request, const int *order, int first, int end)
{
    if (first < end && one_in(&s->own, 3))
        MPI_Pready_list(end - first, order + first, request);
    else
        for (int i = first; i < end; i++)
            one_in(&s->own, 2) ? MPI_Pready(order[i], request)
                               : MPI_Pready_range(order[i], order[i], request);
}

void step_partitioned(struct step *s)
{
    const struct base *base = pick_base(&s->all, PAIR);
    int sent = 1 + below(&s->all, 12), received = 1 + below(&s->all, 5), to, from;
    int piece = pick_length(s, base->size * received, sent), length = piece * sent * received;
    int rounds = 1 + below(&s->all, 3), order[12];
    pick_partners(s, &to, &from);
    describe(s, "%d rounds of %d %s, from %d partitions to %d", rounds, length, base->name, sent,
             received);
    const struct layout *out = pick_divisor(s, &s->own, base, piece * received, ANY_SHAPE);
    const struct layout *in = pick_divisor(s, &s->own, base, piece * sent, ANY_SHAPE);
    struct buffer *data = buffer_of(s, out, length / out->length);
    struct buffer *room = buffer_of(s, in, length / in->length);
    holds(s, data, 0, length, (struct data){.from = s->me});
    if (from != MPI_PROC_NULL)
        receives(s, room, 0, length, (struct data){.from = first_peer(s, s->me) + from});
    MPI_Request *send = new_request(s), *receive = new_request(s);
    MPI_Psend_init(data->at, sent, data->count / sent, data->type, to, s->tag, s->comm,
                   MPI_INFO_NULL, send);
    MPI_Precv_init(room->at, received, room->count / received, room->type, from, s->tag, s->comm,
                   MPI_INFO_NULL, receive);
    if (one_in(&s->own, 2))
        free_types(s);

    for (int round = 0; round < rounds; round++) {
        if (round)
            next_round(s);
        start_all(s);
        shuffle(&s->own, order, sent);
        int early = below(&s->own, sent + 1), watched = below(&s->own, received);
        make_ready(s, *send, order, 0, early);
        meanwhile(s);
        make_ready(s, *send, order, early, sent);
        for (int flag = one_in(&s->own, 2); polls_on(flag);)
            MPI_Parrived(*receive, watched, &flag);
        complete(s);
    }
}
