/* Control variables. Modules size their queues and agree on algorithms by these, so they can be
 * written only before MPI starts. */
#include "api/tool.h"
#include "libmpi/engine/engine.h"

#include <stdio.h>

enum { TEXT_BYTES = 1024 }; /* The room that a tool must make for a text, with its NUL. */

const struct lam_ssi_entry *lam_cvars;
int lam_cvar_count;

static int common_scope;

int lam_cvars_prepare(void)
{
    struct lam_error error;
    if (lam_ssi_load(&error) < 0)
        return lam_fail(MPI_T_ERR_CANNOT_INIT, "%s", error.text);
    size_t count;
    lam_cvars = lam_ssi_entries(&count);
    lam_cvar_count = (int)count;
    common_scope = lam_self ? MPI_T_SCOPE_READONLY : MPI_T_SCOPE_ALL_EQ;
    return MPI_SUCCESS;
}

/* No variable is bound to an object, so a handle is just the index, counted from 1. */
static size_t index_of(MPI_T_cvar_handle handle)
{
    return (uintptr_t)handle - 1;
}

static const struct lam_ssi_param *param_of(MPI_T_cvar_handle handle)
{
    size_t index = index_of(handle);
    return index < (size_t)lam_cvar_count ? &lam_cvars[index].param : NULL;
}

static enum lam_id type_of(const struct lam_ssi_param *param)
{
    if (param->text)
        return LAM_ID_CHAR;
    return param->min >= INT_MIN && param->max <= INT_MAX ? LAM_ID_INT : LAM_ID_COUNT;
}

int lam_t_cvar_get_index(const char *name, int *index)
{
    for (int i = 0; i < lam_cvar_count; i++) {
        if (strcmp(name, lam_cvars[i].name) == 0) {
            *index = i;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int lam_t_cvar_get_info(int index, struct lam_tool_text name, int *verbosity, MPI_Datatype *type,
                        MPI_T_enum *enumeration, struct lam_tool_text description, int *bind,
                        int *scope)
{
    const struct lam_ssi_entry *entry = &lam_cvars[index];
    lam_tool_give_text(name, entry->name);
    lam_tool_give_text(description, entry->param.help);
    LAM_TOOL_GIVE(verbosity,
                  entry->module ? MPI_T_VERBOSITY_TUNER_BASIC : MPI_T_VERBOSITY_USER_BASIC);
    LAM_TOOL_GIVE(type, LAM_HANDLE_AT(MPI_Datatype, type_of(&entry->param)));
    LAM_TOOL_GIVE(enumeration, MPI_T_ENUM_NULL);
    LAM_TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    LAM_TOOL_GIVE(scope, common_scope);
    return MPI_SUCCESS;
}

int lam_t_cvar_handle_alloc(int index, MPI_T_cvar_handle *handle, int *count)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    *handle = (MPI_T_cvar_handle)((uintptr_t)index + 1);
    *count = lam_cvars[index].param.text ? TEXT_BYTES : 1;
    return MPI_SUCCESS;
}

int lam_t_cvar_handle_free(MPI_T_cvar_handle *handle)
{
    if (!param_of(*handle))
        return MPI_T_ERR_INVALID_HANDLE;
    *handle = MPI_T_CVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

int lam_t_cvar_read(MPI_T_cvar_handle handle, void *buffer)
{
    const struct lam_ssi_param *param = param_of(handle);
    if (!param)
        return MPI_T_ERR_INVALID_HANDLE;
    if (param->text)
        snprintf(buffer, TEXT_BYTES, "%s", *param->text ? *param->text : "");
    else if (type_of(param) == LAM_ID_INT)
        *(int *)buffer = (int)*param->value;
    else
        *(MPI_Count *)buffer = *param->value;
    return MPI_SUCCESS;
}

int lam_t_cvar_write(MPI_T_cvar_handle handle, const void *buffer)
{
    const struct lam_ssi_param *param = param_of(handle);
    if (!param)
        return MPI_T_ERR_INVALID_HANDLE;
    if (lam_self)
        return MPI_T_ERR_CVAR_SET_NEVER;
    char number[24];
    if (!param->text)
        snprintf(number, sizeof number, "%lld",
                 type_of(param) == LAM_ID_INT ? *(const int *)buffer
                                              : (long long)*(const MPI_Count *)buffer);
    struct lam_error error;
    if (lam_ssi_change(index_of(handle), param->text ? buffer : number, "MPI_T", &error) < 0)
        return lam_fail(MPI_T_ERR_INVALID, "%s", error.text);
    return MPI_SUCCESS;
}
