/* Silent hosts. TCP_USER_TIMEOUT would not do: it starts anew at the first send, which can double
 * the wait, and it also breaks the link to a daemon that is merely not reading. */
#include "lamd/net/liveness.h"

#include "liblam/protocol/patience.h"
#include "liblam/util/memory.h"

#include "lamd/core/daemon.h"
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/ioctl.h>

/* An idle link is probed each second, so less than two would prove nothing. */
static int silence_s(void)
{
    return LAM_MAX(2, LAM_MIN(LAM_SILENCE_S, lamd.universe.patience_s));
}

static unsigned unheard_ms(const struct tcp_info *info)
{
    return LAM_MIN(info->tcpi_last_ack_recv, info->tcpi_last_data_recv);
}

void lam_liveness_watch(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){silence_s() - 1}, sizeof(int));
}

enum lam_liveness lam_liveness_check(int socket)
{
    int queued;
    struct tcp_info info;
    socklen_t length = sizeof info;
    if (ioctl(socket, SIOCOUTQ, &queued) < 0 || queued == 0 ||
        getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &length) < 0)
        return LAM_LIVENESS_IDLE;
    /* A full window is probed ever more rarely, so there only unanswered probes are a sign. */
    bool owes_answer = info.tcpi_retransmits > 0 || info.tcpi_probes > 1;
    bool silent = unheard_ms(&info) >= 1000U * silence_s();
    return owes_answer && silent ? LAM_LIVENESS_SILENT : LAM_LIVENESS_WAITING;
}

int lam_liveness_silent_ms(int socket)
{
    struct tcp_info info = {0};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return (int)LAM_MIN(unheard_ms(&info), 1000U * silence_s());
}
