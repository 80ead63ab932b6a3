/* The parameters of dynamic processes. */
#pragma once

extern long lam_connect_timeout_s;
