/* The doorbell of rpi/shm/peer.h and rpi/engine/wait.c: a rank never stays in a long sleep while a
 * frame waits for it, although senders look at the bell without a fence.
 *
 * That rests on one thing which C11 does not promise and processors do: a store is visible to all
 * a millisecond later. So a short sleep that times out counts as a fence in every thread. The long
 * sleep has no time limit here, so a lost wake-up shows as a deadlock. */
#define SENDERS 2
#define AWAKE 0
#define ARMED 1

#define BELL SENDERS /* Each sender's ring is the place with its number. */
#define PLACES (SENDERS + 1)
#define THREADS (SENDERS + 1)
#define DEPTH 12
#include "memory.pml"

bool in_futex;

active [SENDERS] proctype sender() {
    byte bell;
    store(_pid, 1, true); /* publish() */
    load(BELL, bell, RELAXED); /* must_ring() */
    if
    :: bell == ARMED -> exchange(BELL, AWAKE, bell)
    :: else
    fi;
    if
    :: bell == ARMED && unless_weakened(1) -> in_futex = false
    :: else
    fi
}

inline poll() {
    moved = false;
    for (ring : 0 .. SENDERS - 1) {
        load(ring, turn, true);
        moved = moved || turn > taken[ring];
        taken[ring] = turn
    }
}

active proctype sleeper() {
    byte taken[SENDERS], ring, turn, bell;
    bool settled, moved;
    do
    :: taken[0] + taken[1] == SENDERS -> break
    :: else -> /* sleep_once() */
        if /* lam_shm_arm(). Arming an armed bell adds nothing to its history. */
        :: current(BELL).is == AWAKE -> exchange(BELL, ARMED, bell); settled = false
        :: else
        fi;
        if
        :: unless_weakened(2) || !settled -> poll()
        :: else
        fi;
        if
        :: moved -> settled = false; store(BELL, AWAKE, RELAXED) /* stop_sleeping() */
        :: else ->
            in_futex = (current(BELL).is == ARMED);
            if
            :: !in_futex -> settled = false
            :: atomic { in_futex && !settled && unless_weakened(3) -> in_futex = false };
               fence_all();
               settled = true
            fi
        fi
    od
}
