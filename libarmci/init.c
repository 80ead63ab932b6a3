/* Starting and ending ARMCI. */
#include "libarmci/group.h"
#include "libarmci/mutex.h"
#include "libarmci/node.h"
#include "libarmci/region.h"
#include "libarmci/transfer.h"

static bool started_mpi;

static void start_mpi(const char *call, int *argc, char ***argv, int thread_level)
{
    int running, provided;
    MPI_Initialized(&running);
    if (!running) {
        MPI_Init_thread(argc, argv, thread_level, &provided);
        started_mpi = true;
    }
    MPI_Query_thread(&provided);
    if (provided < thread_level)
        lam_armci_fail(call, "MPI was started with less thread support than this call asks for; "
                             "give MPI_Init_thread the same level");
    lam_armci.threaded = provided == MPI_THREAD_MULTIPLE;
}

static int start(const char *call, int *argc, char ***argv, int thread_level, MPI_Comm comm)
{
    start_mpi(call, argc, argv, thread_level);
    if (lam_armci.depth++ > 0)
        return 0;
    /* Every other communicator inherits this handler, so no MPI call here returns an error. */
    MPI_Comm own;
    MPI_Comm_dup(comm, &own);
    MPI_Comm_set_errhandler(own, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(own, &lam_armci.messages);
    MPI_Comm_rank(own, &lam_armci.all.rank);
    MPI_Comm_size(own, &lam_armci.all.size);
    lam_armci_nodes_create(call, own);
    lam_armci.all = lam_armci.default_group = lam_armci_group_create(own);
    return 0;
}

int ARMCI_Init(void)
{
    return start(__func__, NULL, NULL, MPI_THREAD_SINGLE, MPI_COMM_WORLD);
}

int ARMCI_Init_args(int *argc, char ***argv)
{
    return start(__func__, argc, argv, MPI_THREAD_SINGLE, MPI_COMM_WORLD);
}

int ARMCI_Init_thread(int thread_level)
{
    return start(__func__, NULL, NULL, thread_level, MPI_COMM_WORLD);
}

int ARMCI_Init_thread_comm(int thread_level, MPI_Comm comm)
{
    return start(__func__, NULL, NULL, thread_level, comm);
}

int ARMCI_Init_mpi_comm(MPI_Comm comm)
{
    start(__func__, NULL, NULL, MPI_THREAD_SINGLE, comm);
    return 1;
}

int ARMCI_Initialized(void)
{
    return lam_armci.depth > 0;
}

int ARMCI_Finalize(void)
{
    if (lam_armci.depth == 0 || --lam_armci.depth > 0)
        return 0;
    lam_armci_fence(LAM_ARMCI_EVERY_PROC);
    lam_armci_mutexes_finish();
    while (lam_armci_regions)
        lam_armci_region_destroy(lam_armci_regions);
    lam_armci_group_destroy(&lam_armci.all);
    MPI_Comm_free(&lam_armci.messages);
    lam_armci_nodes_destroy();
    if (started_mpi)
        MPI_Finalize();
    return 0;
}
