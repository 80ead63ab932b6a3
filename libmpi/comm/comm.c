/* A communicator's life, and the inquiries about it. */
#include "libmpi/comm/comm.h"

#include "api/comm.h"
#include "libmpi/attr/predefined.h"
#include "libmpi/comm/topology.h"
#include "libmpi/core/blame.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/info.h"
#include "libmpi/observer/observer.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

struct lam_comm *lam_comm_world, *lam_comm_self, *lam_comm_parent;

static void destroy(struct lam_comm *comm)
{
    if (LAM_UNLIKELY(comm->health.closed))
        lam_health_withdraw(comm->context, comm->health.closed);
    if (comm->coll)
        comm->destroy_coll(comm);
    if (comm->local)
        lam_comm_release(comm->local);
    lam_topo_release(comm->topo);
    lam_info_destroy(comm->hints);
    lam_errhandler_release(comm->errhandler);
    lam_group_release(comm->remote);
    lam_group_release(comm->group);
    lam_object_remove(&comm->object);
    free(comm->lineage);
    free(comm);
}

static void end_last_hold(struct lam_object *object)
{
    assert(lam_lock_is_held());
    struct lam_comm *comm = (struct lam_comm *)object;
    struct lam_engine *engine = comm->engine;
    lam_engine_cover(engine);
    if (--comm->uses > 0)
        lam_comm_hold(comm);
    else
        destroy(comm);
    lam_engine_uncover(engine);
}

void lam_comm_end_last_use(struct lam_comm *comm)
{
    comm->uses = 1;
    struct lam_engine *from = lam_library_enter();
    lam_comm_release(comm);
    lam_library_return(from);
}

static bool is_freed(const struct lam_object *object)
{
    return ((const struct lam_comm *)object)->freed;
}

static struct lam_errhandler **errhandler_of(struct lam_object *object)
{
    return &((struct lam_comm *)object)->errhandler;
}

static struct lam_attribute_list *attributes_of(struct lam_object *object)
{
    return &((struct lam_comm *)object)->attributes;
}

static bool predefined_attribute(struct lam_object *object, int key, void **value)
{
    (void)object;
    int *number = lam_job_attribute(key);
    if (number)
        *value = number;
    return number != NULL;
}

static const struct lam_object_ops object_ops = {.kind = LAM_KIND_COMM,
                                                 .destroy = end_last_hold,
                                                 .is_freed = is_freed,
                                                 .errhandler = errhandler_of,
                                                 .attributes = attributes_of,
                                                 .predefined_attribute = predefined_attribute};

static struct lam_comm *assemble_alone(uint64_t context, struct lam_group *group,
                                       struct lam_group *remote, struct lam_errhandler *errhandler)
{
    assert(lam_lock_is_held() && group->rank != MPI_UNDEFINED);
    static unsigned made;
    struct lam_comm *comm = lam_reallocate(NULL, 1, sizeof *comm);
    *comm = (struct lam_comm){.context = context,
                              .rank = group->rank,
                              .size = group->size,
                              .group = lam_group_hold(group),
                              .remote = lam_group_hold(remote),
                              .engine = &lam_engine,
                              .uses = 1,
                              .side_count = LAM_SIDES_UNKNOWN,
                              .errhandler = lam_errhandler_hold(errhandler),
                              .serial = made++};
    lam_object_add(&comm->object, &object_ops);
    return comm;
}

static struct lam_comm *assemble_internal(const struct lam_comm *parent,
                                          enum lam_comm_purpose purpose, struct lam_group *group)
{
    uint64_t context = lam_context_mix(parent->context, LAM_SALT_PURPOSE + purpose);
    struct lam_comm *comm = assemble_alone(lam_context_mix_process(context, group->processes[0]),
                                           group, group, lam_errhandler_of(LAM_ID_ERRORS_RETURN));
    comm->health.owner = (struct lam_comm *)parent;
    if (lam_any_failure)
        lam_health_review(comm);
    return comm;
}

struct lam_comm *lam_comm_assemble(uint64_t context, struct lam_group *group,
                                   struct lam_group *remote, struct lam_errhandler *errhandler)
{
    struct lam_comm *comm = assemble_alone(context, group, remote, errhandler);
    if (remote != group)
        comm->local = assemble_internal(comm, LAM_COMM_LOCAL, group);
    if (LAM_UNLIKELY(lam_any_failure))
        lam_health_review(comm);
    return comm;
}

void lam_comm_set_engine(struct lam_comm *comm, struct lam_engine *engine)
{
    assert(lam_lock_is_held() && !comm->coll && comm->uses == 1);
    comm->engine = engine;
    if (engine == &lam_engine)
        return;
    lam_side_use(engine);
    lam_comm_label(comm); /* Its first use writes to the communicator, and needs this lock. */
}

