/* lamgrow: adds a node to the universe. */
#include "liblam/boot/boot.h"
#include "liblam/util/text.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"
#include "tools/common/command/settings.h"
#include "tools/common/universe/connection.h"
#include "tools/common/universe/progress.h"

#include <stdlib.h>

static const char usage[] = "Usage: lamgrow [FLAGS] [USER@]HOST[:CPUS]\n"
                            "Starts a daemon on the host, and adds it to the universe.\n";

static struct {
    const char *host, *prefix;
    int cpus, id, verbosity;
    bool no_schedule;
} options = {.id = -1};

static const struct lam_flag flags[] = {
    {"HOST", .text = &options.host},
    {"-cpu", "K", "its CPUs (default: 1)", .number = &options.cpus, 1, LAM_HOSTFILE_MAX_CPUS},
    {"-no-schedule", .help = "leave it out of N and C", .on = &options.no_schedule},
    {"-n", "ID", "its number (default: one more than the highest)", .number = &options.id, 0,
     LAM_UNIVERSE_NODES - 1},
    {"-prefix", "DIR", "where Lamina is installed there", .path = &options.prefix},
    {"-v", .help = "name the new node", .action = lam_progress_show_nodes, &options.verbosity},
    {"-d", .help = "also show the command", .action = lam_progress_show_commands,
     &options.verbosity},
    LAM_SSI_FLAG("set a parameter, as for lamboot"),
    LAM_COMMON_FLAGS,
    {0},
};

int main(int argc, char **argv)
{
    (void)argc;
    lam_flags_parse(argv, usage, flags);
    if (!options.host)
        lam_command_misuse("no host was named");
    lam_settings_load();
    struct lam_error error;
    struct lam_hostfile named = {0};
    if (lam_hostfile_add_list(&named, options.host, &error) < 0)
        lam_command_misuse("%s", error.text);
    if (named.count > 1)
        lam_command_misuse("name one host at a time");
    struct lam_host *host = named.hosts;
    host->cpus = options.cpus ? options.cpus : host->cpus;
    host->schedule = !options.no_schedule;
    host->prefix = lam_text_copy(options.prefix);

    struct lam_connection connection;
    lam_connection_require(&connection);
    struct lam_progress progress = lam_progress_begin(options.verbosity, 1, "is up");
    if (lam_boot_grow(&connection.local, host, options.id, &progress, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_connection_close(&connection);
    lam_hostfile_destroy(&named);
    return EXIT_SUCCESS;
}
