/* The tool information interface. Each SSI parameter is a control variable, each counter of the
 * status record a performance variable, and each SSI kind a category. The lists are made by the
 * first MPI_T_init_thread, and never change. events.h has the events. */
#pragma once

#include "liblam/settings/ssi.h"
#include "libmpi/abi/abi.h"
#include "libmpi/tool/events.h"

enum { LAM_TOOL_SOURCES = 1 };

/* A control variable's index is that of its entry. */
extern const struct lam_ssi_entry *lam_cvars;
extern int lam_cvar_count, lam_pvar_count;

/* These make the lists, in this order. */
int lam_cvars_prepare(void);
void lam_pvars_prepare(void);

enum lam_pvar_action { LAM_PVAR_START, LAM_PVAR_STOP, LAM_PVAR_RESET };

/* The session with this handle, or NULL. */
struct lam_pvar_session *lam_pvar_session_find(MPI_T_pvar_session handle);

void lam_pvar_sessions_destroy(void);

/* The registration with this handle, or the event that a callback has been given; or NULL. */
struct lam_event_registration *lam_event_registration_find(MPI_T_event_registration handle);
const struct lam_event *lam_event_find(MPI_T_event_instance instance);

void lam_event_registrations_destroy(void);

int lam_tool_check_open(void);
int lam_tool_check_safety(MPI_T_cb_safety safety);

/* A handle of any sort: a number that is never given out again. */
void *lam_tool_new_handle(void);

/* Where the program wants a text. Either pointer may be NULL. */
struct lam_tool_text {
    char *buffer;
    int *length;
};

void lam_tool_give_text(struct lam_tool_text room, const char *text);

/* Stores a result that the program may have declined with NULL. */
#define LAM_TOOL_GIVE(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)
