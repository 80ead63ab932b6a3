/* Stands in for liblam/image/save/ on every architecture but x86-64. */
#include "liblam/image/image.h"

#ifndef __x86_64__

#include <sys/utsname.h>

void lam_image_init(void)
{
}

int lam_image_stop(struct lam_error *error)
{
    struct utsname host;
    uname(&host);
    return lam_error_set(error, "a whole process can be saved only on x86-64, and this is %s",
                         host.machine);
}

int lam_image_check(const struct lam_image_request *request, struct lam_error *error)
{
    (void)request;
    return lam_image_stop(error);
}

int lam_image_save(const struct lam_image_request *request, struct lam_image_result *result,
                   struct lam_error *error)
{
    (void)result;
    return lam_image_check(request, error);
}

int lam_image_follow_journal(const char *store, struct lam_error *error)
{
    (void)store;
    return lam_image_stop(error);
}

void lam_image_continue(void)
{
}

#endif
