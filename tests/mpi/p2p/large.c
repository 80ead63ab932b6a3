/* The large-count twins, and a message of more than 2^31 elements.
 *
 * rpi: all
 */
#include "pattern.h"

/* The types repeat one small block, so that the test needs time but no memory. The receiver's has
 * a block of its own at the end, to show that the last bytes went to the last place. */
static void counts_past_two_to_the_31_are_exact(void)
{
    enum { BLOCK = 1 << 16 };
    const MPI_Count blocks = ((MPI_Count)1 << 31) / BLOCK + 1;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE}, type;
    MPI_Type_create_hvector_c(blocks, BLOCK, 0, MPI_BYTE, &parts[0]);
    MPI_Type_create_struct_c(2, (MPI_Count[]){1, 5}, (MPI_Count[]){0, BLOCK}, parts, &type);
    MPI_Type_commit(&type);
    unsigned char *data = rank == 0 ? patterned(BLOCK + 5, 1) : blank(BLOCK + 5);
    if (rank == 0) {
        MPI_Send_c(data, 1, type, 1, 0, WORLD);
    } else {
        MPI_Status status;
        MPI_Count count;
        MPI_Recv_c(data, 1, type, 0, 0, WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &count);
        CHECK_EQ(count, blocks * BLOCK + 5);
        CHECK_EQ(count_of(&status, MPI_BYTE), MPI_UNDEFINED);
        check_pattern(data, BLOCK + 5, 1);
    }
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&type);
    free(data);
}

static void every_twin_moves_its_data(void)
{
    enum { SENDS = 11 };
    int peer = 1 - rank, out[SENDS], in[SENDS], bytes;
    MPI_Request requests[SENDS + 8];
    void *attached;
    MPI_Buffer_attach_c(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < SENDS; i++) {
        out[i] = 100 + i;
        MPI_Irecv_c(&in[i], 1, MPI_INT, peer, i, WORLD, &requests[8 + i]);
    }
    MPI_Barrier(WORLD);
    MPI_Send_init_c(&out[0], 1, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Ssend_init_c(&out[1], 1, MPI_INT, peer, 1, WORLD, &requests[1]);
    MPI_Bsend_init_c(&out[2], 1, MPI_INT, peer, 2, WORLD, &requests[2]);
    MPI_Rsend_init_c(&out[3], 1, MPI_INT, peer, 3, WORLD, &requests[3]);
    MPI_Startall(4, requests);
    MPI_Isend_c(&out[4], 1, MPI_INT, peer, 4, WORLD, &requests[4]);
    MPI_Issend_c(&out[5], 1, MPI_INT, peer, 5, WORLD, &requests[5]);
    MPI_Ibsend_c(&out[6], 1, MPI_INT, peer, 6, WORLD, &requests[6]);
    MPI_Irsend_c(&out[7], 1, MPI_INT, peer, 7, WORLD, &requests[7]);
    MPI_Ssend_c(&out[8], 1, MPI_INT, peer, 8, WORLD);
    MPI_Bsend_c(&out[9], 1, MPI_INT, peer, 9, WORLD);
    MPI_Rsend_c(&out[10], 1, MPI_INT, peer, 10, WORLD);
    MPI_Waitall(SENDS + 8, requests, MPI_STATUSES_IGNORE);
    CHECK(memcmp(in, out, sizeof in) == 0);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
    MPI_Buffer_detach(&attached, &bytes);
}

static void every_twin_receives_its_data(void)
{
    int peer = 1 - rank, in[7] = {rank, rank};
    MPI_Request requests[4];
    MPI_Message messages[2];
    MPI_Sendrecv_replace_c(&in[0], 1, MPI_INT, peer, 0, peer, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv_replace_c(&in[1], 1, MPI_INT, peer, 0, peer, 0, WORLD, &requests[0]);
    MPI_Sendrecv_c(&rank, 1, MPI_INT, peer, 0, &in[2], 1, MPI_INT, peer, 0, WORLD,
                   MPI_STATUS_IGNORE);
    MPI_Isendrecv_c(&rank, 1, MPI_INT, peer, 0, &in[3], 1, MPI_INT, peer, 0, WORLD, &requests[1]);
    MPI_Recv_init_c(&in[4], 1, MPI_INT, peer, 0, WORLD, &requests[2]);
    MPI_Start(&requests[2]);
    for (int i = 0; i < 3; i++)
        MPI_Send(&rank, 1, MPI_INT, peer, 0, WORLD);
    MPI_Mprobe(peer, 0, WORLD, &messages[0], MPI_STATUS_IGNORE);
    MPI_Mprobe(peer, 0, WORLD, &messages[1], MPI_STATUS_IGNORE);
    MPI_Mrecv_c(&in[5], 1, MPI_INT, &messages[0], MPI_STATUS_IGNORE);
    MPI_Imrecv_c(&in[6], 1, MPI_INT, &messages[1], &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[2]);
    for (int i = 0; i < LENGTH(in); i++)
        CHECK_EQ(in[i], peer);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(counts_past_two_to_the_31_are_exact),
        CASE(every_twin_moves_its_data),
        CASE(every_twin_receives_its_data),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
