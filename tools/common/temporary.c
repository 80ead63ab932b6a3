/* Temporary universes. This is apart from view.c, which must link without the boot modules. */
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "tools/common/command.h"
#include "tools/common/progress.h"
#include "tools/common/view.h"

static void boot(struct lam_view *view, const struct lam_hostfile *hostfile, const char *prefix,
                 int verbosity, uint64_t stands_in_for)
{
    struct lam_error error;
    struct lam_order order;
    *view = (struct lam_view){0};
    if (lam_plan_create(&order, hostfile, prefix, &error) < 0)
        lam_command_fail("%s", error.text);
    order.universe.temporary = true;
    order.universe.stands_in_for = stands_in_for;
    struct lam_progress progress = lam_progress_begin(verbosity, order.universe.count, "is up");
    int rc = lam_boot(&view->local, &order, &progress, &error);
    lam_progress_end();
    if (rc < 0 || lam_view_describe(view, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_plan_destroy(&order);
}

void lam_view_boot_temporary(struct lam_view *view, const struct lam_hostfile *hostfile,
                             const char *prefix, int verbosity)
{
    boot(view, hostfile, prefix, verbosity, 0);
}

void lam_view_boot_stand_in(struct lam_view *view, const struct lam_hostfile *hostfile,
                            int verbosity)
{
    uint64_t booted = view->universe.id;
    lam_view_close(view);
    boot(view, hostfile, NULL, verbosity, booted);
}
