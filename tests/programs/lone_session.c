/* lone_session STEP...: takes each step in turn, so that ranks can use MPI in different ways.
 *
 *   self    opens a session, uses a communicator of mpi://SELF, and closes the session
 *   pair    the same with ranks 0 and 1 of mpi://WORLD
 *   bridge  the same with an intercommunicator between ranks 0 and 1, which is not used
 *   init    MPI_Init, and a message between all ranks
 *   end     MPI_Finalize
 *   open    opens a session and leaves it open, for `close`
 *   world   MPI_Init alone
 *   stay    waits until standard input ends
 *   fail    exits with status 3 */
#include "check.h"

#include <stdbool.h>

static MPI_Session open_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return session;
}

static void sum_in_session(bool in_pair)
{
    MPI_Session session = open_session();
    MPI_Group set, members;
    MPI_Comm comm;
    int count = in_pair ? 2 : 1, sum = 0;
    MPI_Group_from_session_pset(session, in_pair ? "mpi://WORLD" : "mpi://SELF", &set);
    MPI_Group_incl(set, count, (int[]){0, 1}, &members);
    MPI_Comm_create_from_group(members, "lone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, comm);
    printf("sum %d\n", sum);
    fflush(stdout);
    MPI_Comm_free(&comm);
    MPI_Group_free(&members);
    MPI_Group_free(&set);
    MPI_Session_finalize(&session);
}

static void bridge_in_session(void)
{
    MPI_Session session = open_session();
    MPI_Group set, local, remote;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &set);
    MPI_Group_rank(set, &rank);
    MPI_Group_incl(set, 1, &rank, &local);
    MPI_Group_incl(set, 1, &(int){1 - rank}, &remote);
    MPI_Intercomm_create_from_groups(local, 0, remote, 0, "lone", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    MPI_Session kept = MPI_SESSION_NULL;
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (strcmp(*step, "self") == 0 || strcmp(*step, "pair") == 0) {
            sum_in_session(strcmp(*step, "pair") == 0);
        } else if (strcmp(*step, "bridge") == 0) {
            bridge_in_session();
        } else if (strcmp(*step, "fail") == 0) {
            return 3;
        } else if (strcmp(*step, "world") == 0) {
            MPI_Init(NULL, NULL);
        } else if (strcmp(*step, "init") == 0) {
            MPI_Init(NULL, NULL);
            MPI_Allreduce(&(int){1}, &size, 1, MPI_INT, MPI_SUM, WORLD);
        } else if (strcmp(*step, "end") == 0) {
            MPI_Finalize();
        } else if (strcmp(*step, "open") == 0) {
            kept = open_session();
        } else if (strcmp(*step, "close") == 0) {
            MPI_Session_finalize(&kept);
        } else {
            CHECK(strcmp(*step, "stay") == 0);
            while (getchar() != EOF)
                continue;
        }
    }
    return 0;
}
