/* lamrestart: resumes a job from its last good checkpoint. mpirun does the work. */
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "tools/common/command/command.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamrestart [FLAGS] [WHERE] DIR\n"
    "Runs the mpirun command line that is stored in DIR, and restores the last good checkpoint\n"
    "there. The job has as many ranks as before, and writes its further checkpoints to DIR.\n"
    "\n"
    "It runs in the booted universe, if there is one. These replace the places of the original:\n"
    "  WHERE            N, C, n0-3,8 or c0,0, as for mpirun\n"
    "  -host A,B:2      run on these hosts, booting them if need be\n"
    "  -hostfile FILE   boot these hosts for this job alone\n"
    "\n"
    "mpirun's other flags for the job override the stored ones, such as:\n"
    "  -ssi NAME VALUE  set a parameter, such as -ssi rpi tcp\n"
    "  --restarts N     restart after a failure, up to N times\n"
    "  -v               report progress\n"
    "  -h, --help       show this text\n"
    "  --version        show the version\n";

int main(int argc, char **argv)
{
    struct lam_arguments arguments = lam_arguments_begin(argv, usage);
    while (lam_arguments_next(&arguments))
        continue;
    char **words = lam_allocate((size_t)argc + 2, sizeof *words);
    words[0] = argv[0];
    words[1] = "--restart";
    memcpy(words + 2, argv + 1, (size_t)argc * sizeof *words);
    struct lam_error error;
    char *mpirun = lam_prefix_path("bin/mpirun", &error);
    if (!mpirun)
        lam_command_fail("%s", error.text);
    execv(mpirun, words);
    lam_command_fail("cannot run %s: %s", mpirun, strerror(errno));
}
