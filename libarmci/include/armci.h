/* ARMCI: one-sided access to memory that processes allocate together. Link with -larmci.
 *
 * A `proc` is a rank in the communicator that ARMCI was started on. Sizes and strides count bytes.
 * A wrong argument ends the job with a message, so a status is 0 unless stated otherwise. */
#ifndef LAM_ARMCI_H
#define LAM_ARMCI_H

#include <mpi.h>

/* Programs test this to learn that groups hold MPI communicators and that MPI-3 lies beneath. */
#define ARMCI_MPI 3

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef long armci_size_t;

/* Starting and ending. Calls nest, and the outermost pair counts. If MPI is not running yet, that
 * pair starts and ends it too. */
int ARMCI_Init(void);
int ARMCI_Init_args(int *argc, char ***argv);
int ARMCI_Init_thread(int thread_level);
int ARMCI_Init_thread_comm(int thread_level, MPI_Comm comm);
int ARMCI_Init_mpi_comm(MPI_Comm comm); /* Returns 1, as Global Arrays expects. */
int ARMCI_Initialized(void);
int ARMCI_Finalize(void);
void ARMCI_Cleanup(void);
void ARMCI_Error(const char *message, int code);

/* A group may be copied. One copy of each group that the program made is freed. */
typedef struct {
    MPI_Comm comm;                /* MPI_COMM_NULL in a process that is not a member. */
    MPI_Comm noncoll_pgroup_comm; /* Always MPI_COMM_NULL. */
    int *grp_to_abs;              /* The proc of each rank. */
    int *abs_to_grp;              /* The rank of each proc, or -1. */
    int rank;                     /* -1 in a process that is not a member. */
    int size;
    MPI_Comm node_comm; /* The members that share memory with this process. */
} ARMCI_Group;

/* `ranks` are ranks in the parent, which for ARMCI_Group_create is the default group. Those that
 * are listed must call, and others may. */
void ARMCI_Group_create(int size, int *ranks, ARMCI_Group *group);
void ARMCI_Group_create_child(int size, int *ranks, ARMCI_Group *group, ARMCI_Group *parent);
void ARMCI_Group_free(ARMCI_Group *group);
int ARMCI_Group_rank(ARMCI_Group *group, int *rank);
void ARMCI_Group_size(ARMCI_Group *group, int *size);
void ARMCI_Group_set_default(ARMCI_Group *group);
void ARMCI_Group_get_default(ARMCI_Group *group);
void ARMCI_Group_get_world(ARMCI_Group *group);
int ARMCI_Absolute_id(ARMCI_Group *group, int rank);

/* Collective allocation, by all procs or by a group. `pointers` receives each member's address,
 * or NULL where it asked for nothing. Each frees its own address. `device` is ignored. */
int ARMCI_Malloc(void **pointers, armci_size_t bytes);
int ARMCI_Malloc_group(void **pointers, armci_size_t bytes, ARMCI_Group *group);
int ARMCI_Malloc_memdev(void **pointers, armci_size_t bytes, const char *device);
int ARMCI_Malloc_group_memdev(void **pointers, armci_size_t bytes, ARMCI_Group *group,
                              const char *device);
int ARMCI_Free(void *pointer);
int ARMCI_Free_group(void *pointer, ARMCI_Group *group);
int ARMCI_Free_memdev(void *pointer);

/* Memory for the local side of transfers. Returns NULL if there is not enough. */
void *ARMCI_Malloc_local(armci_size_t bytes);
int ARMCI_Free_local(void *pointer);

/* A fence returns once this process's transfers have taken effect. A barrier includes one. */
void ARMCI_Fence(int proc);
void ARMCI_AllFence(void);
void ARMCI_Barrier(void);

/* These bracket loads and stores to collectively allocated memory. */
void ARMCI_Access_begin(void *pointer);
void ARMCI_Access_end(void *pointer);

/* An accumulate adds `*scale` times the source to the destination, each number atomically. */
enum ARMCI_Acc_e {
    ARMCI_ACC_INT,
    ARMCI_ACC_LNG,
    ARMCI_ACC_FLT,
    ARMCI_ACC_DBL,
    ARMCI_ACC_CPL,
    ARMCI_ACC_DCP
};

/* Names any number of nonblocking transfers. Those given a NULL handle are waited for by
 * ARMCI_WaitProc or ARMCI_WaitAll. */
typedef struct armci_hdl_s {
    unsigned long batch;
} armci_hdl_t;

void ARMCI_INIT_HANDLE(armci_hdl_t *handle);
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);

/* After a wait, as after a blocking transfer, the local buffer is the program's again. */
int ARMCI_Wait(armci_hdl_t *handle);
int ARMCI_Test(armci_hdl_t *handle); /* Returns 0 if all are done, and 1 otherwise. */
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);

