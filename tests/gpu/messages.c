/* Point-to-point messages round a ring, in every mode. mixes.h says how they are checked. */
#include "tests/gpu/mixes.h"

enum { TAG = 7 };
enum mode { STANDARD, SYNCHRONOUS, READY, BUFFERED, MODES };

static void await(MPI_Request *receive)
{
    MPI_Status status;
    MPI_Wait(receive, &status);
    note(status.MPI_SOURCE);
    note(status.MPI_TAG);
    note_status(&status, ITEM);
}

static MPI_Request post(item *in, int n)
{
    MPI_Request request;
    MPI_Irecv(in, n, ITEM, left, TAG, WORLD, &request);
    return request;
}

static MPI_Request offer(const item *out, int n)
{
    MPI_Request request;
    MPI_Isend(out, n, ITEM, right, TAG, WORLD, &request);
    return request;
}

static void detach(void)
{
    void *address;
    int bytes;
    MPI_Buffer_detach(&address, &bytes);
}

SCENARIO(a_message_arrives_at_any_size, LONGEST, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Status status;
    if (rank == 0)
        MPI_Send(out, n, ITEM, 1, TAG, WORLD);
    if (rank == 1) {
        MPI_Recv(in, n, ITEM, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        note_status(&status, ITEM);
    }
}

/* In each form the source is overwritten as soon as the send allows. */
SCENARIO(each_mode_sends_in_each_form, MEDIUM, 3 * MODES)
{
    static __typeof__(&MPI_Send) const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    static __typeof__(&MPI_Isend) const with_request[][MODES] = {
        {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend},
        {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}};
    int mode = variant % MODES, form = variant / MODES;
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request receive = post(in, n), send = MPI_REQUEST_NULL;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Barrier(WORLD);
    if (form == 0)
        blocking[mode](out, n, ITEM, right, TAG, WORLD);
    else
        with_request[form - 1][mode](out, n, ITEM, right, TAG, WORLD, &send);
    if (form == 2)
        MPI_Start(&send);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    refill(out);
    await(&receive);
    if (form == 2)
        MPI_Request_free(&send);
    detach();
}

SCENARIO(a_buffered_message_outlives_its_source, MEDIUM, 2)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    int bytes = n * sizeof(item) + MPI_BSEND_OVERHEAD, detached_bytes;
    struct block space = allocate(trial.mix && variant ? trial.mix->kinds[SINK] : HOST, bytes);
    void *detached;
    MPI_Buffer_attach(space.at, bytes);
    MPI_Bsend(out, n, ITEM, right, TAG, WORLD);
    refill(out);
    MPI_Barrier(WORLD);
    MPI_Recv(in, n, ITEM, left, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&detached, &detached_bytes);
    CHECK(detached == space.at && detached_bytes == bytes);
    release(space);
}

