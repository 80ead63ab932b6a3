/* Temporary universes. This is apart from view.c, which must link without the boot modules. */
#include "liblam/boot/boot.h"
#include "liblam/boot/plan.h"
#include "tools/common/command.h"
#include "tools/common/progress.h"
#include "tools/common/view.h"

/* `booted` is the order of the universe to stand in for, or NULL. */
static void boot(struct lam_view *view, const struct lam_hostfile *hostfile, const char *prefix,
                 int verbosity, const struct lam_order *booted)
{
    struct lam_error error;
    struct lam_order order;
    *view = (struct lam_view){0};
    if (lam_plan_create(&order, hostfile, prefix, &error) < 0)
        lam_command_fail("%s", error.text);
    order.universe.temporary = true;
    if (booted) {
        order.universe.stands_in_for = booted->universe.id;
        order.interfaces = booted->interfaces;
        order.ports = booted->ports;
    }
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
    boot(view, hostfile, prefix, verbosity, NULL);
}

void lam_view_boot_stand_in(struct lam_view *view, const struct lam_hostfile *hostfile,
                            int verbosity)
{
    struct lam_error error;
    struct lam_wire message = {0};
    struct lam_order booted = {0};
    if (lam_channel_call(&view->local.channel, LAM_RECALL_ORDER, &message, &error) < 0)
        lam_command_fail("%s", error.text);
    lam_order_code(&message, &booted);
    lam_view_close(view);
    boot(view, hostfile, NULL, verbosity, &booted);
    lam_wire_destroy(&message);
}
