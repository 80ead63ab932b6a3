/* The events of the tool information interface. */
#include "check.h"

#include <stdbool.h>

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

enum { KEPT = 8 };

/* What a registration's callbacks have seen. */
struct listener {
    MPI_T_event_registration registration;
    int count, freed;
    int64_t elements[KEPT][5];
    MPI_Count times[KEPT], dropped;
    MPI_T_event_instance last;
    MPI_T_cb_safety safety;
};

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                     MPI_T_cb_safety safety, void *state)
{
    struct listener *listener = state;
    int at = listener->count++ % KEPT, source = -1;
    int64_t second;
    CHECK(registration == listener->registration && !listener->freed);
    OK(MPI_T_event_copy(event, listener->elements[at]));
    OK(MPI_T_event_read(event, 1, &second));
    CHECK_EQ(second, listener->elements[at][1]);
    CHECK_EQ(MPI_T_event_read(event, 5, &second), MPI_T_ERR_INVALID_INDEX);
    OK(MPI_T_event_get_timestamp(event, &listener->times[at]));
    OK(MPI_T_event_get_source(event, &source));
    CHECK_EQ(source, 0);
    listener->last = event;
    listener->safety = safety;
}

static void on_freed(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *state)
{
    struct listener *listener = state;
    (void)safety;
    CHECK(registration == listener->registration);
    listener->freed++;
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *state)
{
    (void)registration, (void)source, (void)safety;
    ((struct listener *)state)->dropped += count;
}

static void listen_with(struct listener *listener, const char *name, MPI_T_cb_safety safety,
                        MPI_T_event_cb_function *callback)
{
    int index;
    *listener = (struct listener){0};
    OK(MPI_T_event_get_index(name, &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &listener->registration));
    OK(MPI_T_event_register_callback(listener->registration, safety, MPI_INFO_NULL, listener,
                                     callback));
    OK(MPI_T_event_set_dropped_handler(listener->registration, on_dropped));
}

static void listen_for(struct listener *listener, const char *name)
{
    listen_with(listener, name, MPI_T_CB_REQUIRE_THREAD_SAFE, on_event);
}

static void stop(struct listener *listener)
{
    OK(MPI_T_event_handle_free(listener->registration, listener, on_freed));
    CHECK_EQ(listener->freed, 1);
}

static bool names(int64_t element, const char *function)
{
    return strcmp((const char *)(intptr_t)element, function) == 0; /* NOLINT(*-no-int-to-ptr) */
}

static void each_type_describes_itself_and_is_in_one_category(void)
{
    int types, categories, in_categories = 0;
    OK(MPI_T_event_get_num(&types));
    CHECK_EQ(types, 5);
    for (int type = 0; type < types; type++) {
        char name[64], element[64];
        MPI_Datatype datatypes[3] = {MPI_INT, MPI_INT, MPI_INT};
        MPI_Aint displacements[2];
        MPI_T_enum enumeration;
        MPI_Info info;
        int count = 2, found, bind, value;
        OK(MPI_T_event_get_info(type, name, &(int){sizeof name}, NULL, datatypes, displacements,
                                &count, &enumeration, &info, NULL, NULL, &bind));
        MPI_Info_free(&info);
        CHECK(count >= 3 && bind == MPI_T_BIND_NO_OBJECT && displacements[1] == 8);
        CHECK(datatypes[1] == MPI_INT64_T && datatypes[2] == MPI_INT);
        OK(MPI_T_event_get_index(name, &found));
        CHECK_EQ(found, type);
        OK(MPI_T_enum_get_info(enumeration, &found, NULL, NULL));
        CHECK_EQ(found, count);
        OK(MPI_T_enum_get_item(enumeration, count - 1, &value, element, &(int){sizeof element}));
        CHECK(value == count - 1 && (strstr(element, "bytes") || strstr(element, "seconds")));
        CHECK_EQ(MPI_T_enum_get_item(enumeration, count, &value, NULL, NULL),
                 MPI_T_ERR_INVALID_INDEX);
    }
    OK(MPI_T_category_get_num(&categories));
    for (int category = 0, count, indices[5]; category < categories; category++) {
        OK(MPI_T_category_get_num_events(category, &count));
        OK(MPI_T_category_get_events(category, count, indices));
        for (int i = 0; i < count; i++)
            in_categories += 1 << indices[i];
    }
    CHECK_EQ(in_categories, (1 << types) - 1);
}

