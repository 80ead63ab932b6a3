/* Inquiries about the types of events. Each has an enumeration, which names its elements. */
#include "api/tool.h"
#include "libmpi/info/info.h"

#include <string.h>

static const struct lam_event_description *description_of(MPI_T_enum enumeration)
{
    uintptr_t type = (uintptr_t)enumeration - LAM_FIRST_INDEX;
    return type < LAM_EVENT_TYPES ? &lam_event_descriptions[type] : NULL;
}

int lam_t_event_get_index(const char *name, int *index)
{
    for (int type = 0; type < LAM_EVENT_TYPES; type++) {
        if (strcmp(name, lam_event_descriptions[type].name) == 0) {
            *index = type;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int lam_t_event_get_info(int index, struct lam_tool_text name, int *verbosity, MPI_Datatype *types,
                         MPI_Aint *displacements, int *count, MPI_T_enum *enumeration,
                         MPI_Info *info, struct lam_tool_text description, int *bind)
{
    const struct lam_event_description *type = &lam_event_descriptions[index];
    lam_tool_give_text(name, type->name);
    lam_tool_give_text(description, type->description);
    for (int i = 0; count && i < *count && i < type->element_count; i++) {
        if (types)
            types[i] = LAM_HANDLE_AT(MPI_Datatype, LAM_ID_INT64_T);
        if (displacements)
            displacements[i] = i * (MPI_Aint)sizeof(int64_t);
    }
    LAM_TOOL_GIVE(count, type->element_count);
    LAM_TOOL_GIVE(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    LAM_TOOL_GIVE(enumeration, (MPI_T_enum)((uintptr_t)index + LAM_FIRST_INDEX));
    LAM_TOOL_GIVE(info, LAM_HANDLE(MPI_Info, lam_info_copy(NULL)));
    LAM_TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    return MPI_SUCCESS;
}

int lam_t_enum_get_info(MPI_T_enum enumeration, int *count, struct lam_tool_text name)
{
    const struct lam_event_description *type = description_of(enumeration);
    if (!type)
        return MPI_T_ERR_INVALID_HANDLE;
    LAM_TOOL_GIVE(count, type->element_count);
    lam_tool_give_text(name, type->name);
    return MPI_SUCCESS;
}

int lam_t_enum_get_item(MPI_T_enum enumeration, int index, int *value, struct lam_tool_text name)
{
    const struct lam_event_description *type = description_of(enumeration);
    if (!type)
        return MPI_T_ERR_INVALID_HANDLE;
    if (index < 0 || index >= type->element_count)
        return MPI_T_ERR_INVALID_INDEX;
    LAM_TOOL_GIVE(value, index);
    lam_tool_give_text(name, type->elements[index]);
    return MPI_SUCCESS;
}

/* Stores the first `room` of a category's events, and returns how many it has. */
static int list_events(int category, int room, int *indices)
{
    int count = 0;
    for (int type = 0; type < LAM_EVENT_TYPES; type++)
        if ((int)lam_event_descriptions[type].category == category && count++ < room)
            indices[count - 1] = type;
    return count;
}

int lam_t_category_get_num_events(int category, int *count)
{
    *count = list_events(category, 0, NULL);
    return MPI_SUCCESS;
}

int lam_t_category_get_events(int category, int room, int *indices)
{
    if (room > 0 && !indices)
        return MPI_T_ERR_INVALID;
    list_events(category, room, indices);
    return MPI_SUCCESS;
}
