/* Loads the SSI parameters for a command. Each function prints any warnings, or exits after a
 * mistake. The values go into the environment, so that other nodes get the same ones. */
#pragma once

/* Checks the settings of the boot modules, and passes over those of the MPI library. */
void lam_settings_load(void);

/* Checks the MPI library's settings too. Their names and ranges stand beside their modules, which
 * of all commands only laminfo links. So laminfo is asked, but only if such a setting is given. */
void lam_settings_load_for_job(void);

/* The other side of that: laminfo calls the function if the flag is its only argument. */
#define LAM_SETTINGS_CHECK_FLAG "--check-settings"
_Noreturn void lam_settings_serve_check(void);