static void messages_are_events_at_both_ends(void)
{
    struct listener sent, received;
    int numbers[10] = {0}, peer = 1 - rank, done = 0;
    MPI_Comm reversed;
    MPI_Request request;
    MPI_Count before, after;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    listen_for(&sent, "message_sent");
    listen_for(&received, "message_received");
    OK(MPI_T_source_get_timestamp(0, &before));
    MPI_Irecv(numbers, 5, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, &request);
    MPI_Send(numbers + 5, 3, MPI_INT, rank, 40 + rank, reversed);
    MPI_Send(numbers, 1, MPI_INT, MPI_PROC_NULL, 0, reversed);
    while (!done)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    OK(MPI_T_source_get_timestamp(0, &after));
    CHECK(sent.count == 1 && received.count == 1);
    int64_t context = sent.elements[0][0];
    CHECK(!memcmp(sent.elements[0], (int64_t[]){context, rank, peer, 40 + rank, 12}, 40));
    CHECK(!memcmp(received.elements[0], (int64_t[]){context, rank, peer, 40 + peer, 12}, 40));
    CHECK(before <= sent.times[0] && sent.times[0] <= received.times[0]);
    CHECK(received.times[0] <= after);
    CHECK_EQ(MPI_T_event_copy(sent.last, numbers), MPI_T_ERR_INVALID_HANDLE);
    stop(&sent);
    stop(&received);
    MPI_Comm_free(&reversed);
}

static void one_rank_alone_may_listen_to_collectives(void)
{
    struct listener listener;
    int numbers[4] = {0};
    MPI_Request request;
    if (rank == 0)
        listen_for(&listener, "collective_started");
    MPI_Bcast(numbers, 0, MPI_INT, 1, WORLD);
    MPI_Bcast(numbers, 4, MPI_INT, 1, WORLD);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce_init(numbers, numbers + 2, 2, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    if (rank != 0)
        return;
    stop(&listener);
    CHECK_EQ(listener.count, 4);
    const int64_t *bcast = listener.elements[0], *start = listener.elements[3];
    CHECK(names(bcast[1], "MPI_Bcast") && bcast[2] == 1 && bcast[3] == 16);
    CHECK(names(listener.elements[1][1], "MPI_Ibarrier"));
    CHECK(names(start[1], "MPI_Start") && start[2] == MPI_UNDEFINED && start[3] == 8);
}

static void one_sided_operations_are_events(void)
{
    struct listener listener;
    int *base, numbers[6] = {0};
    MPI_Win window;
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &base, &window);
    listen_for(&listener, "one_sided_started");
    MPI_Win_lock_all(0, window);
    MPI_Put(numbers, 3, MPI_INT, 1 - rank, 0, 3, MPI_INT, window);
    MPI_Get(numbers + 3, 2, MPI_INT, 1 - rank, 4, 2, MPI_INT, window);
    MPI_Fetch_and_op(NULL, numbers + 5, MPI_INT, 1 - rank, 8, MPI_NO_OP, window);
    MPI_Win_unlock_all(window);
    stop(&listener);
    CHECK_EQ(listener.count, 3);
    const int64_t expected[3][3] = {{1 - rank, 12, 0}, {1 - rank, 0, 8}, {1 - rank, 0, 4}};
    for (int i = 0; i < 3; i++)
        CHECK(!memcmp(listener.elements[i] + 2, expected[i], sizeof *expected));
    MPI_Win_free(&window);
}

static void call_mpi_and_free_at_the_second(MPI_T_event_instance event,
                                            MPI_T_event_registration registration,
                                            MPI_T_cb_safety safety, void *state)
{
    struct listener *listener = state;
    MPI_Barrier(MPI_COMM_SELF);
    on_event(event, registration, safety, state);
    if (listener->count == 2)
        OK(MPI_T_event_handle_free(registration, state, on_freed));
    CHECK_EQ(listener->freed, 0);
}

static void a_callback_may_call_mpi_and_free_its_registration(void)
{
    struct listener listener;
    listen_with(&listener, "call_returned", MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE,
                call_mpi_and_free_at_the_second);
    MPI_Comm_size(WORLD, &size);
    MPI_Barrier(WORLD);
    MPI_Barrier(WORLD);
    CHECK(listener.count == 2 && listener.freed == 1);
    CHECK(names(listener.elements[0][0], "MPI_Comm_size"));
    CHECK(names(listener.elements[1][0], "MPI_Barrier") && listener.elements[1][1] != 0);
    CHECK(listener.elements[1][2] > 0);
    CHECK(listener.elements[1][2] <= listener.times[1] - listener.times[0]);
}

