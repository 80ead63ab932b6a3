/* Error codes as the program sees them, with the classes and codes that it adds. */
#include "libmpi/error/code.h"

#include "api/error.h"
#include "libmpi/core/abort.h"

#include <stdio.h>
#include <stdlib.h>

/* The program's classes and codes, which are numbered together from FIRST_ADDED. */
static struct added {
    int class; /* The code itself in a class, and MPI_SUCCESS in an unused entry. */
    char *text;
} * added;
static int added_count;

enum { FIRST_ADDED = MPI_ERR_LASTCODE + 1 };

int lam_last_used_code = MPI_ERR_LASTCODE;

static struct added *find_added(int code)
{
    if (code < FIRST_ADDED || code - FIRST_ADDED >= added_count)
        return NULL;
    struct added *entry = &added[code - FIRST_ADDED];
    return entry->class == MPI_SUCCESS ? NULL : entry;
}

static bool exists(int code)
{
    return lam_error_class_name(code) || find_added(code);
}

int lam_arg_error_code(int code, const char *name)
{
    if (exists(code))
        return MPI_SUCCESS;
    return lam_fail(MPI_ERR_ARG, "%s is %d, which is no error code or class", name, code);
}

static void replace_text(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

int lam_fail_in_callback(int code, const char *callback)
{
    return lam_fail(exists(code) ? code : MPI_ERR_OTHER, "the program's %s returned %d", callback,
                    code);
}

int lam_error_class(int code, int *class)
{
    const struct added *entry = find_added(code);
    *class = entry ? entry->class : code;
    return MPI_SUCCESS;
}

const char *lam_error_text(int code)
{
    if (lam_error_class_name(code))
        return lam_error_message_pending(code);
    const char *text = find_added(code)->text;
    return text ? text : "";
}

int lam_error_string(int code, char *string, int *length)
{
    const char *text =
        lam_error_class_name(code) ? lam_error_message_ask(code) : lam_error_text(code);
    snprintf(string, MPI_MAX_ERROR_STRING, "%s", text);
    *length = (int)strlen(string);
    return MPI_SUCCESS;
}

void lam_error_abort(int code, bool asked)
{
    const char *name = lam_error_class_name(code);
    const char *text = name && asked              ? lam_error_message_ask(code)
                       : name || find_added(code) ? lam_error_text(code)
                                                  : "";
    char *error =
        name ? lam_format("%s (%s)", text, name)
             : lam_format("%s: error code %d%s%s", lam_call->name, code, *text ? ": " : "", text);
    struct lam_site site;
    lam_site_describe(&site, lam_call_site(lam_call));
    lam_abort_job(code, lam_format("%s\n  at %s", error, lam_site_look_up(&site)));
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
                    lam_error_class_name(code));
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
