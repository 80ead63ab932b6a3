/* Checking or wiping the hosts of a hostfile. */
#include "tools/common/universe/check_or_wipe.h"

#include "liblam/boot/allocation.h"
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "liblam/util/memory.h"
#include "tools/common/command/settings.h"
#include "tools/common/universe/progress.h"

static int failures;

static void note_failure(const char *reason)
{
    lam_progress_end();
    lam_command_say("%s", reason);
    failures++;
}

int lam_check_or_wipe_run(const struct lam_check_or_wipe *request)
{
    lam_settings_load();
    struct lam_error error;
    struct lam_hostfile hostfile = {0};
    if (lam_allocation_or_hostfile(&hostfile, request->hostfile, &error) < 0)
        lam_command_fail("%s", error.text);
    struct lam_hostfile chosen = hostfile;
    if (request->first_hosts)
        chosen.count = LAM_MIN(chosen.count, (size_t)request->first_hosts);
    struct lam_boot_config config;
    if (lam_plan_create(&config, &chosen, request->prefix, &error) < 0)
        lam_command_fail("%s", error.text);
    config.action = request->action;

    int count = config.universe.count;
    struct lam_progress progress = lam_progress_begin(request->verbosity, count, request->outcome);
    progress.failed = request->go_on ? note_failure : NULL;
    int rc = lam_boot_check_or_wipe(&config, &progress, &error);
    lam_progress_end();
    if (failures > 0)
        lam_command_fail("%d of %d nodes failed", failures, count);
    if (rc < 0)
        lam_command_fail("%s", error.text);
    lam_plan_destroy(&config);
    lam_hostfile_destroy(&hostfile);
    return count;
}
