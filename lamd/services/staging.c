/* Reads, stores and removes the pieces of shipped programs. */
#include "lamd/services/staging.h"

#include "liblam/util/checksum.h"
#include "liblam/util/path.h"
#include "liblam/util/system.h"

#include "lamd/core/daemon.h"
#include "lamd/net/link.h"
#include "lamd/services/client.h"
#include "lamd/services/directory.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FETCH_BYTES = 1 << 20 };

struct staging_area {
    struct lam_list link;
    uint64_t id;
    int sender; /* A slot. */
};

static struct lam_list areas = {&areas, &areas};

static char *folder_of(uint64_t staging_id)
{
    return lam_format("%s/staged-%" PRIx64, lamd.session, staging_id);
}

/* ps shows the program's own name. The hash keeps those from different folders apart. */
char *lam_staging_path(uint64_t staging_id, const char *name)
{
    char *folder = folder_of(staging_id);
    char *path = lam_format("%s/%.200s-%" PRIx64, folder, basename(name),
                            (uint64_t)XXH64(name, strlen(name), 0));
    free(folder);
    return path;
}

static void destroy(struct staging_area *area)
{
    char *folder = folder_of(area->id);
    lam_path_remove(folder);
    free(folder);
    lam_list_remove(&area->link);
    free(area);
}

static void discard(uint64_t id)
{
    LAM_LIST_EACH(area, &areas, struct staging_area, link)
        if (area->id == id)
            destroy(area);
}

void lam_staging_claim(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    if (!client->staging_id)
        client->staging_id = lam_random() | 1;
    lam_link_send(client->link, LAM_REPLY, LAM_WIRE(LAM_NUMBER(client->staging_id)));
}

void lam_staging_release(uint64_t staging_id)
{
    if (!staging_id)
        return;
    discard(staging_id);
    int *slots = lam_allocate(lamd.universe.count, sizeof *slots);
    for (int slot = 0; slot < lamd.universe.count; slot++)
        slots[slot] = slot;
    /* No question has serial 0, so the answers are dropped. */
    lam_route_multicast(
        slots, lamd.universe.count, LAM_ROUTE_QUESTION,
        LAM_WIRE(LAM_NUMBER(0), LAM_NUMBER(LAM_SERVICE_DISCARD), LAM_NUMBER(staging_id)));
    free(slots);
}

void lam_staging_serve_discard(struct lam_asker asker, struct lam_wire *question)
{
    discard(lam_wire_get_number(question));
    lam_answer(asker, NULL);
}

void lam_staging_lose_node(int slot)
{
    LAM_LIST_EACH(area, &areas, struct staging_area, link)
        if (area->sender == slot)
            destroy(area);
}

void lam_staging_serve_fetch(struct lam_asker asker, struct lam_wire *question)
{
    const char *path = lam_wire_get_text(question);
    char *bytes = lam_allocate(FETCH_BYTES, 1);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : pread(file, bytes, FETCH_BYTES, lam_wire_get_number(question));
    if (length < 0)
        lam_answer_error(asker, "cannot read %s on %s: %s", path,
                         lam_node_label(lamd.universe.self).text, strerror(errno));
    else
        lam_answer(asker, LAM_WIRE(LAM_BYTES(bytes, length)));
    if (file >= 0)
        close(file);
    free(bytes);
}

static int append(const char *path, int64_t offset, const void *bytes, size_t length,
                  struct lam_error *error)
{
    /* If the earlier pieces have been removed, the rest must not pass for the program. */
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | (offset ? 0 : O_CREAT), S_IRWXU);
    int rc = 0;
    if (file < 0 || lam_write_all(file, bytes, length) < 0)
        rc = lam_error_errno(error, "cannot write %s on %s", path,
                             lam_node_label(lamd.universe.self).text);
    if (file >= 0)
        close(file);
    return rc;
}

void lam_staging_serve_store(struct lam_asker asker, struct lam_wire *question)
{
    uint64_t id = lam_wire_get_number(question);
    char *folder = folder_of(id), *path = lam_staging_path(id, lam_wire_get_text(question));
    int64_t offset = lam_wire_get_number(question);
    size_t length;
    const void *bytes = lam_wire_get_bytes(question, &length);
    struct lam_error error;
    int rc = lam_directory_restore(&error);
    if (rc == 0 && mkdir(folder, S_IRWXU) == 0) {
        struct staging_area *area = lam_allocate(1, sizeof *area);
        *area = (struct staging_area){.id = id, .sender = asker.slot};
        lam_list_append(&areas, &area->link);
    }
    if (rc < 0 || append(path, offset, bytes, length, &error) < 0)
        lam_answer_error(asker, "%s", error.text);
    else
        lam_answer(asker, NULL);
    free(path);
    free(folder);
}
