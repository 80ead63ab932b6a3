/* Keeps the session directory, its sockets and its files. */
#include "lamd/services/directory.h"

#include "liblam/universe/session.h"
#include "liblam/universe/session_socket.h"
#include "liblam/util/list.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/net/acceptor.h"
#include "lamd/net/link.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct kept_file {
    struct lam_list link;
    char *path, *text;
};

static struct lam_list kept_files = {&kept_files, &kept_files};
static int directory_lock, file_listener, abstract_listener;
static char *socket_path;
static struct lam_acceptor *file_acceptor;
static void (*admit)(int socket);

int lam_directory_open(int lock, struct lam_error *error)
{
    directory_lock = lock;
    socket_path = lam_session_socket_path(lamd.session);
    /* If another user has taken this name, the daemon does without it. */
    abstract_listener = lam_session_listen(lamd.session, LAM_SOCKET_ABSTRACT, error);
    file_listener = lam_session_listen(lamd.session, LAM_SOCKET_FILE, error);
    lam_log_keep_in(directory_lock);
    return file_listener < 0 ? -1 : 0;
}

static int listen_again(struct lam_error *error)
{
    unlink(socket_path);
    int listener = lam_session_listen(lamd.session, LAM_SOCKET_FILE, error);
    if (listener < 0)
        return -1;
    lam_acceptor_destroy(file_acceptor);
    file_acceptor = lam_acceptor_create(listener, admit);
    return 0;
}

int lam_directory_restore(struct lam_error *error)
{
    bool gone = !lam_session_is_held(lamd.session, directory_lock);
    if (gone) {
        int lock = lam_session_recreate(lamd.session, error);
        if (lock < 0)
            return -1;
        close(directory_lock);
        directory_lock = lock;
    }
    lam_log_keep_in(directory_lock);
    if ((gone || access(socket_path, F_OK) < 0) && listen_again(error) < 0)
        return -1;
    LAM_LIST_EACH(file, &kept_files, struct kept_file, link)
        if (symlink(file->text, file->path) < 0 && errno != EEXIST)
            return lam_error_errno(error, "cannot make %s", file->path);
    return 0;
}

/* A service that needs the directory reports the failure. */
static void restore_if_possible(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    struct lam_error ignored;
    lam_directory_restore(&ignored);
}

/* This client found no socket file. */
static void admit_by_abstract_name(int socket)
{
    restore_if_possible(-1, 0, NULL);
    admit(socket);
}

void lam_directory_serve(void (*accepted)(int socket))
{
    admit = accepted;
    file_acceptor = lam_acceptor_create(file_listener, admit);
    if (abstract_listener >= 0)
        lam_acceptor_create(abstract_listener, admit_by_abstract_name);
    lam_timer_start(event_new(lamd.base, -1, EV_PERSIST, restore_if_possible, NULL), 1000);
}

void lam_directory_keep(const char *path, const char *text)
{
    struct kept_file *file = lam_allocate(1, sizeof *file);
    *file = (struct kept_file){.path = lam_text_copy(path), .text = lam_text_copy(text)};
    lam_list_append(&kept_files, &file->link);
}

void lam_directory_release(const char *path)
{
    LAM_LIST_EACH(file, &kept_files, struct kept_file, link)
        if (strcmp(file->path, path) == 0) {
            lam_list_remove(&file->link);
            free(file->path);
            free(file->text);
            free(file);
        }
}

void lam_directory_close(void)
{
    if (lam_session_is_held(lamd.session, directory_lock))
        lam_session_remove(lamd.session);
}
