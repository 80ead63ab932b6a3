/* Connecting jobs that run already, and parting them again. */
#include "rpi/engine/connect.h"
#include "api/dynamic.h"
#include "api/error.h"
#include "libmpi/coll/coll.h"
#include "libmpi/constructors/create.h"
#include "libmpi/dynamic/port.h"
#include "libmpi/dynamic/settings.h"
#include "libmpi/error/errhandler.h"
#include "libmpi/info/hints.h"
#include "libmpi/p2p/request.h"

#include <errno.h>
#include <poll.h>

static int read_timeout(MPI_Info handle, long *seconds)
{
    struct lam_info *info;
    int rc = lam_arg_optional_info(handle, "info", &info);
    struct lam_error error;
    if (lam_hint_number(info, "timeout", 0, INT_MAX, seconds, &error) < 0)
        return lam_fail(MPI_ERR_INFO_VALUE, "timeout: %s", error.text);
    return rc;
}

/* Serves MPI_Comm_accept and MPI_Comm_connect. */
int lam_comm_meet(const char *port, MPI_Info info, int root, struct lam_comm *comm,
                  struct lam_comm **intercomm, bool accepting)
{
    struct lam_bridge bridge = {0};
    if (comm->rank == root) {
        long seconds = accepting ? 0 : lam_connect_timeout_s;
        int rc = read_timeout(info, &seconds);
        if (rc == MPI_SUCCESS)
            rc = accepting ? lam_port_accept(port, seconds, LAM_ANY, comm, &bridge)
                           : lam_port_connect(port, seconds, comm, &bridge);
        bridge.error = rc;
    }
    return lam_groups_join(comm, root, bridge, intercomm);
}

/* What both ends of MPI_Comm_join write to the program's socket. */
struct greeting {
    char protocol[8];
    uint64_t context;
    struct lam_rpi_address contact;
};

/* The socket may be a nonblocking one. */
static int swap_greetings(int socket, const struct greeting *ours, struct greeting *theirs,
                          struct lam_error *error)
{
    for (size_t sent = 0; sent < sizeof *ours;) {
        ssize_t bytes = send(socket, (const char *)ours + sent, sizeof *ours - sent, MSG_NOSIGNAL);
        if (bytes < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, -1);
        else if (bytes < 0 && errno != EINTR)
            return lam_error_errno(error, "cannot write to fd %d", socket);
        sent += (size_t)LAM_MAX(bytes, 0);
    }
    for (size_t got = 0; got < sizeof *theirs;) {
        poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, -1);
        ssize_t bytes = recv(socket, (char *)theirs + got, sizeof *theirs - got, 0);
        if (bytes == 0)
            return lam_error_set(error, "the other end has closed fd %d", socket);
        if (bytes < 0 && errno != EINTR && errno != EAGAIN)
            return lam_error_errno(error, "cannot read from fd %d", socket);
        got += (size_t)LAM_MAX(bytes, 0);
    }
    if (memcmp(theirs->protocol, ours->protocol, sizeof ours->protocol) != 0)
        return lam_error_set(error, "the other end of fd %d is not in MPI_Comm_join", socket);
    return 0;
}

int lam_comm_join(int socket, struct lam_comm **intercomm)
{
    struct greeting ours = {.protocol = "lamina1"}, theirs;
    int rc = lam_port_own_address(&ours.contact);
    if (rc != MPI_SUCCESS)
        return rc;
    ours.context = lam_context_fresh();
    struct lam_error error;
    lam_engine_leave(&lam_engine);
    rc = swap_greetings(socket, &ours, &theirs, &error);
    lam_engine_reenter(&lam_engine);
    if (rc < 0)
        return lam_fail(MPI_ERR_OTHER, "%s", error.text);
    *intercomm =
        lam_bridge_to(lam_process_add(&lam_engine, &theirs.contact), ours.context + theirs.context)
            .comm;
    return lam_errhandler_set(&(*intercomm)->object,
                              lam_comm_self ? lam_comm_self->errhandler : lam_errhandler_initial());
}

/* The table has the requests that the program has freed, too. */
static bool has_no_pending_request(void *subject)
{
    const struct lam_comm *comm = subject;
    if (comm->object.holds == 1 && comm->uses == 1)
        return true;
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST)
        if (request->about.comm == comm && request->active &&
            !lam_transfer_done(&request->transfer))
            return false;
    return true;
}

static void drop_contacts(const struct lam_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        lam_process_disconnect(&lam_engine, group->processes[rank]);
}

int lam_comm_disconnect(struct lam_comm *comm)
{
    int rc = lam_comm_retire(comm);
    if (rc != MPI_SUCCESS)
        return rc;
    lam_sides_cover(&lam_engine);
    lam_wait_in(comm->engine, &(struct lam_wait){has_no_pending_request, comm,
                                                 .spans_engines = comm->engine != &lam_engine});
    lam_sides_uncover(&lam_engine);
    /* Whatever it returns, the others are done with us: a peer that fails it has gone. */
    lam_coll_barrier(comm);
    /* A process that another communicator still needs is dialled again by its next message. */
    drop_contacts(comm->group);
    drop_contacts(comm->remote);
    lam_comm_release(comm);
    return MPI_SUCCESS;
}
