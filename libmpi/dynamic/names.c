/* Published names, which the daemons keep. */
#include "api/dynamic.h"
#include "liblam/dynamic.h"

static int check_started(void)
{
    return lam_self ? MPI_SUCCESS : lam_fail(MPI_ERR_OTHER, "MPI has not been initialized");
}

int lam_publish_name(const char *service, struct lam_info *info, const char *port)
{
    (void)info;
    struct lam_error error;
    int rc = check_started();
    if (rc == MPI_SUCCESS && lam_runtime_publish(service, port, &error) < 0)
        return lam_fail(MPI_ERR_SERVICE, "%s", error.text);
    return rc;
}

int lam_unpublish_name(const char *service, struct lam_info *info, const char *port)
{
    (void)info;
    struct lam_error error;
    int rc = check_started();
    if (rc == MPI_SUCCESS && lam_runtime_unpublish(service, port, &error) < 0)
        return lam_fail(MPI_ERR_SERVICE, "%s", error.text);
    return rc;
}

int lam_lookup_name(const char *service, struct lam_info *info, char *port)
{
    (void)info;
    struct lam_error error;
    int rc = check_started();
    if (rc == MPI_SUCCESS && lam_runtime_lookup(service, port, &error) < 0)
        return lam_fail(MPI_ERR_NAME, "%s", error.text);
    return rc;
}
