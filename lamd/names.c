/* Published names. The file name-HASH is a symbolic link whose target is the port, because making
 * and reading one is a single step. */
#include "lamd/names.h"

#include "lamd/crew.h"
#include "lamd/daemon.h"
#include "liblam/session.h"
#include "liblam/text.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
        if (length > 0 && lam_session_daemon(*session))
            found = path;
        else
            free(path);
    }
    lam_texts_destroy(sessions);
    return found;
}

static void forget(struct publication *publication)
{
    lam_list_remove(&publication->link);
    free(publication->path);
    free(publication);
}

static void forget_path(const char *path)
{
    LAM_LIST_EACH(publication, &publications, struct publication, link)
        if (strcmp(publication->path, path) == 0)
            forget(publication);
}

void lam_names_serve_publish(struct lam_asker asker, struct lam_wire *question)
{
    uint64_t job = lam_wire_get_number(question);
    const char *name = lam_wire_get_text(question), *port = lam_wire_get_text(question);
    char *path = path_of(lamd.session, name);
    if (!lam_crews_find(job) || symlink(port, path) < 0) {
        lam_answer_error(asker, "cannot publish the name \"%s\": %s", name, strerror(errno));
        free(path);
        return;
    }
    forget_path(path);
    struct publication *publication = lam_allocate(1, sizeof *publication);
    *publication = (struct publication){.job = job, .path = path};
    lam_list_append(&publications, &publication->link);
    lam_answer(asker, NULL);
}

void lam_names_serve_unpublish(struct lam_asker asker, struct lam_wire *question)
{
    char port[LAM_PORT_BYTES];
    char *path = find(lam_wire_get_text(question), port);
    bool removed = path && strcmp(port, lam_wire_get_text(question)) == 0 && unlink(path) == 0;
    if (removed)
        forget_path(path);
    free(path);
    lam_answer(asker, removed ? LAM_WIRE(LAM_NUMBER(true)) : NULL);
}

void lam_names_serve_lookup(struct lam_asker asker, struct lam_wire *question)
{
    char port[LAM_PORT_BYTES];
    char *path = find(lam_wire_get_text(question), port);
    lam_answer(asker, path ? LAM_WIRE(LAM_TEXT(port)) : NULL);
    free(path);
}

void lam_names_withdraw(uint64_t job)
{
    LAM_LIST_EACH(publication, &publications, struct publication, link)
        if (publication->job == job) {
            unlink(publication->path);
            forget(publication);
        }
}
