/* Describes waits for the status record. */
#include "libmpi/p2p/about.h"

#include "libmpi/core/call.h"
#include "libmpi/engine/engine.h"
#include "libmpi/observer/observer.h"
#include "libmpi/observer/site.h"

#include <string.h>

void lam_record_set_name(char name[LAM_RECORD_NAME], const char *text)
{
    size_t length = strnlen(text, LAM_RECORD_NAME - 1);
    memcpy(name, text, length);
    name[length] = '\0';
}

/* A rank or a tag, as the record has it. */
static int32_t shown(int value, int wildcard)
{
    if (value >= 0)
        return value;
    return value == wildcard ? LAM_RECORD_ANY : LAM_RECORD_NONE;
}

static const char *type_label(const struct lam_type *type)
{
    return type->name[0] ? type->name : "derived";
}

void lam_about_describe(const struct lam_about *about, struct lam_record_wait *record)
{
    const struct lam_comm *comm = about->comm;
    lam_record_set_name(record->comm, comm ? lam_comm_label(comm) : "");
    lam_record_set_name(record->datatype, about->type ? type_label(about->type) : "");
    record->count = about->count;
    record->bytes = about->type ? about->count * about->type->size : 0;
    record->comm_rank = comm ? comm->rank : LAM_RECORD_NONE;
    record->comm_size = comm ? comm->size : 0;
    record->context = comm ? comm->context : 0;
    record->peer = comm ? shown(about->route.rank, MPI_ANY_SOURCE) : LAM_RECORD_NONE;
    record->peer_world_rank =
        comm && record->peer >= 0
            ? lam_process_name(&lam_engine, comm->remote->processes[record->peer]).rank
            : record->peer;
    record->tag =
        comm && !about->collective ? shown(about->route.tag, MPI_ANY_TAG) : LAM_RECORD_NONE;
    record->collective = about->collective;
}

void lam_wait_describe(const void *about, struct lam_record_wait *record)
{
    if (lam_call->about)
        about = lam_call->about;
    LAM_OBSERVE(waiting, about);
    lam_about_describe(about ? about : &LAM_ABOUT_NOTHING, record);
    lam_record_set_name(record->call, lam_call->name);
    record->site = LAM_CONTAINER(record, struct lam_record, wait)->waiting_since_ms
                       ? lam_call_site(lam_call)
                       : 0;
}