static void events_that_cannot_be_delivered_are_counted(void)
{
    enum { QUEUED = 65536, PARTITIONS = QUEUED + 10 };
    static char data[PARTITIONS], room[PARTITIONS];
    struct listener listener;
    MPI_Request requests[2];
    MPI_Psend_init(data, PARTITIONS, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(room, PARTITIONS, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    listen_for(&listener, "message_sent");
    MPI_Pready_range(0, PARTITIONS - 1, requests[0]);
    CHECK(listener.count == QUEUED && listener.dropped == 10);
    stop(&listener);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void a_program_with_threads_needs_thread_safe_callbacks(void)
{
    struct listener listener;
    MPI_Session session;
    MPI_Info info;
    listen_with(&listener, "collective_started", MPI_T_CB_REQUIRE_NONE, on_event);
    MPI_Barrier(WORLD);
    CHECK(listener.count == 1 && listener.safety == MPI_T_CB_REQUIRE_NONE);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Barrier(WORLD);
    CHECK(listener.count == 1 && listener.dropped == 1);
    OK(MPI_T_event_register_callback(listener.registration, MPI_T_CB_REQUIRE_THREAD_SAFE,
                                     MPI_INFO_NULL, &listener, on_event));
    MPI_Barrier(WORLD);
    CHECK(listener.count == 2 && listener.safety == MPI_T_CB_REQUIRE_THREAD_SAFE);
    stop(&listener);
    MPI_Session_finalize(&session);
}

static void hints_are_ignored_and_bad_arguments_refused(void)
{
    struct listener listener;
    MPI_Info infos[2];
    MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_THREAD_SAFE;
    int count;
    listen_for(&listener, "message_sent");
    MPI_T_event_registration registration = listener.registration;
    OK(MPI_T_event_handle_set_info(registration, MPI_INFO_ENV));
    OK(MPI_T_event_callback_set_info(registration, safety, MPI_INFO_ENV));
    OK(MPI_T_event_handle_get_info(registration, &infos[0]));
    OK(MPI_T_event_callback_get_info(registration, safety, &infos[1]));
    for (int i = 0; i < 2; i++) {
        MPI_Info_get_nkeys(infos[i], &count);
        CHECK_EQ(count, 0);
        MPI_Info_free(&infos[i]);
    }
    CHECK_EQ(MPI_T_event_register_callback(registration, 7, MPI_INFO_NULL, NULL, on_event),
             MPI_T_ERR_INVALID);
    OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, NULL, NULL));
    MPI_Sendrecv_replace(&count, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(listener.count == 0 && listener.dropped == 0);
    stop(&listener);

    CHECK_EQ(MPI_T_event_get_index("none", &count), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_event_handle_alloc(5, NULL, MPI_INFO_NULL, &registration),
             MPI_T_ERR_INVALID_INDEX);
    int results[] = {
        MPI_T_enum_get_info(MPI_T_ENUM_NULL, &count, NULL, NULL),
        MPI_T_enum_get_item(MPI_T_ENUM_NULL, 0, &count, NULL, NULL),
        MPI_T_event_handle_free(registration, NULL, NULL),
        MPI_T_event_handle_get_info(registration, infos),
        MPI_T_event_callback_set_info(registration, safety, MPI_INFO_NULL),
        MPI_T_event_set_dropped_handler(registration, NULL),
        MPI_T_event_read(NULL, 0, &count),
        MPI_T_event_get_source(NULL, &count),
    };
    for (int i = 0; i < LENGTH(results); i++)
        CHECK_EQ(results[i], MPI_T_ERR_INVALID_HANDLE);
}

int main(void)
{
    struct listener calls;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}));
    listen_for(&calls, "call_returned");
    MPI_Init(NULL, NULL);
    CHECK(calls.count == 1 && names(calls.elements[0][0], "MPI_Init"));
    stop(&calls);
    MPI_Comm_rank(WORLD, &rank);

    each_type_describes_itself_and_is_in_one_category();
    messages_are_events_at_both_ends();
    one_rank_alone_may_listen_to_collectives();
    one_sided_operations_are_events();
    a_callback_may_call_mpi_and_free_its_registration();
    events_that_cannot_be_delivered_are_counted();
    a_program_with_threads_needs_thread_safe_callbacks();
    hints_are_ignored_and_bad_arguments_refused();

    listen_for(&calls, "call_returned");
    MPI_Finalize();
    CHECK(calls.count == 1 && names(calls.elements[0][0], "MPI_Finalize"));
    OK(MPI_T_finalize());
    return 0;
}
