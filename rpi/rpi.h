/* The interface of an RPI module, which moves frames to a peer, in order. */
#ifndef LAM_RPI_H
#define LAM_RPI_H

#include "rpi/data.h"

/* The header of every frame. Modules carry it and do not read it. */
struct lam_envelope {
    uint64_t context;
    uint64_t length; /* Of the whole message, in bytes. */
    int32_t tag;
    int32_t rank; /* The sender's, in its communicator. */
    uint32_t id;  /* The transfer that a frame of the long protocol belongs to. */
    uint8_t kind;
    uint8_t lane;
    uint8_t type; /* Names the basic datatype, for reports. */
    uint8_t flags;
};

struct lam_peer;

#endif
