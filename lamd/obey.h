/* What lamd does on a host that a boot visits. Each function returns the exit status. */
#pragma once

/* `lamd --boot`: obeys the order on standard input. */
int lam_obey(void);

/* `lamd --step`: the same as a task of a scheduler's step. It stays until its daemon has ended. */
int lam_obey_in_step(void);

/* `lamd --tether`: the far end of lam_visit_tether(). */
int lam_obey_as_tether(void);
