/* Silent hosts. TCP_USER_TIMEOUT would not do: it starts anew at the first send, which can double
 * the wait, and it also breaks the link to a daemon that is merely not reading. */
#include "lamd/net/liveness.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <sys/ioctl.h>

enum { SILENCE_S = 5 };

void lam_liveness_watch(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){SILENCE_S - 1}, sizeof(int));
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
    bool silent =
        info.tcpi_last_ack_recv >= SILENCE_S * 1000 && info.tcpi_last_data_recv >= SILENCE_S * 1000;
    return owes_answer && silent ? LAM_LIVENESS_SILENT : LAM_LIVENESS_WAITING;
}
