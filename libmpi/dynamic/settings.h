/* The parameters of dynamic processes. */
#ifndef LAM_DYNAMIC_SETTINGS_H
#define LAM_DYNAMIC_SETTINGS_H

extern long lam_connect_timeout_s;

#endif
