/* The port strings of MPI's dynamic processes, which ranks and daemons pass on as text. */
#pragma once

enum { LAM_PORT_BYTES = 256 }; /* Room for a port string, with its NUL. */
