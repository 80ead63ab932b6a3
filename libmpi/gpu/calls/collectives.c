/* Surveys the two sides of a collective, and exchanges their datatypes. */
#include "libmpi/gpu/calls/collectives.h"

#include "libmpi/coll/shown.h"
#include "libmpi/comm/topology.h"
#include "libmpi/gpu/calls/views.h"

struct surveyed_side {
    const char *name;
    struct lam_gpu_survey survey;
};

struct surveyed_sides {
    struct surveyed_side send, receive;
};

static void survey_block(const struct lam_shown_buffer *shown, void *context)
{
    struct surveyed_sides *sides = context;
    struct surveyed_side *side =
        strcmp(shown->name, "sendbuf") == 0 ? &sides->send : &sides->receive;
    side->name = shown->name;
    lam_gpu_survey_buffer(&side->survey, shown->buffer);
}

static struct lam_type *view_for(struct lam_given_collective *given, struct lam_type *type,
                                 const struct surveyed_side *side)
{
    if (!side->survey.on_gpu)
        return type;
    type = lam_gpu_view_add(type, &given->call.comm->object, side->name, &side->survey);
    if (given->rc == MPI_SUCCESS)
        given->rc = lam_arg_view(type);
    return type;
}

static bool is_missing_neighbor(const struct lam_collective *call, const struct lam_blocks *blocks,
                                int peer)
{
    const struct lam_topo *topo = call->comm->topo;
    return call->kind == LAM_NEIGHBOR_ALLTOALL &&
           (blocks == &call->send ? topo->out : topo->in).ranks[peer] == MPI_PROC_NULL;
}

/* The calls whose names end in w have a datatype for each peer, and so a view for each. */
static void view_each_block(struct lam_given_collective *given, struct lam_blocks *blocks,
                            const char *name, struct lam_own_shape *own)
{
    own->shape = *blocks->shape;
    own->types = lam_duplicate(own->shape.types, (size_t)own->shape.peers, sizeof(MPI_Datatype));
    for (int peer = 0; peer < own->shape.peers; peer++) {
        if (is_missing_neighbor(&given->call, blocks, peer))
            continue;
        struct lam_buffer block = lam_block(*blocks, peer);
        struct surveyed_side side = {.name = name};
        lam_gpu_survey_buffer(&side.survey, block);
        if (side.survey.on_gpu)
            own->types[peer] = LAM_HANDLE(MPI_Datatype, view_for(given, block.type, &side));
    }
    own->shape.types = own->types;
    blocks->shape = &own->shape;
}

static void view_side(struct lam_given_collective *given, struct lam_blocks *blocks,
                      const struct surveyed_side *side, struct lam_own_shape *own)
{
    if (side->survey.on_gpu && blocks->shape && blocks->shape->types)
        view_each_block(given, blocks, side->name, own);
    else
        blocks->first.type = view_for(given, blocks->first.type, side);
}

/* Some algorithms cut a long buffer into bytes, which would otherwise take a copy of it all. */
static void add_view_of_bytes(struct lam_given_collective *given, const struct surveyed_side *side)
{
    struct lam_type *view = given->call.receive.first.type;
    struct lam_type *original = lam_type_original(view), *byte = lam_type_of(LAM_ID_BYTE);
    if (side->survey.on_gpu && original != byte && original->dense && original->true_lb == 0)
        view->view_of_bytes = lam_type_hold(view_for(given, byte, side));
}

void lam_gpu_view_collective(struct lam_given_collective *given)
{
    struct lam_collective *call = &given->call;
    struct surveyed_sides sides = {0};
    lam_coll_visit_buffers(call, survey_block, &sides);
    if (!sides.send.survey.on_gpu && !sides.receive.survey.on_gpu)
        return;
    if (call->op) {
        /* Operands and results have one datatype, wherever each of them is. */
        call->send.first.type = call->receive.first.type =
            view_for(given, view_for(given, call->send.first.type, &sides.send), &sides.receive);
        return;
    }
    view_side(given, &call->send, &sides.send, &given->shapes[0]);
    view_side(given, &call->receive, &sides.receive, &given->shapes[1]);
    if (call->kind == LAM_BCAST || call->kind == LAM_ALLGATHER)
        add_view_of_bytes(given, &sides.receive);
    if (call->in_place)
        lam_coll_resolve_in_place(call);
}
