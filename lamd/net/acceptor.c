/* Accepts connections. While no descriptor is left it pauses, since the listener stays readable. */
#include "lamd/net/acceptor.h"

#include "lamd/core/daemon.h"
#include "liblam/util/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ACCEPT_PAUSE_MS = 100 };

struct lam_acceptor {
    struct event *readable, *pause;
    void (*accepted)(int socket);
};

static void resume_accepting(evutil_socket_t unused, short what, void *acceptor)
{
    (void)unused, (void)what;
    event_add(((struct lam_acceptor *)acceptor)->readable, NULL);
}

static void on_connection(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct lam_acceptor *acceptor = context;
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        acceptor->accepted(socket);
    } else if (errno == EMFILE || errno == ENFILE) {
        event_del(acceptor->readable);
        lam_timer_start(acceptor->pause, ACCEPT_PAUSE_MS);
    }
}

struct lam_acceptor *lam_acceptor_create(int listener, void (*accepted)(int socket))
{
    struct lam_acceptor *acceptor = lam_allocate(1, sizeof *acceptor);
    acceptor->accepted = accepted;
    acceptor->readable =
        event_new(lamd.base, listener, EV_READ | EV_PERSIST, on_connection, acceptor);
    acceptor->pause = evtimer_new(lamd.base, resume_accepting, acceptor);
    event_add(acceptor->readable, NULL);
    return acceptor;
}

void lam_acceptor_destroy(struct lam_acceptor *acceptor)
{
    int listener = event_get_fd(acceptor->readable);
    event_free(acceptor->readable);
    event_free(acceptor->pause);
    close(listener);
    free(acceptor);
}
