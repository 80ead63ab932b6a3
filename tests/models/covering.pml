/* A side engine and the first engine's lock that covers it now and then, as in rpi/engine/lock.c: a
 * user of the side engine, one that covers it and one that looks in from the first engine never
 * touch it at once, and none waits for ever. */
#define COVERED 0
#define SIDE 1
#define PLACES 2
#define THREADS 3
#define DEPTH 8
#include "memory.pml"

/* lock() and unlock() are those of the first engine. */
View side_view;
bool side_held;

inline lock_side() {
    d_step { !side_held; side_held = true; merge(mine, side_view); skip }
}

inline unlock_side() {
    d_step { merge(side_view, mine); side_held = false }
}

inline unlock_guard() {
    if
    :: covered -> unlock()
    :: else -> unlock_side()
    fi
}

active proctype user() {
    byte calls;
    bool covered, still;
    for (calls : 1 .. 2) {
        do /* lam_engine_enter() */
        :: load(COVERED, covered, unless_weakened(1));
           if
           :: covered -> lock()
           :: else -> lock_side()
           fi;
           load(COVERED, still, unless_weakened(1));
           if
           :: still == covered || !unless_weakened(2) -> break
           :: else -> unlock_guard()
           fi
        od;
        touch(SIDE);
        unlock_guard()
    }
}

active proctype coverer() {
    lock();
    if /* lam_engine_cover() */
    :: unless_weakened(3) -> lock_side(); store(COVERED, true, RELAXED); unlock_side()
    :: else -> store(COVERED, true, RELAXED)
    fi;
    touch(SIDE);
    unlock(); /* It may wait meanwhile. */
    lock();
    touch(SIDE);
    store(COVERED, false, unless_weakened(4)); /* lam_engine_uncover() */
    unlock()
}

active proctype sweeper() {
    bool covered;
    lock();
    load(COVERED, covered, true);
    if /* lam_engine_try_switch() */
    :: covered -> touch(SIDE); unlock()
    :: !covered ->
        if
        :: lock_side() -> unlock(); touch(SIDE); unlock_side()
        :: side_held -> unlock()
        fi
    fi
}
