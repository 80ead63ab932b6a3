/* What lamd does on a host that a boot visits. Each function returns the exit status. */
#pragma once

/* `lamd --boot`: carries out the order on standard input. */
int lam_boot_agent_run(void);

/* `lamd --step`: the same as a task of a scheduler's step. It stays until its daemon has ended. */
int lam_boot_agent_run_in_step(void);

/* `lamd --tether`: the far end of lam_boot_launch_tether(). */
int lam_boot_agent_tether(void);
