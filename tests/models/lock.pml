/* The biased lock of rpi/engine/lock.h and lock.c: the owner, the helper on either sort of visit and
 * a second user thread never touch the engine at once, and none waits for ever. */
#define INSIDE 0
#define WANTED 1
#define ENGINE 2
#define PLACES 3
#define THREADS 3
#define DEPTH 7
#include "memory.pml"

bool biased = true; /* Under the mutex. */

inline shut_owner_out() {
    store(WANTED, true, RELAXED);
    if
    :: unless_weakened(1) -> fence_all() /* membarrier() */
    :: else
    fi;
    load(INSIDE, inside, unless_weakened(2))
}

inline wait_for_owner() {
    await(INSIDE, inside, !inside, unless_weakened(2))
}

active proctype owner() {
    byte calls;
    bool wanted, owns = true;
    for (calls : 1 .. 3) {
        if /* lam_engine_enter_biased() */
        :: owns -> store(INSIDE, true, RELAXED); load(WANTED, wanted, unless_weakened(3))
        :: else
        fi;
        if
        :: owns && !wanted -> touch(ENGINE); store(INSIDE, false, unless_weakened(4))
        :: else -> /* lam_engine_enter() */
            if
            :: owns && unless_weakened(5) -> store(INSIDE, false, true)
            :: else
            fi;
            lock();
            owns = biased;
            touch(ENGINE);
            unlock()
        fi
    }
}

active proctype helper() {
    byte visits;
    bool inside;
    for (visits : 1 .. 2) {
        lock(); /* lam_engine_begin_visit() */
        inside = false;
        if
        :: biased -> shut_owner_out()
        :: else
        fi;
        if
        :: inside /* It does not insist. */
        :: inside -> wait_for_owner(); touch(ENGINE)
        :: else -> touch(ENGINE)
        fi;
        if /* lam_engine_end_visit() */
        :: biased || !unless_weakened(6) -> store(WANTED, false, unless_weakened(7))
        :: else
        fi;
        unlock()
    }
}

active proctype second_user() {
    bool inside;
    lock(); /* admit_stranger() */
    shut_owner_out();
    if
    :: inside -> wait_for_owner()
    :: else
    fi;
    biased = false;
    touch(ENGINE);
    unlock();

    lock();
    touch(ENGINE);
    unlock()
}
