/* Published names, which the daemons keep. */
#include "api/dynamic.h"
#include "liblam/rank/dynamic.h"

int lam_publish_name(const char *service, const char *port)
{
    struct lam_error error;
    if (lam_runtime_publish(service, port, &error) < 0)
        return lam_fail(MPI_ERR_SERVICE, "%s", error.text);
    return MPI_SUCCESS;
}

int lam_unpublish_name(const char *service, const char *port)
{
    struct lam_error error;
    if (lam_runtime_unpublish(service, port, &error) < 0)
        return lam_fail(MPI_ERR_SERVICE, "%s", error.text);
    return MPI_SUCCESS;
}

int lam_lookup_name(const char *service, char *port)
{
    struct lam_error error;
    if (lam_runtime_lookup(service, port, &error) < 0)
        return lam_fail(MPI_ERR_NAME, "%s", error.text);
    return MPI_SUCCESS;
}
