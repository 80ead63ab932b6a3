/* Joins lamd/net, which knows nothing of jobs or services, to the parts above it. */
#pragma once

void lam_dispatch_start(void);
