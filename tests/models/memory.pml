/* C11's relaxed, acquire and release orders, which is weaker than x86 and close to Arm.
 *
 * A location keeps every value that it has had. A thread's view says, for each location, the oldest
 * value that the thread may still read. A release attaches the thread's view to the value, and an
 * acquire merges that into the reader's. A model defines THREADS, PLACES and DEPTH, the most values
 * that a location takes.
 *
 * -DWEAKEN=N takes away the safeguard numbered N, which must make the check fail. */
#ifndef WEAKEN
#define WEAKEN 0
#endif
#define unless_weakened(number) (WEAKEN != (number))
#define RELAXED false

typedef View { byte index[PLACES] };
typedef Value { byte is; View released };
typedef History { Value at[DEPTH] };

History history[PLACES];
View newest, views[THREADS], mutex_view;
bool mutex_held;
hidden byte each, other;

#define mine views[_pid]
#define current(place) history[place].at[newest.index[place]]
#define seen(place) history[place].at[mine.index[place]]

inline merge(into, from) {
    for (each : 0 .. PLACES - 1) {
        into.index[each] = (into.index[each] < from.index[each] -> from.index[each] : into.index[each])
    }
}

inline append(place, value, release) {
    newest.index[place]++;
    mine.index[place] = newest.index[place];
    current(place).is = value;
    if
    :: release -> merge(current(place).released, mine)
    :: else
    fi;
    skip
}

inline store(place, value, release) {
    d_step { append(place, value, release) }
}

inline load(place, result, acquire) {
    atomic {
        do
        :: mine.index[place] < newest.index[place] -> mine.index[place]++
        :: break
        od;
        result = seen(place).is;
        if
        :: acquire -> d_step { merge(mine, seen(place).released); skip }
        :: else
        fi
    }
}

/* Loads until the value is `wanted`. It never reads a value twice, so a thread that waits for ever
 * shows as a deadlock. */
inline await(place, result, wanted, acquire) {
    load(place, result, acquire);
    do
    :: wanted -> break
    :: atomic { !(wanted) && mine.index[place] < newest.index[place] -> mine.index[place]++ };
       load(place, result, acquire)
    od
}

/* It acquires and releases. */
inline exchange(place, value, result) {
    d_step {
        result = current(place).is;
        merge(mine, current(place).released);
        append(place, value, true)
    }
}

/* A read or a write of plain memory. It is a data race unless the one before happens before it. */
inline touch(place) {
    d_step {
        assert(mine.index[place] == newest.index[place]);
        newest.index[place]++;
        mine.index[place]++
    }
}

/* A full fence in every thread, wherever each has got to. */
inline fence_all() {
    d_step {
        for (other : 0 .. THREADS - 1) { merge(views[other], newest) };
        skip
    }
}

inline lock() {
    d_step { !mutex_held; mutex_held = true; merge(mine, mutex_view); skip }
}

inline unlock() {
    d_step { merge(mutex_view, mine); mutex_held = false }
}
