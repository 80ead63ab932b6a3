/* Performance variables. The status record counts all the time; a handle adds up what it counts
 * between the handle's starts and stops. */
#include "api/tool.h"
#include "liblam/util/list.h"
#include "libmpi/engine/engine.h"

#include <stdlib.h>

static const struct counter {
    const char *name, *meaning;
    size_t offset;
} counters[] = {
    {"sent_messages", "Messages sent", offsetof(struct lam_record_traffic, sent_messages)},
    {"sent_bytes", "Bytes of data sent", offsetof(struct lam_record_traffic, sent_bytes)},
    {"received_messages", "Messages received",
     offsetof(struct lam_record_traffic, received_messages)},
    {"received_bytes", "Bytes of data received",
     offsetof(struct lam_record_traffic, received_bytes)},
};

static struct pvar {
    char *name, *description;
    const char *transport; /* NULL for the sum over all. */
    const struct counter *counter;
} * pvars;
int lam_pvar_count;

struct lam_pvar_session {
    struct lam_list link, readings;
    MPI_T_pvar_session handle;
};

/* What an MPI_T_pvar_handle stands for. */
struct pvar_reading {
    struct lam_list link;
    MPI_T_pvar_handle handle;
    const struct pvar *pvar;
    bool running;
    uint64_t value; /* As it was when the record showed `mark`. */
    uint64_t mark;
};

static struct lam_list sessions = {&sessions, &sessions};

static void add_pvars(const char *transport)
{
    pvars = lam_reallocate(pvars, (size_t)lam_pvar_count + LAM_LENGTH(counters), sizeof *pvars);
    for (const struct counter *each = counters; each < counters + LAM_LENGTH(counters); each++)
        pvars[lam_pvar_count++] = (struct pvar){
            transport ? lam_format("rpi_%s_%s", transport, each->name)
                      : lam_format("rpi_%s", each->name),
            lam_format("%s through %s", each->meaning, transport ? transport : "all transports"),
            transport, each};
}

void lam_pvars_prepare(void)
{
    add_pvars(NULL);
    add_pvars("self");
    for (const struct lam_ssi_entry *entry = lam_cvars; entry < lam_cvars + lam_cvar_count; entry++)
        /* Each module has exactly one priority. */
        if (entry->kind == LAM_SSI_RPI && entry->module &&
            strcmp(entry->param.name, "priority") == 0)
            add_pvars(entry->module->name);
}

static uint64_t recorded(const struct pvar *pvar)
{
    uint64_t sum = 0;
    for (int i = 0; lam_self && i < LAM_MOST_ENGINES * LAM_RECORD_TRANSPORTS; i++) {
        struct lam_record_traffic *row =
            &lam_self->record[i / LAM_RECORD_TRANSPORTS].traffic[i % LAM_RECORD_TRANSPORTS];
        if (!pvar->transport || strcmp(row->name, pvar->transport) == 0)
            sum += atomic_load((_Atomic uint64_t *)((char *)row + pvar->counter->offset));
    }
    return sum;
}

