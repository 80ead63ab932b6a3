/* What lamd does when a boot runs it on another host. Each function returns the exit status. */
#pragma once

enum lam_boot_agent_mode {
    LAM_AGENT_LEAVES,  /* `lamd --boot` ends when it has reported. */
    LAM_AGENT_STAYS,   /* `lamd --stay`, in a batch job, stays until its daemon has ended. */
    LAM_AGENT_IN_STEP, /* `lamd --step` stays too, as a task of a scheduler's step. */
};

/* Does what the boot config asks, which comes on standard input. */
int lam_boot_agent_run(enum lam_boot_agent_mode mode);

/* `lamd --tether`: the far end of lam_boot_launch_tether(). */
int lam_boot_agent_tether(void);
