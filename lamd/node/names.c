/* Published names. The file name-HASH is a symbolic link whose target is the port, because making
 * and reading one is a single step. */
#include "lamd/node/names.h"

#include "liblam/protocol/round.h"
#include "liblam/universe/session.h"
#include "liblam/universe/session_socket.h"
#include "liblam/util/text.h"

#include "lamd/core/daemon.h"
#include "lamd/node/job.h"
#include "lamd/services/directory.h"
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A daemon puts back a file of its own that is removed. So to unpublish the name of another
 * universe, a daemon replaces the link's target by this. */
#define UNPUBLISHED "(unpublished)"

struct publication {
    struct lam_list link;
    uint64_t job;
    char *path;
};

static struct lam_list publications = {&publications, &publications};

static char *path_of(const char *session, const char *name)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char hex[2 * sizeof hash + 1];
    if (sodium_init() < 0)
        abort();
    crypto_generichash(hash, sizeof hash, (const unsigned char *)name, strlen(name), NULL, 0);
    return lam_format("%s/name-%s", session, sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

/* The path of the name's file in any live session, with its port; or NULL. */
static char *find(const char *name, char port[LAM_PORT_BYTES])
{
    const char **sessions = lam_session_list();
    char *found = NULL;
    for (const char **session = sessions; *session && !found; session++) {
        char *path = path_of(*session, name);
        ssize_t length = readlink(path, port, LAM_PORT_BYTES - 1);
        port[LAM_MAX(length, 0)] = '\0';
        if (length > 0 && strcmp(port, UNPUBLISHED) != 0 && lam_session_daemon(*session))
            found = path;
        else
            free(path);
    }
    lam_texts_destroy(sessions);
    return found;
}

static void withdraw(struct publication *publication)
{
    lam_directory_release(publication->path);
    unlink(publication->path);
    lam_list_remove(&publication->link);
    free(publication->path);
    free(publication);
}

static struct publication *own_publication(const char *path)
{
    LAM_LIST_EACH(publication, &publications, struct publication, link)
        if (strcmp(publication->path, path) == 0)
            return publication;
    return NULL;
}

static bool is_unpublished(const char *path)
{
    char target[sizeof UNPUBLISHED + 1] = "";
    return readlink(path, target, sizeof UNPUBLISHED) > 0 && strcmp(target, UNPUBLISHED) == 0;
}

static int publish(uint64_t job, const char *path, const char *port, struct lam_error *error)
{
    if (!lam_node_jobs_find(job))
        return lam_error_set(error, "the job has ended");
    if (lam_directory_restore(error) < 0)
        return -1;
    struct publication *publication = own_publication(path);
    if (publication && is_unpublished(path))
        withdraw(publication);
    if (symlink(port, path) < 0)
        return lam_error_set(error, "%s", strerror(errno));
    lam_directory_keep(path, port);
    publication = lam_allocate(1, sizeof *publication);
    *publication = (struct publication){.job = job, .path = lam_text_copy(path)};
    lam_list_append(&publications, &publication->link);
    return 0;
}

void lam_names_serve_publish(struct lam_asker asker, struct lam_wire *question)
{
    uint64_t job = lam_wire_get_number(question);
    const char *name = lam_wire_get_text(question), *port = lam_wire_get_text(question);
    char *path = path_of(lamd.session, name);
    struct lam_error error;
    if (publish(job, path, port, &error) < 0)
        lam_answer_error(asker, "cannot publish the name \"%s\": %s", name, error.text);
    else
        lam_answer(asker, NULL);
    free(path);
}

/* Without its directory the daemon cannot tell what is published, and answers so. */
static bool has_directory(struct lam_asker asker)
{
    struct lam_error error;
    if (lam_directory_restore(&error) == 0)
        return true;
    lam_answer_error(asker, "%s", error.text);
    return false;
}

static bool unpublish(const char *path)
{
    struct publication *publication = own_publication(path);
    if (publication) {
        withdraw(publication);
        return true;
    }
    char *mark = lam_format("%s.new", path);
    bool marked = symlink(UNPUBLISHED, mark) == 0 && rename(mark, path) == 0;
    free(mark);
    return marked;
}

void lam_names_serve_unpublish(struct lam_asker asker, struct lam_wire *question)
{
    if (!has_directory(asker))
        return;
    char port[LAM_PORT_BYTES];
    char *path = find(lam_wire_get_text(question), port);
    bool removed = path && strcmp(port, lam_wire_get_text(question)) == 0 && unpublish(path);
    free(path);
    lam_answer(asker, removed ? LAM_WIRE(LAM_NUMBER(true)) : NULL);
}

void lam_names_serve_lookup(struct lam_asker asker, struct lam_wire *question)
{
    if (!has_directory(asker))
        return;
    char port[LAM_PORT_BYTES];
    char *path = find(lam_wire_get_text(question), port);
    lam_answer(asker, path ? LAM_WIRE(LAM_TEXT(port)) : NULL);
    free(path);
}

void lam_names_withdraw(uint64_t job)
{
    LAM_LIST_EACH(publication, &publications, struct publication, link)
        if (lam_round_belongs(job, publication->job))
            withdraw(publication);
}
