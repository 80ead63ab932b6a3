/* Passes descriptors, and sees to it that no rank gets other attributes without a word. */
#include "tools/mpirun/inheritance.h"

#include "liblam/boot/plan.h"
#include "liblam/util/descriptors.h"
#include "liblam/util/memory.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *descriptors;
static size_t descriptor_count;
static off_t *offsets; /* At the first run; NULL before it. */

void lam_inheritance_note(struct lam_job *job)
{
    descriptors = lam_descriptors_inheritable(&descriptor_count);
    lam_attributes_read(&job->attributes);
}

static void boot_stand_in(struct lam_connection *connection, int verbosity)
{
    struct lam_error error;
    struct lam_node node = connection->universe.nodes[connection->universe.self];
    struct lam_host host = {.name = lam_plan_is_local(node.host) ? node.host : "localhost",
                            .max_ranks = node.max_ranks,
                            .cpus = node.cpus,
                            .counted = true,
                            .schedule = node.schedule};
    struct lam_hostfile hosts = {0};
    if (lam_hostfile_add(&hosts, &host, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_connection_boot_stand_in(connection, &hosts, verbosity);
    lam_hostfile_destroy(&hosts);
}

void lam_inheritance_choose_universe(struct lam_connection *connection, const struct lam_job *job,
                                     int verbosity)
{
    if (connection->universe.temporary || connection->map.count > 1 || connection->map.here != 0)
        return;
    /* If the daemon is gone, the launch will say so. */
    struct lam_error ignored;
    struct lam_wire message = *LAM_WIRE(LAM_RAW(job->attributes));
    lam_channel_call(&connection->local.channel, LAM_TRY_ATTRIBUTES, &message, &ignored);
    const char *lacking = message.reading ? lam_wire_get_text(&message) : "";
    if (*lacking && verbosity)
        lam_command_say("the job gets a daemon of its own, since the booted one cannot give it "
                        "mpirun's %s",
                        lacking);
    if (*lacking)
        boot_stand_in(connection, verbosity);
    lam_wire_destroy(&message);
}

/* A program that is restarted from its beginning reads its inputs again. */
static void rewind_inputs(void)
{
    for (size_t i = 0; i < descriptor_count; i++)
        if ((fcntl(descriptors[i], F_GETFL) & O_ACCMODE) == O_RDONLY &&
            lseek(descriptors[i], offsets[i], SEEK_SET) < 0 && errno == ESPIPE)
            lam_command_say("the restarted job lacks whatever was read from descriptor %d, since "
                            "only a file can be read again",
                            descriptors[i]);
}

static void note_offsets(void)
{
    offsets = lam_allocate(descriptor_count + 1, sizeof *offsets);
    for (size_t i = 0; i < descriptor_count; i++)
        offsets[i] = lseek(descriptors[i], 0, SEEK_CUR);
}

int lam_inheritance_pass_descriptors(struct lam_channel *channel, const struct lam_job *job,
                                     struct lam_error *error)
{
    if (!offsets)
        note_offsets();
    else if (!job->images)
        rewind_inputs();
    int rc = 0;
    for (size_t i = 0; i < descriptor_count && rc >= 0; i++) {
        if (lam_channel_send_descriptors(channel->socket, LAM_PASS_DESCRIPTOR, descriptors[i],
                                         &descriptors[i], 1) < 0 &&
            errno != EPIPE)
            return lam_error_errno(error, "cannot give the ranks descriptor %d", descriptors[i]);
        struct lam_wire message;
        rc = lam_channel_receive(channel, &message, error);
        lam_wire_destroy(&message);
    }
    /* The launch reports a daemon that is gone, and may restart the job. */
    return rc < 0 && !channel->lost ? -1 : 0;
}

void lam_inheritance_take_note(struct lam_wire *note)
{
    /* Nodes tend to be alike, and spawned jobs and restarts bring the same news again. */
    static const char **said;
    const char *node = lam_wire_get_text(note), *lacking = lam_wire_get_text(note);
    bool is_here = lam_wire_get_number(note);
    if (lam_texts_have(said, lacking))
        return;
    lam_texts_add_copy(&said, lacking);
    if (is_here)
        lam_command_say("ranks on %s do not get mpirun's %s, but the booted daemon's. Run lamboot "
                        "as you run mpirun, or give the job its own daemons with -hostfile",
                        node, lacking);
    else
        lam_command_say("ranks on %s, and on any node like it, do not get mpirun's %s: a login "
                        "there is not allowed as much",
                        node, lacking);
}