int lam_t_pvar_get_index(const char *name, int class, int *index)
{
    for (int i = 0; class == MPI_T_PVAR_CLASS_COUNTER && i < lam_pvar_count; i++) {
        if (strcmp(name, pvars[i].name) == 0) {
            *index = i;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int lam_t_pvar_get_info(int index, struct lam_tool_text name, int *verbosity, int *class,
                        MPI_Datatype *type, MPI_T_enum *enumeration,
                        struct lam_tool_text description, int *bind, int *readonly, int *continuous,
                        int *atomic)
{
    lam_tool_give_text(name, pvars[index].name);
    lam_tool_give_text(description, pvars[index].description);
    LAM_TOOL_GIVE(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    LAM_TOOL_GIVE(class, MPI_T_PVAR_CLASS_COUNTER);
    LAM_TOOL_GIVE(type, LAM_HANDLE_AT(MPI_Datatype, LAM_ID_UNSIGNED_LONG_LONG));
    LAM_TOOL_GIVE(enumeration, MPI_T_ENUM_NULL);
    LAM_TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    LAM_TOOL_GIVE(readonly, false);
    LAM_TOOL_GIVE(continuous, false);
    LAM_TOOL_GIVE(atomic, true);
    return MPI_SUCCESS;
}

int lam_t_pvar_session_create(MPI_T_pvar_session *handle)
{
    struct lam_pvar_session *session = lam_allocate(1, sizeof *session);
    lam_list_init(&session->readings);
    lam_list_append(&sessions, &session->link);
    *handle = session->handle = lam_tool_new_handle();
    return MPI_SUCCESS;
}

struct lam_pvar_session *lam_pvar_session_find(MPI_T_pvar_session handle)
{
    LAM_LIST_EACH(session, &sessions, struct lam_pvar_session, link)
        if (session->handle == handle)
            return session;
    return NULL;
}

static void destroy_session(struct lam_pvar_session *session)
{
    LAM_LIST_EACH(reading, &session->readings, struct pvar_reading, link)
        free(reading);
    lam_list_remove(&session->link);
    free(session);
}

void lam_pvar_sessions_destroy(void)
{
    LAM_LIST_EACH(session, &sessions, struct lam_pvar_session, link)
        destroy_session(session);
}

int lam_t_pvar_session_free(MPI_T_pvar_session *handle)
{
    struct lam_pvar_session *session = lam_pvar_session_find(*handle);
    if (!session)
        return MPI_T_ERR_INVALID_SESSION;
    destroy_session(session);
    *handle = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

int lam_t_pvar_handle_alloc(struct lam_pvar_session *session, int index, MPI_T_pvar_handle *handle,
                            int *count)
{
    struct pvar_reading *reading = lam_allocate(1, sizeof *reading);
    reading->pvar = &pvars[index];
    lam_list_append(&session->readings, &reading->link);
    *handle = reading->handle = lam_tool_new_handle();
    *count = 1;
    return MPI_SUCCESS;
}

static struct pvar_reading *updated(struct pvar_reading *reading)
{
    uint64_t now = recorded(reading->pvar);
    if (reading->running)
        reading->value += now - reading->mark;
    reading->mark = now;
    return reading;
}

/* The session's reading with this handle, brought up to date; or NULL. */
static struct pvar_reading *find_reading(struct lam_pvar_session *session, MPI_T_pvar_handle handle)
{
    LAM_LIST_EACH(reading, &session->readings, struct pvar_reading, link)
        if (reading->handle == handle)
            return updated(reading);
    return NULL;
}

int lam_t_pvar_handle_free(struct lam_pvar_session *session, MPI_T_pvar_handle *handle)
{
    struct pvar_reading *reading = find_reading(session, *handle);
    if (!reading)
        return MPI_T_ERR_INVALID_HANDLE;
    lam_list_remove(&reading->link);
    free(reading);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

int lam_t_pvar_act(struct lam_pvar_session *session, MPI_T_pvar_handle handle,
                   enum lam_pvar_action action)
{
    bool all = handle == MPI_T_PVAR_ALL_HANDLES;
    if (!all && !find_reading(session, handle))
        return MPI_T_ERR_INVALID_HANDLE;
    LAM_LIST_EACH(reading, &session->readings, struct pvar_reading, link) {
        if (!all && reading->handle != handle)
            continue;
        if (action == LAM_PVAR_RESET)
            updated(reading)->value = 0;
        else
            updated(reading)->running = action == LAM_PVAR_START;
    }
    return MPI_SUCCESS;
}

/* Gives the value to `old` and then takes it from `new`, where those are not NULL. */
static int exchange(struct lam_pvar_session *session, MPI_T_pvar_handle handle,
                    unsigned long long *old, const unsigned long long *new)
{
    struct pvar_reading *reading = find_reading(session, handle);
    if (!reading)
        return MPI_T_ERR_INVALID_HANDLE;
    LAM_TOOL_GIVE(old, reading->value);
    if (new)
        reading->value = *new;
    return MPI_SUCCESS;
}

int lam_t_pvar_read(struct lam_pvar_session *session, MPI_T_pvar_handle handle, void *buffer)
{
    return exchange(session, handle, buffer, NULL);
}

int lam_t_pvar_readreset(struct lam_pvar_session *session, MPI_T_pvar_handle handle, void *buffer)
{
    return exchange(session, handle, buffer, &(unsigned long long){0});
}

int lam_t_pvar_write(struct lam_pvar_session *session, MPI_T_pvar_handle handle, const void *buffer)
{
    return exchange(session, handle, NULL, buffer);
}
