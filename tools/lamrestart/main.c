/* lamrestart: resumes a job from its last good checkpoint. mpirun does the work. */
#include "liblam/util/memory.h"
#include "liblam/util/prefix.h"
#include "tools/common/command/command.h"
#include "tools/common/command/flags.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: lamrestart [FLAGS] [WHERE] DIR\n"
    "Runs the mpirun command line that is stored in DIR, and restores the last good checkpoint\n"
    "there. The job has as many ranks as before, and writes its further checkpoints to DIR.\n";

/* Only --help and --version act here. mpirun gets every argument. */
static const struct lam_flag flags[] = {
    {.help = "It runs in the booted universe, if any. These replace the original's places:"},
    {"WHERE", .help = "N, C, n0-3,8 or c0,0, as for mpirun"},
    {"-host", "A,B:2", .help = "run on these hosts, booting them if need be"},
    {"-hostfile", "FILE", .help = "boot these hosts for this job alone"},
    {.help = "mpirun's other flags for the job override the stored ones, such as:"},
    {"-ssi", "NAME VALUE", .help = "set a parameter, such as -ssi rpi tcp"},
    {"--restarts", "N", .help = "restart after a failure, up to N times"},
    {"-v", .help = "report progress"},
    LAM_HELP_FLAGS,
    {"ARGS", .accepts = lam_flags_accept_any},
    {0},
};

int main(int argc, char **argv)
{
    lam_flags_parse(argv, usage, flags);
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
