/* Temporary universes. This is apart from connection.c, which must link without the boot modules.
 */
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "tools/common/command/command.h"
#include "tools/common/universe/connection.h"
#include "tools/common/universe/progress.h"

/* `booted` is the configuration of the universe to stand in for, or NULL. */
static void boot(struct lam_connection *connection, const struct lam_hostfile *hostfile,
                 const char *prefix, int verbosity, const struct lam_boot_config *booted)
{
    struct lam_error error;
    struct lam_boot_config config;
    *connection = (struct lam_connection){0};
    if (lam_plan_create(&config, hostfile, prefix, &error) < 0)
        lam_command_fail("%s", error.text);
    config.universe.temporary = true;
    if (booted) {
        config.universe.stands_in_for = booted->universe.id;
        config.universe.patience_s = booted->universe.patience_s;
        config.interfaces = booted->interfaces;
        config.ports = booted->ports;
    }
    struct lam_progress progress = lam_progress_begin(verbosity, config.universe.count, "is up");
    int rc = lam_boot(&connection->local, &config, &progress, &error);
    lam_progress_end();
    if (rc < 0 || lam_connection_refresh(connection, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_plan_destroy(&config);
}

void lam_connection_boot_temporary(struct lam_connection *connection,
                                   const struct lam_hostfile *hostfile, const char *prefix,
                                   int verbosity)
{
    boot(connection, hostfile, prefix, verbosity, NULL);
}

void lam_connection_boot_stand_in(struct lam_connection *connection,
                                  const struct lam_hostfile *hostfile, int verbosity)
{
    struct lam_error error;
    struct lam_wire message = {0};
    struct lam_boot_config booted = {0};
    if (lam_channel_call(&connection->local.channel, LAM_GET_BOOT_CONFIG, &message, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_boot_config_code(&message, &booted);
    lam_connection_close(connection);
    boot(connection, hostfile, NULL, verbosity, &booted);
    lam_wire_destroy(&message);
}
