/* ARMCI's messages and collectives. They never match the program's own MPI messages. */
#include "armci.h"

#ifndef LAM_ARMCI_MESSAGE_H
#define LAM_ARMCI_MESSAGE_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Who takes part: every member, those in the caller's domain, or the first member in each domain.
 * For any other caller, a call with SCOPE_MASTERS does nothing. */
enum armci_scope_e { SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS };
enum armci_type_e { ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE };

int armci_msg_me(void);
int armci_msg_nproc(void);
void armci_msg_abort(int code);
double armci_timer(void); /* In seconds. */

/* `received`, unless NULL, gets the length. armci_msg_rcvany returns the sender. */
void armci_msg_snd(int tag, void *buffer, int bytes, int to);
void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from);
int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received);

/* Unlike ARMCI_Barrier, these include no fence. */
void armci_msg_barrier(void);
void armci_msg_group_barrier(ARMCI_Group *group);

/* The caller's place in a binary tree over the scope, as procs, with -1 for none. */
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

/* `root` is a proc, in a group too. */
void armci_msg_bcast(void *buffer, int bytes, int root);
void armci_msg_brdcst(void *buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group);
/* From the first proc of the caller's domain to the rest of it. */
void armci_msg_clus_brdcst(void *buffer, int bytes);
/* Among the `count` ranks of the group that begin at `first`, which is the root. */
void armci_grp_clus_brdcst(void *buffer, int bytes, int first, int count, ARMCI_Group *group);

/* Each fills in its own entry, and receives the others. */
void armci_exchange_address(void *pointers[], int count);
void armci_exchange_address_grp(void *pointers[], int count, ARMCI_Group *group);

/* Of the records whose callers `contribute`, all receive the one that begins with the "min" or
 * "max" value of `type`. The lowest proc wins a tie. */
void armci_msg_sel(void *record, int bytes, char *op, int type, int contribute);
void armci_msg_sel_scope(int scope, void *record, int bytes, char *op, int type, int contribute);

/* Reductions in place, whose result all receive. `op` is "+", "*", "min", "max", "absmin" or
 * "absmax", or for integers also "&&", "||", "&", "|", "and" or "or" (the last two bitwise). */
void armci_msg_reduce(void *values, int count, char *op, int type);
void armci_msg_reduce_scope(int scope, void *values, int count, char *op, int type);
void armci_msg_gop_scope(int scope, void *values, int count, char *op, int type);
void armci_msg_group_gop_scope(int scope, void *values, int count, char *op, int type,
                               ARMCI_Group *group);

/* The same for one type: over all procs, over the caller's domain, and over a group. */
#define LAM_ARMCI_REDUCTIONS(name, type)                           \
    void armci_msg_##name(type *values, int count, char *op);      \
    void armci_msg_clus_##name(type *values, int count, char *op); \
    void armci_msg_group_##name(type *values, int count, char *op, ARMCI_Group *group)
LAM_ARMCI_REDUCTIONS(igop, int);
LAM_ARMCI_REDUCTIONS(lgop, long);
LAM_ARMCI_REDUCTIONS(llgop, long long);
LAM_ARMCI_REDUCTIONS(fgop, float);
LAM_ARMCI_REDUCTIONS(dgop, double);
#undef LAM_ARMCI_REDUCTIONS

#include "parmci.h"

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