/* Contiguous transfers. */
int ARMCI_Put(void *from, void *to, int bytes, int proc);
int ARMCI_Get(void *from, void *to, int bytes, int proc);
int ARMCI_Acc(int type, void *scale, void *from, void *to, int bytes, int proc);
int ARMCI_NbPut(void *from, void *to, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbGet(void *from, void *to, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbAcc(int type, void *scale, void *from, void *to, int bytes, int proc,
                armci_hdl_t *handle);

/* Strided transfers. A row has counts[0] bytes. Level i, from 1 to `levels`, repeats the level
 * below it counts[i] times, strides[i - 1] bytes apart. */
int ARMCI_PutS(void *from, int from_strides[], void *to, int to_strides[], int counts[], int levels,
               int proc);
int ARMCI_GetS(void *from, int from_strides[], void *to, int to_strides[], int counts[], int levels,
               int proc);
int ARMCI_AccS(int type, void *scale, void *from, int from_strides[], void *to, int to_strides[],
               int counts[], int levels, int proc);
int ARMCI_NbPutS(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                 int levels, int proc, armci_hdl_t *handle);
int ARMCI_NbGetS(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                 int levels, int proc, armci_hdl_t *handle);
int ARMCI_NbAccS(int type, void *scale, void *from, int from_strides[], void *to, int to_strides[],
                 int counts[], int levels, int proc, armci_hdl_t *handle);

/* Vector transfers. Each vector lists pieces of one length. */
typedef struct {
    void **src_ptr_array;
    void **dst_ptr_array;
    int bytes;
    int ptr_array_len;
} armci_giov_t;

int ARMCI_PutV(armci_giov_t *vectors, int count, int proc);
int ARMCI_GetV(armci_giov_t *vectors, int count, int proc);
int ARMCI_AccV(int type, void *scale, armci_giov_t *vectors, int count, int proc);
int ARMCI_NbPutV(armci_giov_t *vectors, int count, int proc, armci_hdl_t *handle);
int ARMCI_NbGetV(armci_giov_t *vectors, int count, int proc, armci_hdl_t *handle);
int ARMCI_NbAccV(int type, void *scale, armci_giov_t *vectors, int count, int proc,
                 armci_hdl_t *handle);

/* These set the target's `*flag` to `value` once the data has arrived. */
int ARMCI_Put_flag(void *from, void *to, int bytes, int *flag, int value, int proc);
int ARMCI_PutS_flag(void *from, int from_strides[], void *to, int to_strides[], int counts[],
                    int levels, int *flag, int value, int proc);

/* Single values. */
int ARMCI_PutValueInt(int value, void *to, int proc);
int ARMCI_PutValueLong(long value, void *to, int proc);
int ARMCI_PutValueFloat(float value, void *to, int proc);
int ARMCI_PutValueDouble(double value, void *to, int proc);
int ARMCI_NbPutValueInt(int value, void *to, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueLong(long value, void *to, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueFloat(float value, void *to, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueDouble(double value, void *to, int proc, armci_hdl_t *handle);
int ARMCI_GetValueInt(void *from, int proc);
long ARMCI_GetValueLong(void *from, int proc);
float ARMCI_GetValueFloat(void *from, int proc);
double ARMCI_GetValueDouble(void *from, int proc);

/* Copies within a process. Writing packs a strided patch into `buffer`, and reading unpacks it. */
void ARMCI_Copy(void *from, void *to, int bytes);
void armci_write_strided(void *patch, int levels, int strides[], int counts[], char *buffer);
void armci_read_strided(void *patch, int levels, int strides[], int counts[], char *buffer);

/* Atomically adds `increment` to `*remote`, or stores `*local` there. `*local` gets the old
 * value. */
enum ARMCI_Rmw_e { ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG };
int ARMCI_Rmw(int operation, void *local, void *remote, int increment, int proc);

/* All procs create mutexes together, each saying how many it hosts. Waiters are served in order
 * of arrival. Unlocking includes ARMCI_AllFence. */
int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);
void ARMCI_Lock(int mutex, int proc);
void ARMCI_Unlock(int mutex, int proc);

/* A domain is a run of consecutive procs on one node. A negative `id` means the caller's. */
enum armci_domain_e { ARMCI_DOMAIN_SMP };
typedef int armci_domain_t;
int armci_domain_count(armci_domain_t kind);
int armci_domain_my_id(armci_domain_t kind);
int armci_domain_id(armci_domain_t kind, int proc);
int armci_domain_same_id(armci_domain_t kind, int proc);
int armci_domain_nprocs(armci_domain_t kind, int id);
int armci_domain_glob_proc_id(armci_domain_t kind, int id, int index);

/* Whether loads and stores reach the memory that `proc` allocated with the caller. */
int ARMCI_Same_node(int proc);
/* Whether any two procs, or any two members, are on one node. */
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(ARMCI_Group *group);
/* A hint, which is not needed: each allocation gets a segment of its own size. */
void ARMCI_Set_shm_limit(unsigned long bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#include "message.h"

#endif
