/* Raises glibc's reserve of static thread-local storage, through GLIBC_TUNABLES. */
#include "lamd/exec/auditor/static_tls.h"

#include "lamd/exec/auditor/bare.h"

#define TUNABLES "GLIBC_TUNABLES="
#define RESERVE "glibc.rtld.optional_static_tls="

/* glibc's default for the tunable. Beside that, it keeps about twice as much for other purposes. */
enum { USUAL_RESERVE_BYTES = 512 };

static char **arguments, **environment;
static size_t needed_bytes;

void lam_static_tls_prepare(char **own_arguments, char **own_environment)
{
    arguments = own_arguments;
    environment = own_environment;
}

/* The last setting counts. */
static size_t reserve_bytes(void)
{
    size_t bytes = USUAL_RESERVE_BYTES;
    for (const char *rest = value_of(environment, TUNABLES); *rest; rest++) {
        const char *digit = after(rest, RESERVE);
        for (bytes = digit ? 0 : bytes; digit && *digit >= '0' && *digit <= '9'; digit++)
            bytes = 10 * bytes + (size_t)(*digit - '0');
    }
    return bytes;
}

static void execute_anew(size_t bytes)
{
    static struct short_text setting, program;
    const char *old = value_of(environment, TUNABLES);
    setting.length = 0;
    append(&setting, TUNABLES);
    append(&setting, old);
    append(&setting, *old ? ":" RESERVE : RESERVE);
    append_number(&setting, bytes);

    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    char *changed[count + 2];
    for (size_t i = 0; i < count; i++)
        if (!after(environment[i], TUNABLES))
            changed[kept++] = environment[i];
    changed[kept++] = setting.letters;
    changed[kept] = NULL;
    /* A setting that was cut short would have us do this for ever. */
    if (setting.length < sizeof setting.letters - 1 && !is_loader_the_program(environment) &&
        read_link("/proc/self/exe", &program))
        LAM_SYSTEM_CALL(SYS_execve, program.letters, arguments, changed);
}

void lam_static_tls_add(size_t bytes)
{
    needed_bytes += bytes;
    if (needed_bytes > reserve_bytes() + USUAL_RESERVE_BYTES)
        execute_anew(needed_bytes + USUAL_RESERVE_BYTES);
}
