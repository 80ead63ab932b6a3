/* What a job's leader and its node jobs say to each other. Each comment lists the fields. */
#pragma once

#include "liblam/protocol/wire.h"
#include "liblam/rank/survival.h"

/* How many bytes of output a node job may have on their way to mpirun. */
enum { LAM_OUTPUT_WINDOW = 256 << 10 };

enum lam_to_node {
    LAM_TO_NODE_LAUNCH,    /* mpirun's CPUs, struct lam_job */
    LAM_TO_NODE_SIGNAL,    /* signal */
    LAM_TO_NODE_INTERRUPT, /* a signal that asks the ranks to end */
    LAM_TO_NODE_SPARE,     /* The job has ended well, so what its ranks left behind may run on. */
    LAM_TO_NODE_INPUT,     /* bytes */
    LAM_TO_NODE_CREDIT,    /* how many bytes of output mpirun has taken */
    LAM_TO_NODE_FENCE_DONE,
    LAM_TO_NODE_NEXT_ROUND, /* The ranks that have rejoined may go on. */
    LAM_TO_NODE_NOTICE,     /* struct lam_notice, the members that it is for */
};

enum lam_to_leader {
    LAM_TO_LEADER_STARTED,
    LAM_TO_LEADER_NOT_STARTED, /* status, reason */
    LAM_TO_LEADER_FAILED,      /* status, reason */
    LAM_TO_LEADER_EXPECT_ALL,  /* A first rank has called MPI_Init. */
    LAM_TO_LEADER_EXPECT,      /* a rank that another waits for */
    LAM_TO_LEADER_REJOINED,    /* a rank whose next program waits, whether its last had MPI_Init */
    LAM_TO_LEADER_FENCED,
    LAM_TO_LEADER_INPUT_WANTED, /* whether any rank still reads it */
    LAM_TO_LEADER_OUTPUT,       /* as LAM_OUTPUT, without the job */
    LAM_TO_LEADER_NOTE,         /* a note for mpirun */
    LAM_TO_LEADER_NOTICE,       /* a rank's struct lam_notice, its members */
    LAM_TO_LEADER_RANK_ENDED,   /* struct lam_rank_end, its stack if it crashed */
    LAM_TO_LEADER_IDLE,         /* The ranks have ended, but may have left processes behind. */
    LAM_TO_LEADER_DRAINING,     /* A signal has told the daemon to end. */
    LAM_TO_LEADER_HALTED,       /* The universe's halt has killed the ranks. */
    LAM_TO_LEADER_DONE,         /* Nothing of the job is left on the node. */
};

/* The processes that a notice is for or about. With no spans, it is for all. */
struct lam_audience {
    struct lam_members *spans;
    size_t count;
};

/* Reads a notice and its audience. The caller frees the spans. */
struct lam_audience lam_notice_read(struct lam_wire *message, struct lam_notice *notice);

/* The process's place among all the members, or -1. */
long lam_audience_find(struct lam_audience audience, struct lam_name process);
