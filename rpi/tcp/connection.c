/* Opens, closes, writes to and reads from one socket. */
#include "rpi/tcp/connection.h"

#include "rpi/tcp/failure.h"

#include <errno.h>
#include <linux/sockios.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The kernel passes just under 64 KiB through its stack as one packet. A record that was any longer
 * would pay for a second. */
enum { RECORD_BYTES = 60 << 10 };

struct lam_tcp_connection *lam_tcp_connection_create(struct lam_tcp *tcp, int socket,
                                                     struct lam_tcp_link *link)
{
    struct lam_tcp_connection *connection = lam_allocate(1, sizeof *connection);
    connection->tcp = tcp;
    connection->link = link;
    connection->socket = socket;
    connection->stage = link ? LAM_TCP_CONNECTING : LAM_TCP_AWAITS_CALL;
    connection->made_us = lam_clock_us();
    if (!link) {
        lam_list_append(&tcp->strangers, &connection->member);
        tcp->stranger_count++;
    }
    return connection;
}

void lam_tcp_connection_adopt(struct lam_tcp_connection *connection, struct lam_tcp_link *link)
{
    lam_list_remove(&connection->member);
    connection->tcp->stranger_count--;
    connection->link = link;
}

void lam_tcp_connection_close(struct lam_tcp_connection *connection)
{
    if (!connection->link)
        lam_tcp_connection_adopt(connection, NULL);
    /* Closing is not enough if a child of the program has the socket too. */
    epoll_ctl(connection->tcp->epoll, EPOLL_CTL_DEL, connection->socket, NULL);
    close(connection->socket);
    connection->stage = LAM_TCP_CLOSED;
    lam_list_append(&connection->tcp->closed, &connection->member);
}

void lam_tcp_connections_free(struct lam_tcp *tcp)
{
    LAM_LIST_EACH(connection, &tcp->closed, struct lam_tcp_connection, member) {
        struct lam_tcp_sealing *sealing = connection->sealing;
        if (sealing) {
            lam_cipher_destroy(&sealing->sending);
            lam_cipher_destroy(&sealing->receiving);
            free(sealing->unsent.block);
            free(sealing->incomplete.block);
            free(sealing);
        }
        free(connection);
    }
    lam_list_init(&tcp->closed);
}

void lam_tcp_connection_watch(struct lam_tcp_connection *connection)
{
    uint32_t events = connection->full ? EPOLLIN | EPOLLOUT : EPOLLIN;
    if (events == connection->watched)
        return;
    if (epoll_ctl(connection->tcp->epoll, connection->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD,
                  connection->socket,
                  &(struct epoll_event){.events = events, .data.ptr = connection}) < 0)
        lam_tcp_give_up("watch a connection");
    connection->watched = events;
}

void lam_tcp_connection_seal(struct lam_tcp_connection *connection, const struct lam_keys *keys,
                             bool uses_aes)
{
    connection->sealing = lam_allocate(1, sizeof *connection->sealing);
    lam_cipher_create(&connection->sealing->sending, keys->sending.key, uses_aes);
    lam_cipher_create(&connection->sealing->receiving, keys->receiving.key, uses_aes);
}

static size_t write_plain(struct lam_tcp_connection *connection, struct iovec *parts, int count)
{
    const int flags = MSG_NOSIGNAL | MSG_DONTWAIT;
    size_t wanted = 0;
    for (int i = 0; i < count; i++)
        wanted += parts[i].iov_len;
    ssize_t written =
        count == 1
            ? send(connection->socket, parts->iov_base, wanted, flags)
            : sendmsg(connection->socket,
                      &(struct msghdr){.msg_iov = parts, .msg_iovlen = (size_t)count}, flags);
    connection->full = written != (ssize_t)wanted;
    if (LAM_LIKELY(written >= 0)) {
        connection->short_since_us = 0;
        return (size_t)written;
    }
    if (!connection->failure && !lam_tcp_may_retry("send", &connection->short_since_us)) {
        connection->failure = errno;
        /* Not every failure breaks the connection, and both readers must learn of it. */
        shutdown(connection->socket, SHUT_RDWR);
    }
    return 0;
}

/* Returns whether it has all left. */
static bool write_unsent(struct lam_tcp_connection *connection)
{
    struct lam_tcp_leftover *unsent = &connection->sealing->unsent;
    if (!unsent->block)
        return true;
    unsent->start += write_plain(
        connection, &(struct iovec){unsent->block + unsent->start, unsent->end - unsent->start}, 1);
    if (connection->full)
        return false;
    lam_tcp_blocks_give(&connection->tcp->blocks, unsent->block);
    *unsent = (struct lam_tcp_leftover){0};
    return true;
}

/* Each block leaves as soon as it is sealed, so that the peer opens it while we seal the next. */
static size_t write_sealed(struct lam_tcp_connection *connection, const struct iovec *parts,
                           int count)
{
    struct lam_tcp_leftover *unsent = &connection->sealing->unsent;
    size_t taken = 0;
    if (!write_unsent(connection))
        return 0;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t at = 0; at < part->iov_len;) {
            uint32_t length = (uint32_t)LAM_MIN(part->iov_len - at, RECORD_BYTES);
            size_t record_bytes = length + LAM_CIPHER_OVERHEAD_BYTES;
            if (unsent->end + record_bytes > LAM_TCP_BLOCK_BYTES && !write_unsent(connection))
                return taken;
            if (!unsent->block)
                unsent->block = lam_tcp_blocks_take(&connection->tcp->blocks);
            lam_cipher_seal(&connection->sealing->sending, unsent->block + unsent->end,
                            (const char *)part->iov_base + at, length);
            unsent->end += record_bytes;
            at += length;
            taken += length;
        }
    }
    write_unsent(connection);
    return taken;
}

size_t lam_tcp_connection_write(struct lam_tcp_connection *connection, struct iovec *parts,
                                int count)
{
    size_t taken = connection->sealing ? write_sealed(connection, parts, count)
                                       : write_plain(connection, parts, count);
    lam_tcp_connection_watch(connection);
    return taken;
}

long lam_tcp_connection_read(struct lam_tcp_connection *connection, struct iovec *parts, int count)
{
    ssize_t got = count == 1
                      ? recv(connection->socket, parts->iov_base, parts->iov_len, MSG_DONTWAIT)
                      : recvmsg(connection->socket,
                                &(struct msghdr){.msg_iov = parts, .msg_iovlen = (size_t)count},
                                MSG_DONTWAIT);
    if (LAM_LIKELY(got > 0)) {
        connection->short_since_us = 0;
        return got;
    }
    if (got < 0 && lam_tcp_may_retry("receive", &connection->short_since_us))
        return 0;
    if (got == 0 || connection->failure)
        errno = connection->failure;
    return -1;
}

bool lam_tcp_connection_is_flushed(const struct lam_tcp_connection *connection)
{
    int unacknowledged = 0;
    if (ioctl(connection->socket, SIOCOUTQ, &unacknowledged) < 0)
        lam_tcp_give_up("learn whether its messages have arrived");
    return unacknowledged == 0 && !connection->full;
}
