/* What lamd does when a boot runs it on another host. Each function returns the exit status. */
#pragma once

/* `lamd --boot`: does what the boot config asks, which comes on standard input. */
int lam_boot_agent_run(void);

/* `lamd --stay`: the same in a batch job. It stays until its daemon has ended. */
int lam_boot_agent_run_and_stay(void);

/* `lamd --step`: the same again, as a task of a scheduler's step. */
int lam_boot_agent_run_in_step(void);

/* `lamd --tether`: the far end of lam_boot_launch_tether(). */
int lam_boot_agent_tether(void);
