/* An instance of the tcp module.
 *
 * It has a link to each peer (link.h): two streams of frames, which last as long as both processes.
 * A connection (connection.h) carries them for a while. calls.h makes connections, and healing.h
 * decides when to make another and when to give up. */
#pragma once

#include "liblam/util/list.h"
#include "rpi/tcp/blocks.h"
#include "rpi/tcp/hello.h"

struct lam_tcp {
    struct lam_transport transport;
    struct lam_tcp_address address;
    int listener, epoll;
    int64_t short_since_us; /* Of the listener; see lam_tcp_may_retry(). */

    int buffer_bytes; /* Of each socket; 0 leaves that to the kernel. */
    bool seals, may_use_aes;
    bool has_daemon;      /* Our own daemons watch the job's ranks and their hosts. */
    int64_t window_bytes; /* How much one link may keep in copies. */
    enum lam_presence presence;

    struct lam_list links;
    struct lam_list holders;   /* The links with something to write. */
    struct lam_list borrowers; /* The links with loans. */
    int64_t idle_since_us; /* Since when polls have found nothing while there are loans, or 0. */

    struct lam_list strangers; /* The connections that have yet to prove the secret. */
    int stranger_count;
    struct lam_list closed; /* These are freed between polls, since an event may point to one. */

    int64_t due_us;             /* When lam_tcp_tend() has something to do. */
    int64_t next_check_us;      /* When it looks at every link. */
    int64_t look_up_us;         /* When it asks again for the address of a late peer. */
    struct lam_tcp_link *named; /* The user has been told that this one is silent. */
    bool told_of_damage;
    unsigned busy_polls;

    struct lam_tcp_blocks blocks;
};

static inline struct lam_tcp *lam_tcp_of(struct lam_transport *transport)
{
    return LAM_CONTAINER(transport, struct lam_tcp, transport);
}
