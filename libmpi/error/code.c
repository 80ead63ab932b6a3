/* Error classes, error codes and their messages. */
#include "libmpi/error/code.h"

#include "api/error.h"
#include "libmpi/env/init.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct predefined {
    int class;
    const char *name, *meaning;
};

/* clang-format off */
#define CLASS(class, meaning) {class, #class, meaning}
/* clang-format on */

static const struct predefined predefined[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid operation"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    CLASS(MPI_ERR_OTHER, "error of no other class"),
    CLASS(MPI_ERR_INTERN, "internal error"),
    CLASS(MPI_ERR_PENDING, "request still pending"),
    CLASS(MPI_ERR_IN_STATUS, "the error is in a status"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_AMODE, "invalid access mode"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_CONVERSION, "data conversion failed"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_DUP_DATAREP, "data representation already defined"),
    CLASS(MPI_ERR_FILE_EXISTS, "file exists"),
    CLASS(MPI_ERR_FILE_IN_USE, "file in use"),
    CLASS(MPI_ERR_FILE, "invalid file"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_IO, "input or output failed"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    CLASS(MPI_ERR_NAME, "no such service name"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_NOT_SAME, "arguments differ between processes"),
    CLASS(MPI_ERR_NO_SPACE, "no space left"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_PORT, "invalid port"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "read-only file"),
    CLASS(MPI_ERR_RMA_ATTACH, "memory cannot be attached"),
    CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    CLASS(MPI_ERR_RMA_RANGE, "access outside the window"),
    CLASS(MPI_ERR_RMA_SHARED, "memory cannot be shared"),
    CLASS(MPI_ERR_RMA_SYNC, "wrong synchronisation of a window"),
    CLASS(MPI_ERR_SERVICE, "service name not published"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_SPAWN, "processes could not be spawned"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_RMA_FLAVOR, "wrong flavour of window"),
    CLASS(MPI_ERR_PROC_ABORTED, "a peer has aborted"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "value too large to store"),
    CLASS(MPI_ERR_SESSION, "invalid session"),
    CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    CLASS(MPI_ERR_ABI, "ABI mismatch"),
    CLASS(MPIX_ERR_PROC_FAILED, "a process has failed"),
    CLASS(MPIX_ERR_PROC_FAILED_PENDING, "a possible sender has failed"),
    CLASS(MPIX_ERR_REVOKED, "the communicator has been revoked"),
    CLASS(MPI_T_ERR_CANNOT_INIT, "the tool interface cannot be started"),
    CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    CLASS(MPI_T_ERR_NOT_INITIALIZED, "the tool interface has not been started"),
    CLASS(MPI_T_ERR_NOT_SUPPORTED, "not supported"),
    CLASS(MPI_T_ERR_MEMORY, "out of memory"),
    CLASS(MPI_T_ERR_INVALID, "invalid argument"),
    CLASS(MPI_T_ERR_INVALID_INDEX, "invalid index"),
    CLASS(MPI_T_ERR_INVALID_ITEM, "invalid item"),
    CLASS(MPI_T_ERR_INVALID_SESSION, "invalid session"),
    CLASS(MPI_T_ERR_INVALID_HANDLE, "invalid handle"),
    CLASS(MPI_T_ERR_INVALID_NAME, "invalid name"),
    CLASS(MPI_T_ERR_OUT_OF_HANDLES, "out of handles"),
    CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "out of sessions"),
    CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    CLASS(MPI_T_ERR_CVAR_SET_NEVER, "the variable can no longer be set"),
    CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written"),
    CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    CLASS(MPI_ERR_LASTCODE, "the last predefined error code"),
};

/* The latest message of each predefined class, or NULL. */
static char *latest[LAM_LENGTH(predefined)];

/* The program's classes and codes, which are numbered together from FIRST_ADDED. */
static struct added {
    int class; /* The code itself in a class, and MPI_SUCCESS in an unused entry. */
    char *text;
} * added;
static int added_count;

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1 };

int lam_last_used_code = MPI_ERR_LASTCODE;

static const struct predefined *find_predefined(int code)
{
    for (size_t i = 0; i < LAM_LENGTH(predefined); i++)
        if (predefined[i].class == code)
            return &predefined[i];
    return NULL;
}

int lam_error_to_wire(int class)
{
    const struct predefined *entry = find_predefined(class);
    return (int)((entry ? entry : find_predefined(MPI_ERR_OTHER)) - predefined);
}

int lam_error_from_wire(int number)
{
    return (size_t)number < LAM_LENGTH(predefined) ? predefined[number].class : MPI_ERR_OTHER;
}

static struct added *find_added(int code)
{
    if (code < FIRST_ADDED || code - FIRST_ADDED >= added_count)
        return NULL;
    struct added *entry = &added[code - FIRST_ADDED];
    return entry->class == MPI_SUCCESS ? NULL : entry;
}

