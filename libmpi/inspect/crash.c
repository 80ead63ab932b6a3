/* The handler of fatal signals. The rank still dies of its signal, and dumps core as it would. */
#include "libmpi/inspect/crash.h"

#include "liblam/rank/runtime.h"
#include "liblam/util/memory.h"
#include "libmpi/core/streams.h"
#include "libmpi/engine/engine.h"

#include <signal.h>
#include <unistd.h>

static bool is_catching;

static void on_crash(int signal)
{
    if (getpid() == lam_self->pid) {
        lam_runtime_report_crash();
        lam_streams_flush_cxx();
    }
    raise(signal);
}

void lam_crash_catch(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static char spare_stack[64 << 10]; /* For a crash that is the main stack's overflow. */
    if (is_catching || lam_runtime_descriptor() < 0)
        return;
    is_catching = true;
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction ours = {.sa_handler = on_crash, .sa_flags = SA_RESETHAND | SA_ONSTACK}, old;
    for (size_t i = 0; i < LAM_LENGTH(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &ours, NULL);
}
