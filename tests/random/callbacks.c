/* Steps in which the library calls the program: attributes, error handlers, generalized requests
 * and the events of MPI_T. */
#include "tests/random/data.h"

#include <stdatomic.h>

struct tally {
    int copies, deletions;
};

static int copy_attribute(MPI_Comm comm, int key, void *tally, void *in, void *out, int *flag)
{
    (void)comm, (void)key;
    ((struct tally *)tally)->copies++;
    *(char **)out = (char *)in + 1;
    *flag = 1;
    return MPI_SUCCESS;
}

static int delete_attribute(MPI_Comm comm, int key, void *value, void *tally)
{
    (void)comm, (void)key, (void)value;
    ((struct tally *)tally)->deletions++;
    return MPI_SUCCESS;
}

static void check_hint_is_kept(struct step *s, MPI_Comm comm)
{
    MPI_Info info;
    char value[8];
    int length = sizeof value, found;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, value, &found);
    CHECK(s, found && strcmp(value, "true") == 0);
    MPI_Info_free(&info);
}

void step_attributes(struct step *s)
{
    int count = 2 + below(&s->all, 11), key, found;
    describe(s, "a chain of %d duplicates", count);
    struct tally tally = {0};
    MPI_Comm chain[12];
    char *value;
    MPI_Comm_create_keyval(copy_attribute, delete_attribute, &key, &tally);
    MPI_Comm_dup(s->comm, &chain[0]);
    MPI_Comm_set_attr(chain[0], key, s->path);
    for (int i = 1; i < count; i++)
        MPI_Comm_dup(chain[i - 1], &chain[i]);
    meanwhile(s);
    MPI_Comm_get_attr(chain[count - 1], key, &value, &found);
    CHECK(s, found && value == s->path + count - 1);
    check_hint_is_kept(s, chain[count - 1]);
    MPI_Comm_free_keyval(&key);
    int order[12];
    shuffle(&s->all, order, count);
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&chain[order[i]]);
    CHECK_EQ(s, tally.copies, count - 1);
    CHECK_EQ(s, tally.deletions, count);
}

static _Thread_local int handled_code;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    handled_code = *code;
}

static void check_error(struct step *s, int code, int expected)
{
    int class;
    MPI_Error_class(code, &class);
    CHECK_EQ(s, class, expected);
    CHECK_EQ(s, handled_code, code);
    handled_code = MPI_SUCCESS;
}

/* A message that is too long for its receive must write nothing beyond it. */
static void truncate_message(struct step *s, MPI_Comm comm)
{
    const struct base *base = pick_base(&s->all, PAIR);
    int length = 1 + pick_length(s, base->size, 1), kept = below(&s->own, length), to, from;
    pick_partners(s, &to, &from);
    struct buffer *data = buffer_holding(s, base, length, (struct data){0});
    struct buffer *room = pick_buffer(s, base, kept);
    receives_anything(s, room, 0, kept);
    int code =
        MPI_Sendrecv(ARGUMENTS(data), to, 0, ARGUMENTS(room), from, 0, comm, MPI_STATUS_IGNORE);
    check_error(s, code, from == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
}

/* Refused calls must leave the communicator, and all that is under way, in order. */
void step_errors(struct step *s)
{
    describe(s, "refused calls, and a message that is too long");
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Request request;
    int word = 0, class, code;
    MPI_Comm_dup(s->comm, &comm);
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    MPI_Ibarrier(comm, new_request(s));
    check_error(s, MPI_Send(&word, 1, MPI_INT, s->members, 0, comm), MPI_ERR_RANK);
    check_error(s, MPI_Isend(&word, 1, MPI_INT, 0, -7, comm, &request), MPI_ERR_TAG);
    check_error(s, MPI_Irecv(&word, -1, MPI_INT, 0, 0, comm, &request), MPI_ERR_COUNT);
    check_error(s, MPI_Bcast(&word, 1, MPI_INT, s->members, comm), MPI_ERR_ROOT);
    truncate_message(s, comm);
    MPI_Add_error_class(&class);
    MPI_Add_error_code(class, &code);
    MPI_Comm_call_errhandler(comm, code);
    check_error(s, code, class);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(class);
    meanwhile(s);
    MPI_Barrier(comm);
    complete(s);
    MPI_Comm_free(&comm);
}

static int query_request(void *frees, MPI_Status *status)
{
    (void)frees;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 7);
}

static int free_request(void *frees)
{
    ++*(int *)frees;
    return MPI_SUCCESS;
}

static int cancel_request(void *frees, int is_complete)
{
    (void)frees, (void)is_complete;
    return MPI_SUCCESS;
}

void step_generalized(struct step *s)
{
    describe(s, "a request");
    int frees = 0, count;
    MPI_Grequest_start(query_request, free_request, cancel_request, &frees, new_request(s));
    meanwhile(s);
    CHECK(s, !s->is_done[0]);
    MPI_Grequest_complete(s->requests[0]);
    meanwhile(s);
    complete(s);
    MPI_Get_count(s->statuses, MPI_INT, &count);
    CHECK(s, count == 7 && frees == 1);
}

struct watch {
    int tag;
    atomic_int seen;
};

static void note_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *argument)
{
    (void)registration, (void)safety;
    struct watch *watch = argument;
    int64_t tag;
    MPI_T_event_read(event, 3, &tag);
    watch->seen += tag == watch->tag;
}

static void free_watch(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *watch)
{
    (void)registration, (void)safety;
    free(watch);
}

/* A tool begins and ends to look on while other steps' operations are under way. */
void step_tool(struct step *s)
{
    describe(s, "a counter and an event");
    int index, count, to, from, word = 0;
    unsigned long long before, after;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle counter;
    MPI_T_event_registration registration;
    struct watch *watch = calloc(1, sizeof *watch);
    watch->tag = s->tag;
    CHECK_EQ(s, MPI_T_pvar_get_index("rpi_sent_messages", MPI_T_PVAR_CLASS_COUNTER, &index), 0);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &counter, &count);
    MPI_T_pvar_start(session, counter);
    CHECK_EQ(s, MPI_T_pvar_read(session, counter, &before), MPI_SUCCESS);
    CHECK_EQ(s, MPI_T_event_get_index("message_sent", &index), MPI_SUCCESS);
    MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, watch,
                                  note_event);

    pick_partners(s, &to, &from);
    MPI_Sendrecv_replace(&word, 1, MPI_INT, to, s->tag, from, s->tag, s->comm, MPI_STATUS_IGNORE);
    meanwhile(s);
    MPI_T_pvar_read(session, counter, &after);
    CHECK(s, to == MPI_PROC_NULL || after > before);
    /* Another thread may be the one that runs the callback, a little later. */
    CHECK(s, to == MPI_PROC_NULL || s->scope->in_thread || watch->seen > 0);
    MPI_T_event_handle_free(registration, watch, free_watch);
    MPI_T_pvar_handle_free(session, &counter);
    MPI_T_pvar_session_free(&session);
}