SCENARIO(each_start_takes_the_data_anew, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request requests[2];
    MPI_Send_init(out, n, ITEM, right, TAG, WORLD, &requests[0]);
    MPI_Recv_init(in, n, ITEM, left, TAG, WORLD, &requests[1]);
    for (int round = 0; round < 2; round++) {
        for_each_buffer(refill);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        look(in);
    }
    refill(in); /* An inactive request writes nothing. */
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* A partition is written after the start, and is read before the wait. */
SCENARIO(partitions_move_one_by_one, MEDIUM, 1)
{
    enum { PARTS = 4 };
    item *out = buffer(SOURCE, PARTS * n), *in = buffer(SINK, PARTS * n);
    item *fresh = buffer(ON_HOST, PARTS * n), *early = buffer(ON_HOST, 2 * n);
    size_t part_bytes = n * sizeof(item);
    MPI_Request requests[2];
    MPI_Psend_init(out, PARTS, n, ITEM, right, TAG, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, PARTS / 2, 2 * n, ITEM, left, TAG, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 2; round++) {
        for_each_buffer(refill);
        MPI_Startall(2, requests);
        copy(out + 3 * n, fresh + 3 * n, part_bytes);
        MPI_Pready(3, requests[0]);
        copy(out, fresh, 2 * part_bytes);
        MPI_Pready_range(0, 1, requests[0]);
        copy(out + 2 * n, fresh + 2 * n, part_bytes);
        MPI_Pready_list(1, (int[]){2}, requests[0]);
        for (int arrived = 0; !arrived;)
            MPI_Parrived(requests[1], 1, &arrived);
        copy(early, in + 2 * n, 2 * part_bytes);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for_each_buffer(look);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

SCENARIO(a_probe_gives_the_true_size, MEDIUM, 3)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request send = offer(out, n), receive = MPI_REQUEST_NULL;
    MPI_Message message;
    MPI_Status status;
    if (variant == 0) {
        MPI_Probe(left, TAG, WORLD, &status);
        receive = post(in, n);
    } else if (variant == 1) {
        MPI_Mprobe(left, TAG, WORLD, &message, &status);
        MPI_Mrecv(in, n, ITEM, &message, MPI_STATUS_IGNORE);
    } else {
        for (int found = 0; !found;)
            MPI_Improbe(left, TAG, WORLD, &found, &message, &status);
        MPI_Imrecv(in, n, ITEM, &message, &receive);
    }
    note_status(&status, ITEM);
    await(&receive);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

/* With the right neighbour, with itself, and with nobody at the ends of a line. */
SCENARIO(sendrecv_exchanges_and_replaces, MEDIUM, 4 * 3)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    int to = (int[]){right, rank, right ? right : MPI_PROC_NULL}[variant / 4];
    int from = (int[]){left, rank, rank ? left : MPI_PROC_NULL}[variant / 4];
    MPI_Request request;
    MPI_Status status;
    MPI_Comm comm = WORLD;
    if (variant % 4 == 0)
        MPI_Sendrecv(out, n, ITEM, to, TAG, in, n, ITEM, from, TAG, comm, &status);
    else if (variant % 4 == 1)
        MPI_Sendrecv_replace(in, n, ITEM, to, TAG, from, TAG, comm, &status);
    else if (variant % 4 == 2)
        MPI_Isendrecv(out, n, ITEM, to, TAG, in, n, ITEM, from, TAG, comm, &request);
    else
        MPI_Isendrecv_replace(in, n, ITEM, to, TAG, from, TAG, comm, &request);
    if (variant % 4 >= 2)
        MPI_Wait(&request, &status);
    note_status(&status, ITEM);
    if (to == rank) /* Replacing by itself has changed nothing. */
        MPI_Sendrecv_c(in, n, ITEM, to, TAG, out, n, ITEM, from, TAG, comm, MPI_STATUS_IGNORE);
}

static bool reported_complete(MPI_Request *request)
{
    int done = 0, index;
    MPI_Status status;
    switch (variant) {
    case 0:
        return MPI_Test(request, &done, &status), done;
    case 1:
        return MPI_Testany(1, request, &index, &done, &status), done;
    case 2:
        return MPI_Testall(1, request, &done, &status), done;
    case 3:
        return MPI_Testsome(1, request, &done, &index, &status), done;
    case 4:
        return MPI_Waitany(1, request, &index, &status), true;
    case 5:
        return MPI_Waitsome(1, request, &done, &index, &status), true;
    case 6:
        return MPI_Request_get_status(*request, &done, &status), done;
    default:
        return MPI_Request_get_status_all(1, request, &done, &status), done;
    }
}

SCENARIO(the_data_is_there_whichever_call_reports_it, MEDIUM, 8)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request requests[] = {post(in, n), offer(out, n)};
    while (!reported_complete(&requests[0]))
        continue;
    look(in);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

SCENARIO(a_short_message_leaves_the_rest_untouched, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n + 9);
    MPI_Request receive = post(in, n + 9);
    MPI_Send(out, n / 2, ITEM, right, TAG, WORLD);
    await(&receive);
}

SCENARIO(truncation_writes_nothing_past_the_buffer, LONG, 1)
{
    item *out = buffer(SOURCE, n + 1), *in = buffer(SINK, n / 2);
    MPI_Request send = offer(out, n + 1);
    expect_errors();
    CHECK_ERROR(MPI_Recv(in, n / 2, ITEM, left, TAG, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
                "");
    CHECK_EQ(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
}

SCENARIO(a_long_message_is_not_overtaken, LONG, 1)
{
    item *out = buffer(SOURCE, n + 1), *plain = buffer(ON_HOST, 2);
    item *in = buffer(SINK, n + 3);
    MPI_Request sends[] = {offer(out, n), offer(plain, 2), offer(out + n, 1)};
    MPI_Request receives[] = {post(in, n), post(in + n, 2), post(in + n + 2, 1)};
    for (int i = LENGTH(receives); i-- > 0;)
        await(&receives[i]);
    MPI_Waitall(LENGTH(sends), sends, MPI_STATUSES_IGNORE);
}

SCENARIO(a_cancelled_transfer_moves_nothing, MEDIUM, 2)
{
    item *out = buffer(SOURCE, n), *unused = buffer(variant ? SOURCE : SINK, n);
    item *in = buffer(SINK, n);
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    if (variant)
        MPI_Issend(unused, n, ITEM, right, TAG, WORLD, &request);
    else
        request = post(unused, n);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    MPI_Barrier(WORLD);
    MPI_Sendrecv(out, n, ITEM, right, TAG, in, n, ITEM, left, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

SCENARIO(a_freed_send_goes_on, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request send = offer(out, n);
    MPI_Request_free(&send);
    MPI_Recv(in, n, ITEM, left, TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

/* The sender goes on only once the data is taken, while the receiver is in another call. */
SCENARIO(a_pending_receive_needs_no_wait_of_its_own, LONG, 1)
{
    item *out = buffer(SOURCE, n), *in = buffer(SINK, n);
    MPI_Request receive = rank == 1 ? post(in, n) : MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Ssend(out, n, ITEM, right, TAG, WORLD);
    MPI_Barrier(WORLD);
    await(&receive);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(a_message_arrives_at_any_size),
        CASE(each_mode_sends_in_each_form),
        CASE(a_buffered_message_outlives_its_source),
        CASE(each_start_takes_the_data_anew),
        CASE(partitions_move_one_by_one),
        CASE(a_probe_gives_the_true_size),
        CASE(sendrecv_exchanges_and_replaces),
        CASE(the_data_is_there_whichever_call_reports_it),
        CASE(a_short_message_leaves_the_rest_untouched),
        CASE(truncation_writes_nothing_past_the_buffer),
        CASE(a_long_message_is_not_overtaken),
        CASE(a_cancelled_transfer_moves_nothing),
        CASE(a_freed_send_goes_on),
        CASE(a_pending_receive_needs_no_wait_of_its_own),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
