/* armci_misuse NAME: makes the mistake of that name, on two ranks. */
#include <armcix.h>
#include <string.h>

#define MISTAKE(name, code)                  \
    if (strcmp(argv[argc - 1], name) == 0) { \
        code;                                \
    }

int main(int argc, char **argv)
{
    char *memory[2], *other[2];
    double data[16] = {0};
    ARMCI_Group world, alone;
    MISTAKE("unstarted", ARMCI_Barrier())
    ARMCI_Init_args(&argc, &argv);
    int rank = armci_msg_me();
    ARMCI_Malloc((void **)memory, 64);
    ARMCI_Malloc((void **)other, 64);
    ARMCI_Group_get_world(&world);
    ARMCI_Group_create(1, &rank, &alone);

    MISTAKE("threads", ARMCI_Init_thread(MPI_THREAD_MULTIPLE))
    MISTAKE("proc", ARMCI_Put(data, memory[1], 8, 2))
    MISTAKE("size", ARMCI_Get(memory[1], data, -8, 1))
    MISTAKE("address", ARMCI_Put(data, data, 8, 1))
    MISTAKE("overrun", ARMCI_Put(data, memory[1] + 60, 8, 1))
    MISTAKE("stride", ARMCI_PutS(data, (int[]){8}, memory[1], (int[]){32}, (int[]){8, 3}, 1, 1))
    MISTAKE("freed", ARMCI_Free(memory[rank]); ARMCI_GetValueInt(memory[1], 1))
    MISTAKE("type", ARMCI_Acc(6, data, data, memory[1], 8, 1))
    MISTAKE("fraction", ARMCI_Acc(ARMCI_ACC_DBL, data, data, memory[1], 12, 1))
    MISTAKE("mixed-free", ARMCI_Free(rank ? memory[1] : other[0]))
    MISTAKE("wrong-group", ARMCI_Free_group(memory[rank], &alone))
    MISTAKE("freed-group", ARMCI_Group_free(&alone); armci_msg_group_barrier(&alone))
    MISTAKE("world", ARMCI_Group_free(&world))
    MISTAKE("no-mutexes", ARMCI_Lock(0, 0))
    MISTAKE("mutex", ARMCI_Create_mutexes(1); ARMCI_Lock(1, 0))
    MISTAKE("relock", ARMCI_Create_mutexes(1); ARMCI_Lock(0, rank); ARMCI_Lock(0, rank))
    MISTAKE("unlock", ARMCI_Create_mutexes(1); ARMCI_Unlock(0, 0))
    MISTAKE("operation", armci_msg_dgop(data, 1, "mean"))
    MISTAKE("error", ARMCI_Cleanup(); ARMCI_Error("100%s wrong", 42))
    MISTAKE("abort", armci_msg_abort(256))
    return ARMCI_Finalize();
}
