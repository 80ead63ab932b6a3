/* The collectives that combine data, with predefined operations and with the program's. */
#include "tests/random/coll.h"

struct reduction {
    const struct layout *layout;
    enum op op;
    MPI_Op handle;
    int count;
    bool in_place;
    struct calls calls;
};

/* It finds its step's reduction as an attribute of the datatype. */
static void user_function(void *in, void *inout, int *count, MPI_Datatype *type)
{
    struct reduction *r;
    int found;
    MPI_Type_get_attr(*type, options.type_key, &r, &found);
    if (!found)
        abort();
    const struct base *base = r->layout->base;
    for (long i = 0; i < (long)*count * r->layout->length; i++) {
        long byte = offset_of(r->layout, i) * base->extent;
        char *left = (char *)in + byte, *right = (char *)inout + byte;
        store(base, right, combine(base, r->op, load(base, left), load(base, right)));
    }
}

struct operands {
    void *data, *room;
};

/* This member gives `count` items. It gets `result_count`, from item `skip` on, of what `members`
 * members from `first` on give. With no members its buffer stays as it is. */
static struct operands prepare(struct step *s, const struct reduction *r, int count,
                               int result_count, int skip, int first, int members)
{
    long per_item = r->layout->length;
    struct buffer *data = buffer_of(s, r->layout, count);
    struct buffer *room = r->in_place ? data : buffer_of(s, r->layout, result_count);
    holds(s, data, 0, count * per_item, (struct data){.from = s->me});
    if (members)
        receives(s, room, 0, result_count * per_item,
                 (struct data){
                     .from = first, .more = members - 1, .op = r->op, .skip = skip * per_item});
    if (r->in_place && members)
        receives_anything(s, room, result_count * per_item, (count - result_count) * per_item);
    return (struct operands){r->in_place ? MPI_IN_PLACE : data->at, room->at};
}

static void reduce(struct step *s, struct reduction *r)
{
    int root = below(&s->all, s->members);
    r->in_place &= s->me == root;
    struct operands o = prepare(s, r, r->count, s->me == root ? r->count : 0, 0,
                                first_peer(s, s->me), peer_count(s, s->me));
    COLLECTIVE(s, &r->calls, Reduce, Ireduce, o.data, o.room, r->count, r->layout->type, r->handle,
               root_argument(s, root), s->comm);
}

static void allreduce(struct step *s, struct reduction *r)
{
    struct operands o =
        prepare(s, r, r->count, r->count, 0, first_peer(s, s->me), peer_count(s, s->me));
    COLLECTIVE(s, &r->calls, Allreduce, Iallreduce, o.data, o.room, r->count, r->layout->type,
               r->handle, s->comm);
}

static void reduce_scatter(struct step *s, struct reduction *r)
{
    int size, rank = rank_of(s, s->me), counts[MAX_MEMBERS], skip = 0;
    MPI_Comm_size(s->comm, &size);
    uint64_t dice = mix(s->seed, size);
    for (int i = 0, left = r->count; i < size; left -= counts[i++]) {
        counts[i] = i == size - 1 ? left : below(&dice, 2 * (left / (size - i)) + 1);
        skip += i < rank ? counts[i] : 0;
    }
    struct operands o =
        prepare(s, r, r->count, counts[rank], skip, first_peer(s, s->me), peer_count(s, s->me));
    COLLECTIVE(s, &r->calls, Reduce_scatter, Ireduce_scatter, o.data, o.room, counts,
               r->layout->type, r->handle, s->comm);
}

/* Both groups of an intercommunicator must give equally much. */
static void reduce_scatter_block(struct step *s, struct reduction *r)
{
    int size, peers = peer_count(s, s->me);
    MPI_Comm_size(s->comm, &size);
    int block = s->scope->second_group ? r->count / (size * peers) * peers : r->count / size;
    struct operands o =
        prepare(s, r, block * size, block, block * rank_of(s, s->me), first_peer(s, s->me), peers);
    COLLECTIVE(s, &r->calls, Reduce_scatter_block, Ireduce_scatter_block, o.data, o.room, block,
               r->layout->type, r->handle, s->comm);
}

static void scan(struct step *s, struct reduction *r)
{
    struct operands o = prepare(s, r, r->count, r->count, 0, 0, s->me + 1);
    COLLECTIVE(s, &r->calls, Scan, Iscan, o.data, o.room, r->count, r->layout->type, r->handle,
               s->comm);
}

static void exscan(struct step *s, struct reduction *r)
{
    struct operands o = prepare(s, r, r->count, r->count, 0, 0, s->me);
    COLLECTIVE(s, &r->calls, Exscan, Iexscan, o.data, o.room, r->count, r->layout->type, r->handle,
               s->comm);
}

void step_reduction(struct step *s)
{
    static const struct {
        const char *name;
        void (*run)(struct step *, struct reduction *);
    } calls[] = {{"allreduce", allreduce},
                 {"allreduce", allreduce},
                 {"allreduce", allreduce},
                 {"reduce", reduce},
                 {"reduce_scatter", reduce_scatter},
                 {"reduce_scatter_block", reduce_scatter_block},
                 {"scan", scan},
                 {"exscan", exscan}};
    bool is_inter = s->scope->second_group, is_own = one_in(&s->all, 3);
    int which = below(&s->all, LENGTH(calls) - (is_inter ? 2 : 0));
    const struct base *base = is_own ? base_uint32() : pick_base(&s->all, PAIR);
    struct reduction r = {.op = pick_op(&s->all, base)};
    r.in_place = one_in(&s->all, 3) && !is_inter;
    r.handle = handle_of(r.op);
    int per_item = is_own ? 2 + below(&s->all, 8) : 1;
    r.layout =
        pick_layout(s, &s->all, base, per_item, is_own && one_in(&s->all, 2) ? ANY_SHAPE : PLAIN);
    if (is_own) {
        r.op = one_in(&s->all, 2) ? COMPOSE : r.op;
        MPI_Op_create(user_function, r.op != COMPOSE, &r.handle);
        MPI_Type_set_attr(r.layout->type, options.type_key, &r);
    }
    r.count = pick_length(s, base->size * r.layout->length, 1);
    if (r.count < 20000 && one_in(&s->all, 4))
        r.count *= s->members;
    char name[80];
    snprintf(name, sizeof name, "%s%s with %s operation %d", calls[which].name,
             r.in_place ? " in place" : "", is_own ? "the program's" : "predefined", r.op);
    r.calls = plan_calls(s, name, base, (long)r.count * r.layout->length);
    r.calls.own_op = is_own ? &r.handle : NULL;
    calls[which].run(s, &r);
    if (is_own && r.handle != MPI_OP_NULL)
        MPI_Op_free(&r.handle);
}
