/* The ring of rpi/shm/peer.h: every frame arrives once, in order, and no slot or cell is touched by
 * both sides at once. The frames go round the ring more than twice, and their turns wrap round. */
#define SLOTS 2
#define FRAMES 5
#define TURNS 4 /* As with the real 65,536, a multiple of the slots. */

#define CONSUMED 0
#define TURN(frame) (1 + (frame) % SLOTS)
#define CONTENT(frame) (1 + SLOTS + (frame) % SLOTS) /* The slot's envelope, and its cell. */
#define PLACES (1 + 2 * SLOTS)
#define THREADS 2
#define DEPTH (FRAMES + 1)
#include "memory.pml"

byte frame_in[SLOTS];

active proctype writer() {
    byte sent, reclaimed;
    do
    :: sent == FRAMES -> break
    :: else ->
        if /* reclaim() */
        :: await(CONSUMED, reclaimed, sent - reclaimed < SLOTS, unless_weakened(1))
        :: sent - reclaimed < SLOTS
        fi;
        touch(CONTENT(sent)); /* publish() */
        frame_in[sent % SLOTS] = sent;
        store(TURN(sent), (sent + 1) % TURNS, unless_weakened(2));
        sent++
    od
}

active proctype reader() {
    byte received, turn;
    do
    :: received == FRAMES -> break
    :: else ->
        await(TURN(received), turn, turn == (received + 1) % TURNS, unless_weakened(3)); /* peek() */
        touch(CONTENT(received)); /* read_ring() */
        assert(frame_in[received % SLOTS] == received);
        received++;
        store(CONSUMED, received, unless_weakened(4))
    od
}