struct lam_comm *lam_comm_subset(const struct lam_comm *parent, enum lam_comm_purpose purpose,
                                 const int *ranks, int count)
{
    struct lam_engine *from = lam_library_enter();
    struct lam_group *group = lam_group_of_ranks(parent->group, ranks, count);
    struct lam_comm *comm = assemble_internal(parent, purpose, group);
    lam_comm_set_engine(comm, parent->engine);
    lam_group_release(group);
    lam_library_return(from);
    return comm;
}

struct lam_comm *lam_comm_of_part(struct lam_comm *parent, struct lam_group *group)
{
    uint64_t context = lam_comm_draw_context(parent);
    if (group->rank == MPI_UNDEFINED)
        return NULL;
    context = lam_context_mix_process(context, group->processes[0]);
    return lam_observe_new_comm(lam_comm_assemble(context, group, group, parent->errhandler),
                                parent);
}

struct lam_comm *lam_comm_of_first_ranks(struct lam_comm *parent, int count)
{
    struct lam_group *group =
        lam_group_of_processes(parent->group->session, parent->group->processes, count);
    struct lam_comm *comm = lam_comm_of_part(parent, group);
    lam_group_release(group);
    return comm;
}

static struct lam_comm *predefine(enum lam_id id, const char *name, uint64_t salt, int first,
                                  int size)
{
    struct lam_group *group = lam_group_of_job(NULL, first, size);
    struct lam_comm *comm = lam_comm_assemble(lam_context_mix_process(salt, first), group, group,
                                              lam_errhandler_initial());
    lam_group_release(group);
    lam_object_remove(&comm->object);
    lam_object_predefine(&comm->object, &object_ops, id);
    lam_comm_set_name(comm, name);
    return comm;
}

void lam_comm_create_predefined(void)
{
    lam_comm_world =
        predefine(LAM_ID_COMM_WORLD, "MPI_COMM_WORLD", LAM_SALT_WORLD, 0, lam_self->size);
    lam_comm_self =
        predefine(LAM_ID_COMM_SELF, "MPI_COMM_SELF", LAM_SALT_SELF, lam_self->name.rank, 1);
    lam_observe_new_comm(lam_comm_world, NULL);
    lam_observe_new_comm(lam_comm_self, NULL);
}

/* The handle goes at once, even if a forgotten request still holds the object. */
static void drop_predefined(struct lam_comm **comm)
{
    lam_object_remove(&(*comm)->object);
    lam_comm_release(*comm);
    *comm = NULL;
}

void lam_comm_destroy_predefined(void)
{
    drop_predefined(&lam_comm_self);
    drop_predefined(&lam_comm_world);
}

void lam_comm_blame(struct lam_comm *comm)
{
    /* A file's request names the file's private communicator too, but has blamed the file. */
    if (lam_blamed.kind == LAM_KIND_FILE)
        return;
    const struct lam_object *owner = comm->error_owner.ops ? &comm->error_owner : &comm->object;
    struct lam_engine *from = lam_library_enter();
    lam_blame_set(&comm->errhandler->object, owner->kind, owner->index, &comm->object);
    lam_library_return(from);
}

const char *lam_comm_label(const struct lam_comm *comm)
{
    if (comm->name[0])
        return comm->name;
    /* The text is made on first use, since printing it costs more than a whole MPI_Comm_dup. */
    char *number = (char *)comm->number;
    if (!number[0])
        snprintf(number, sizeof comm->number, "#%u", comm->serial);
    return number;
}

struct lam_comm *lam_comm_of_context(uint64_t context)
{
    LAM_OBJECTS_EACH(comm, struct lam_comm, LAM_KIND_COMM)
        if (comm->context == context)
            return comm;
    return NULL;
}

int lam_arg_intracomm(const struct lam_comm *comm, const char *name)
{
    if (!comm->local)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_COMM, "%s is an intercommunicator, which this call does not take",
                    name);
}

int lam_arg_intercomm(const struct lam_comm *comm, const char *name)
{
    if (comm->local)
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_COMM, "%s is %s, which is not an intercommunicator", name,
                    lam_comm_label(comm));
}

int lam_comm_compare(struct lam_comm *one, struct lam_comm *other, int *result)
{
    int local = lam_group_likeness(one->group, other->group);
    int remote = lam_group_likeness(one->remote, other->remote);
    if (one == other)
        *result = MPI_IDENT;
    else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL)
        *result = MPI_UNEQUAL;
    else
        *result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
    return MPI_SUCCESS;
}

int lam_comm_set_name(struct lam_comm *comm, const char *name)
{
    lam_engine_cover(comm->engine); /* A thread that waits there shows the name. */
    lam_object_name_store(comm->name, name);
    lam_engine_uncover(comm->engine);
    return MPI_SUCCESS;
}
