/* The sleepers of rpi/engine/sleepers.c: no thread stays parked, or in a long sleep, while its
 * message has come. Each of three threads waits for one message, and one of them spins first, with
 * the watcher's doorbell borrowed.
 *
 * doorbell.pml shows why a frame may miss a bell that has just been armed, and that a short sleep
 * makes up for it. Here that is taken as given: a sender may overlook a `fresh` bell. The long sleep
 * has no time limit, so a lost wake-up shows as a deadlock. */
#ifndef WEAKEN
#define WEAKEN 0
#endif
#define unless_weakened(number) (WEAKEN != (number))
#define THREADS 3
#define SPINNER 0
#define bit(thread) (1 << (thread))

/* These are sets of threads. */
byte in_ring, received, parked, watcher;
byte returning;
bool locked, armed, fresh, in_futex, settled, borrowed, was_borrowed;

inline lock() { atomic { !locked; locked = true } }
inline poll() { atomic { received = received | in_ring; in_ring = 0 } }
inline arm() { atomic { fresh = fresh || !armed; settled = settled && armed; armed = true } }
inline ring() { atomic { in_futex = in_futex && !armed; armed = false } }

inline unpark(threads) {
    d_step { returning = returning | (threads); parked = parked & ~(threads) }
}

inline unlock() { /* lam_sleepers_pass_news() */
    if
    :: borrowed -> borrowed = false; atomic { armed = true; fresh = true }; poll()
    :: else
    fi;
    unpark(parked & received);
    if
    :: watcher & received -> ring()
    :: !watcher && !returning && unless_weakened(1) -> unpark(parked & ~(parked - 1))
    :: else
    fi;
    locked = false
}

active [THREADS] proctype waiter() {
    bool timed_out;
    lock();
    if
    :: _pid == SPINNER ->
        if /* lam_sleepers_borrow_bell() */
        :: watcher && (!settled || !unless_weakened(2)) ->
            armed = false; borrowed = true; was_borrowed = unless_weakened(3)
        :: else
        fi;
        poll()
    :: else
    fi;
    do
    :: received & bit(_pid) -> break
    :: !(received & bit(_pid)) && watcher -> /* lam_sleepers_park() */
        parked = parked | bit(_pid);
        unlock();
        returning & bit(_pid);
        lock();
        returning = returning & ~bit(_pid)
    :: else -> /* sleep_once() */
        arm();
        poll();
        if
        :: received & bit(_pid) -> skip
        :: else ->
            watcher = bit(_pid); was_borrowed = false;
            unlock();
            in_futex = armed;
            if
            :: !in_futex -> timed_out = false
            :: atomic { in_futex && !settled -> in_futex = false; fresh = false; timed_out = true }
            fi;
            lock();
            watcher = 0;
            settled = timed_out && !was_borrowed
        fi
    od;
    if /* stop_sleeping() */
    :: !watcher -> settled = false; armed = false
    :: else
    fi;
    unlock()
}

active proctype sender() {
    byte sent, next;
    do
    :: sent == bit(THREADS) - 1 -> break
    :: else ->
        if
        :: !(sent & 1) -> next = 1
        :: !(sent & 2) -> next = 2
        :: !(sent & 4) -> next = 4
        fi;
        sent = sent | next;
        atomic {
            in_ring = in_ring | next;
            if
            :: ring()
            :: fresh
            fi
        }
    od
}
