/* Opening the tool interface, and its categories and clock. */
#include "libmpi/tool/tool.h"

#include "api/tool.h"
#include "liblam/util/system.h"
#include "libmpi/env/threads.h"
#include "libmpi/info/info.h"

enum { NANOSECONDS = 1000000000 };

static int openings;

int lam_t_init_thread(int required, int *provided)
{
    if (!lam_cvars) {
        int rc = lam_cvars_prepare();
        if (rc != MPI_SUCCESS)
            return rc;
        lam_pvars_prepare();
    }
    openings++;
    *provided = lam_thread_level_for(required);
    return MPI_SUCCESS;
}

int lam_t_finalize(void)
{
    if (--openings == 0) {
        lam_pvar_sessions_destroy();
        lam_event_registrations_destroy();
    }
    return MPI_SUCCESS;
}

int lam_tool_check_open(void)
{
    return openings > 0 ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

void *lam_tool_new_handle(void)
{
    static uintptr_t next = LAM_FIRST_INDEX;
    return (void *)next++; /* NOLINT(performance-no-int-to-ptr) */
}

void lam_tool_give_text(struct lam_tool_text room, const char *text)
{
    if (room.length)
        lam_text_give(text, room.buffer, room.length);
}

int lam_t_category_get_index(const char *name, int *category)
{
    for (enum lam_ssi_kind kind = 0; kind < LAM_SSI_KINDS; kind++) {
        if (strcmp(name, lam_ssi_kind_name(kind)) == 0) {
            *category = (int)kind;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

/* Stores the first `room` of a category's control variables, and returns how many it has. */
static int list_cvars(int category, int room, int *indices)
{
    int count = 0;
    for (int i = 0; i < lam_cvar_count; i++)
        if ((int)lam_cvars[i].kind == category && count++ < room)
            indices[count - 1] = i;
    return count;
}

static int count_pvars(int category)
{
    return category == LAM_SSI_RPI ? lam_pvar_count : 0;
}

int lam_t_category_get_info(int category, struct lam_tool_text name,
                            struct lam_tool_text description, int *cvars, int *pvars,
                            int *categories)
{
    lam_tool_give_text(name, lam_ssi_kind_name((enum lam_ssi_kind)category));
    lam_tool_give_text(description, "The variables of the SSI modules of this kind");
    LAM_TOOL_GIVE(cvars, list_cvars(category, 0, NULL));
    LAM_TOOL_GIVE(pvars, count_pvars(category));
    LAM_TOOL_GIVE(categories, 0);
    return MPI_SUCCESS;
}

int lam_t_category_get_cvars(int category, int room, int *indices)
{
    if (room > 0 && !indices)
        return MPI_T_ERR_INVALID;
    list_cvars(category, room, indices);
    return MPI_SUCCESS;
}

int lam_t_category_get_pvars(int category, int room, int *indices)
{
    if (room > 0 && !indices)
        return MPI_T_ERR_INVALID;
    for (int i = 0; i < room && i < count_pvars(category); i++)
        indices[i] = i;
    return MPI_SUCCESS;
}

int lam_t_source_get_info(struct lam_tool_text name, struct lam_tool_text description,
                          MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                          MPI_Count *max_ticks, MPI_Info *info)
{
    lam_tool_give_text(name, "wtime");
    lam_tool_give_text(description, "The clock of MPI_Wtime, in nanoseconds");
    LAM_TOOL_GIVE(ordering, MPI_T_SOURCE_ORDERED);
    LAM_TOOL_GIVE(ticks_per_second, NANOSECONDS);
    LAM_TOOL_GIVE(max_ticks, INT64_MAX);
    LAM_TOOL_GIVE(info, LAM_HANDLE(MPI_Info, lam_info_copy(NULL)));
    return MPI_SUCCESS;
}

int lam_t_source_get_timestamp(MPI_Count *timestamp)
{
    *timestamp = lam_clock_ns();
    return MPI_SUCCESS;
}