bool lam_error_code_exists(int code)
{
    return find_predefined(code) || find_added(code);
}

int lam_arg_error_code(int code, const char *name)
{
    if (lam_error_code_exists(code))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ARG, "%s is %d, which is no error code or class", name, code);
}

static void replace_text(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

int lam_fail(int class, const char *format, ...)
{
    const struct predefined *entry = find_predefined(class);
    if (!entry || class == MPI_SUCCESS)
        return class;
    char message[MPI_MAX_ERROR_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    replace_text(&latest[entry - predefined],
                 lam_format("%s: %s", lam_call ? lam_call->name : "MPI", message));
    return class;
}

int lam_fail_in_callback(int code, const char *callback)
{
    return lam_fail(lam_error_code_exists(code) ? code : MPI_ERR_OTHER,
                    "the program's %s returned %d", callback, code);
}

int lam_error_class(int code, int *class)
{
    const struct added *entry = find_added(code);
    *class = entry ? entry->class : code;
    return MPI_SUCCESS;
}

const char *lam_error_text(int code)
{
    const struct predefined *entry = find_predefined(code);
    if (entry)
        return latest[entry - predefined] ? latest[entry - predefined] : entry->meaning;
    const char *text = find_added(code)->text;
    return text ? text : "";
}

int lam_error_string(int code, char *string, int *length)
{
    snprintf(string, MPI_MAX_ERROR_STRING, "%s", lam_error_text(code));
    *length = (int)strlen(string);
    return MPI_SUCCESS;
}

void lam_error_abort(int code)
{
    const struct predefined *entry = find_predefined(code);
    if (entry)
        lam_abort_job(code, lam_format("%s (%s)", lam_error_text(code), entry->name));
    const char *text = find_added(code) ? lam_error_text(code) : "";
    lam_abort_job(
        code, lam_format("%s: error code %d%s%s", lam_call->name, code, *text ? ": " : "", text));
}

static void update_last_used(void)
{
    lam_last_used_code = MPI_ERR_LASTCODE;
    for (int i = 0; i < added_count; i++)
        if (added[i].class != MPI_SUCCESS)
            lam_last_used_code = FIRST_ADDED + i;
}

/* Returns a number above all those in use, with an entry for the caller to fill. */
static int take_code(void)
{
    int code = ++lam_last_used_code;
    added_count = code - FIRST_ADDED + 1;
    added = lam_reallocate(added, (size_t)added_count, sizeof *added);
    return code;
}

int lam_add_error_class(int *class)
{
    *class = take_code();
    added[*class - FIRST_ADDED] = (struct added){.class = *class};
    return MPI_SUCCESS;
}

int lam_add_error_code(int class, int *code)
{
    const struct added *entry = find_added(class);
    if (class == MPI_SUCCESS || (entry && entry->class != class))
        return lam_fail(MPI_ERR_ARG, "errorclass is %d, which is not a class of errors", class);
    *code = take_code();
    added[*code - FIRST_ADDED] = (struct added){.class = class};
    return MPI_SUCCESS;
}

static int fail_as_predefined(int code)
{
    return lam_fail(MPI_ERR_ARG, "%s is predefined, and cannot be changed",
                    find_predefined(code)->name);
}

int lam_add_error_string(int code, const char *string)
{
    struct added *entry = find_added(code);
    if (!entry)
        return fail_as_predefined(code);
    int rc = lam_arg_length(string, MPI_MAX_ERROR_STRING - 1, MPI_ERR_ARG, "string");
    if (rc == MPI_SUCCESS)
        replace_text(&entry->text, lam_format("%s", string));
    return rc;
}

int lam_remove_error_string(int code)
{
    struct added *entry = find_added(code);
    if (!entry)
        return fail_as_predefined(code);
    if (!entry->text)
        return lam_fail(MPI_ERR_ARG, "error code %d has no string", code);
    replace_text(&entry->text, NULL);
    return MPI_SUCCESS;
}

int lam_remove_error(int code, bool is_class)
{
    struct added *entry = find_added(code);
    if (!entry)
        return fail_as_predefined(code);
    if ((entry->class == code) != is_class)
        return lam_fail(MPI_ERR_ARG, "%d is an error %s", code,
                        is_class ? "code, not a class" : "class, not a code");
    if (entry->text)
        return lam_fail(MPI_ERR_ARG, "%d still has a string; remove that first", code);
    for (int i = 0; i < added_count; i++)
        if (added[i].class == code && &added[i] != entry)
            return lam_fail(MPI_ERR_ARG, "class %d still has the code %d; remove that first", code,
                            FIRST_ADDED + i);
    entry->class = MPI_SUCCESS;
    update_last_used();
    return MPI_SUCCESS;
}
