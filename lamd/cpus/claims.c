/* Takes and gives up claims on CPUs. */
#include "lamd/cpus/claims.h"

#include "liblam/util/memory.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Returns the claim, or -1 if another job has the CPU. The socket never listens. */
static int claim(int cpu)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "lamina-cpu-%d", cpu);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&name,
                           offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return holder;
    close(holder);
    return -1;
}

void lam_claims_take(struct lam_claims *claims, cpu_set_t *cpus)
{
    assert(!claims->sockets);
    claims->sockets = lam_allocate(CPU_SETSIZE, sizeof *claims->sockets);
    for (int cpu = 0, left = CPU_COUNT(cpus); left > 0; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        left--;
        if ((claims->sockets[cpu] = claim(cpu)) < 0)
            CPU_CLR(cpu, cpus);
    }
    claims->held = *cpus;
}

void lam_claims_keep(struct lam_claims *claims, const cpu_set_t *kept)
{
    for (int cpu = 0, left = CPU_COUNT(&claims->held); left > 0; cpu++) {
        if (!CPU_ISSET(cpu, &claims->held))
            continue;
        left--;
        if (!CPU_ISSET(cpu, kept))
            close(claims->sockets[cpu]);
    }
    CPU_AND(&claims->held, &claims->held, kept);
}

void lam_claims_release(struct lam_claims *claims)
{
    cpu_set_t none;
    CPU_ZERO(&none);
    lam_claims_keep(claims, &none);
    free(claims->sockets);
    claims->sockets = NULL;
}
