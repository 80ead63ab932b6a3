/* A script for the linker. These extensions of MPICH's queue a call behind the work of a GPU stream.
 * No communicator has a stream here, so there is nothing to wait for, and each is the plain call. */
MPIX_Send_enqueue = PMPI_Send;
MPIX_Send_enqueue_c = PMPI_Send_c;
MPIX_Recv_enqueue = PMPI_Recv;
MPIX_Recv_enqueue_c = PMPI_Recv_c;
MPIX_Isend_enqueue = PMPI_Isend;
MPIX_Isend_enqueue_c = PMPI_Isend_c;
MPIX_Irecv_enqueue = PMPI_Irecv;
MPIX_Irecv_enqueue_c = PMPI_Irecv_c;
MPIX_Allreduce_enqueue = PMPI_Allreduce;
MPIX_Allreduce_enqueue_c = PMPI_Allreduce_c;
MPIX_Wait_enqueue = PMPI_Wait;
MPIX_Waitall_enqueue = PMPI_Waitall;
PMPIX_Send_enqueue = PMPI_Send;
PMPIX_Send_enqueue_c = PMPI_Send_c;
PMPIX_Recv_enqueue = PMPI_Recv;
PMPIX_Recv_enqueue_c = PMPI_Recv_c;
PMPIX_Isend_enqueue = PMPI_Isend;
PMPIX_Isend_enqueue_c = PMPI_Isend_c;
PMPIX_Irecv_enqueue = PMPI_Irecv;
PMPIX_Irecv_enqueue_c = PMPI_Irecv_c;
PMPIX_Allreduce_enqueue = PMPI_Allreduce;
PMPIX_Allreduce_enqueue_c = PMPI_Allreduce_c;
PMPIX_Wait_enqueue = PMPI_Wait;
PMPIX_Waitall_enqueue = PMPI_Waitall;
