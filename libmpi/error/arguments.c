/* The messages of the common argument checks. */
#include "libmpi/error/arguments.h"

#include "liblam/util/mixed_abis.h"
#include "libmpi/engine/engine.h"

int lam_arg_started(void)
{
    return lam_self ? MPI_SUCCESS : lam_fail(MPI_ERR_OTHER, "MPI has not been initialized");
}

int lam_arg_length(const char *text, size_t most, int class, const char *name)
{
    if (strlen(text) <= most)
        return MPI_SUCCESS;
    return lam_fail(class, "%s has %zu characters, but at most %zu are allowed", name, strlen(text),
                    most);
}

int lam_arg_null(const char *name)
{
    return lam_fail(MPI_ERR_ARG, "%s is NULL", name);
}

int lam_arg_bad_handle(uintptr_t index, enum lam_kind kind, int class, const char *name)
{
#define SORT(noun, null)             \
    {                                \
        noun, #null, LAM_INDEX(null) \
    }
    const struct {
        const char *noun, *null_name;
        uintptr_t null;
    } sorts[] = {
        [LAM_KIND_COMM] = SORT("a communicator", MPI_COMM_NULL),
        [LAM_KIND_ERRHANDLER] = SORT("an error handler", MPI_ERRHANDLER_NULL),
        [LAM_KIND_FILE] = SORT("an open file", MPI_FILE_NULL),
        [LAM_KIND_GROUP] = SORT("a group", MPI_GROUP_NULL),
        [LAM_KIND_INFO] = SORT("an info object", MPI_INFO_NULL),
        [LAM_KIND_MESSAGE] = SORT("a message", MPI_MESSAGE_NULL),
        [LAM_KIND_OP] = SORT("an operation", MPI_OP_NULL),
        [LAM_KIND_REQUEST] = SORT("a request", MPI_REQUEST_NULL),
        [LAM_KIND_SESSION] = SORT("a session", MPI_SESSION_NULL),
        [LAM_KIND_TYPE] = SORT("a datatype", MPI_DATATYPE_NULL),
        [LAM_KIND_WIN] = SORT("a window", MPI_WIN_NULL),
    };
    if (index == sorts[kind].null)
        return lam_fail(class, "%s is %s", name, sorts[kind].null_name);
    struct lam_error mixed;
    if (lam_mixed_abis_check(true, &mixed) < 0)
        return lam_fail(class, "%s is not %s here, and %s", name, sorts[kind].noun, mixed.text);
    bool world = index == LAM_ID_COMM_WORLD;
    if (kind == LAM_KIND_COMM && (world || index == LAM_ID_COMM_SELF))
        return lam_fail(class, "%s is %s, which exists only between MPI_Init and MPI_Finalize",
                        name, world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    return lam_fail(class, "%s is 0x%jx, which is not %s: it was freed, or never set", name,
                    (uintmax_t)LAM_HANDLE_BITS(index), sorts[kind].noun);
}
