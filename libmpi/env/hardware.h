/* The parts of the machine that this process is confined to, as Linux describes them. */
#pragma once

/* The kinds of resource are numbered from the largest, the machine, to the smallest. */
enum { LAM_RESOURCE_MACHINE, LAM_RESOURCE_KINDS = 7 };

/* Its key in MPI_Get_hw_resource_info(), such as "hwloc://Core". */
const char *lam_resource_name(int kind);

/* The kind that a key names, in any letter case and with or without its prefix; or -1. */
int lam_resource_named(const char *name);

/* Which of the node's resources of this kind holds every CPU that the process may run on. It is -1
 * if none does. */
int lam_resource_instance(int kind);
