/* The predefined attributes of the job, for which every communicator answers. */
#pragma once

/* The attribute's value, which lasts as long as the process; or NULL if `key` is not among them. */
int *lam_job_attribute(int key);
