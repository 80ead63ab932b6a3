/* Gives a singleton a daemon. It starts `mpirun --adopt JOB`, which makes a job of it, boots a
 * universe if need be, and prints what its children write. So the library holds no code for those.
 */
#include "liblam/prefix.h"
#include "liblam/rank/self.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int start_mpirun(int input, struct lam_error *error)
{
    char *path = lam_prefix_path("bin/mpirun", error), job[24];
    if (!path)
        return -1;
    snprintf(job, sizeof job, "%" PRIu64, lam_rank_state.identity.name.job);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    pid_t pid;
    errno =
        posix_spawn(&pid, path, &actions, NULL, (char *[]){path, "--adopt", job, NULL}, environ);
    int rc = errno ? lam_error_errno(error, "cannot start %s", path) : 0;
    /* It forks and ends at once, so that the program is left with no child that it does not know.
     */
    if (rc == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    posix_spawn_file_actions_destroy(&actions);
    free(path);
    return rc;
}

static int enter(const char *session, struct lam_error *error)
{
    if (lam_self_connect(session, lam_rank_state.identity.name, error) < 0)
        return -1;
    close(lam_rank_state.requests.passed[1]);
    struct lam_board *board = lam_self_map_board(lam_rank_state.requests.passed[0], error);
    if (!board) {
        lam_channel_close(&lam_rank_state.requests);
        free(lam_rank_state.session);
        lam_rank_state.session = NULL;
        return -1;
    }
    lam_rank_state.shared = board;
    int rc = 0;
    LAM_LIST_EACH(kept, &lam_rank_state.values, struct lam_self_value, link) {
        rc |= lam_channel_send(&lam_rank_state.requests, LAM_PUT, &kept->message, error);
        lam_list_remove(&kept->link);
        free(kept);
    }
    return rc;
}

int lam_singleton_attach(struct lam_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return lam_error_errno(error, "cannot make a socket");
    struct lam_channel mpirun = {.socket = ends[0]};
    struct lam_wire reply = {0};
    int rc = start_mpirun(ends[1], error);
    close(ends[1]);
    if (rc == 0 && lam_channel_receive(&mpirun, &reply, error) < 0)
        rc = lam_error_set(error, "no daemon could be started for this process. Use mpirun");
    if (rc == 0)
        rc = enter(lam_wire_get_text(&reply), error);
    lam_wire_destroy(&reply);
    lam_channel_close(&mpirun);
    return rc;
}
