/* The client's side of the daemon protocol. */
#include "liblam/universe/channel.h"

#include "liblam/universe/session.h"
#include "liblam/util/memory.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int lose(struct lam_channel *channel, struct lam_error *error)
{
    channel->lost = true;
    return lam_error_set(error, "the daemon of this node is gone");
}

static int send_all(struct lam_channel *channel, const char *bytes, size_t length,
                    struct lam_error *error)
{
    while (length > 0) {
        ssize_t sent = send(channel->socket, bytes, length, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent < 0)
            return lose(channel, error);
        bytes += sent;
        length -= sent;
    }
    return 0;
}

static int receive_all(struct lam_channel *channel, void *bytes, size_t length,
                       struct lam_error *error)
{
    struct iovec rest = {bytes, length};
    while (rest.iov_len > 0) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof channel->passed)];
        struct msghdr header = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        ssize_t received = recvmsg(channel->socket, &header, MSG_CMSG_CLOEXEC);
        if (received < 0 && errno == EINTR)
            continue;
        if (received <= 0)
            return lose(channel, error);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        if (rights && rights->cmsg_len <= CMSG_LEN(sizeof channel->passed))
            memcpy(channel->passed, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
        rest.iov_base = (char *)rest.iov_base + received;
        rest.iov_len -= received;
    }
    return 0;
}

int lam_channel_greet(struct lam_channel *channel, int socket, struct lam_error *error)
{
    *channel = (struct lam_channel){.socket = socket, .passed = {-1, -1}};
    struct lam_greeting greeting = lam_greeting_ours();
    if (send_all(channel, (const char *)&greeting, sizeof greeting, error) == 0)
        return 0;
    lam_channel_close(channel);
    return -1;
}

int lam_channel_open(struct lam_channel *channel, const char *session, struct lam_error *error)
{
    int socket = lam_session_connect(session, error);
    return socket < 0 ? -1 : lam_channel_greet(channel, socket, error);
}

void lam_channel_close(struct lam_channel *channel)
{
    if (channel->socket >= 0)
        close(channel->socket);
    channel->socket = -1;
}

int lam_channel_send(struct lam_channel *channel, enum lam_message_type type,
                     struct lam_wire *message, struct lam_error *error)
{
    size_t length = message ? message->length - message->at : 0;
    struct lam_wire_header header = {.length = length, .type = type};
    struct lam_wire *frame = LAM_WIRE(LAM_RAW(header), LAM_REST(message));
    lam_wire_destroy(message);
    int rc = length > LAM_WIRE_MAX
                 ? lam_error_set(error, "a request of %zu bytes is past the daemon's limit of %d",
                                 length, LAM_WIRE_MAX)
                 : send_all(channel, frame->bytes, frame->length, error);
    lam_wire_destroy(frame);
    return rc;
}

int lam_channel_send_descriptors(int socket, enum lam_message_type type, int64_t number,
                                 const int *descriptors, size_t count)
{
    assert(count > 0 && count <= LAM_CHANNEL_PASSED);
    size_t bytes = count * sizeof *descriptors;
    struct lam_wire_header header = {sizeof number, type};
    struct iovec parts[] = {{&header, sizeof header}, {&number, sizeof number}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(LAM_CHANNEL_PASSED * sizeof(int))] = {0};
    struct msghdr whole = {.msg_iov = parts,
                           .msg_iovlen = LAM_LENGTH(parts),
                           .msg_control = control,
                           .msg_controllen = CMSG_SPACE(bytes)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&whole);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(bytes);
    memcpy(CMSG_DATA(rights), descriptors, bytes);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &whole, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

int lam_channel_receive(struct lam_channel *channel, struct lam_wire *message,
                        struct lam_error *error)
{
    *message = (struct lam_wire){0};
    struct lam_wire_header header;
    if (receive_all(channel, &header, sizeof header, error) < 0)
        return -1;
    if (header.length > LAM_WIRE_MAX || header.type >= LAM_MESSAGES)
        return lam_error_set(error, "the daemon sent a malformed message");
    /* A thread's first malloc() maps an arena, and most ranks' helpers only hear of a fence. */
    if (header.length == 0 && header.type != LAM_REFUSAL)
        return (int)header.type;
    char *bytes = malloc(header.length + 1);
    if (!bytes)
        return lam_error_errno(error, "cannot hold a message of %u bytes", header.length);
    *message = lam_wire_borrow(bytes, header.length);
    message->room = header.length + 1;
    int rc = receive_all(channel, bytes, header.length, error);
    if (rc == 0 && header.type == LAM_REFUSAL)
        rc = lam_error_set(error, "%s", lam_wire_get_text(message));
    if (rc == 0)
        return (int)header.type;
    lam_wire_destroy(message);
    return -1;
}

int lam_channel_call(struct lam_channel *channel, enum lam_message_type type,
                     struct lam_wire *message, struct lam_error *error)
{
    /* A daemon that has closed may have said why. */
    if (lam_channel_send(channel, type, message, error) < 0 && !channel->lost)
        return -1;
    struct lam_wire dropped = {0};
    int reply = lam_channel_receive(channel, message ? message : &dropped, error);
    lam_wire_destroy(&dropped);
    return reply < 0 ? -1 : 0;
}

static int receive_answer(struct lam_channel *channel, struct lam_wire *message,
                          struct lam_error *error)
{
    int type;
    while ((type = lam_channel_receive(channel, message, error)) == LAM_DELAYED) {
        if (channel->delayed)
            channel->delayed(lam_wire_get_text(message));
        lam_wire_destroy(message);
    }
    return type;
}

int lam_channel_ask(struct lam_channel *channel, struct lam_question *question,
                    struct lam_error *error)
{
    struct lam_wire message =
        *LAM_WIRE(LAM_NUMBER(question->service), LAM_NUMBER(question->node_count));
    for (int i = 0; i < question->node_count; i++)
        lam_wire_put_number(&message, question->nodes[i]);
    lam_wire_put_rest(&message, &question->message);
    lam_wire_destroy(&question->message);
    if (lam_channel_send(channel, LAM_ASK, &message, error) < 0 && !channel->lost)
        return -1;

    int type, rc = 0;
    while ((type = receive_answer(channel, &message, error)) == LAM_ANSWER) {
        int node = lam_wire_get_int(&message);
        bool success = lam_wire_get_number(&message);
        if (success && question->answered)
            question->answered(question->context, node, &message);
        if (!success && rc == 0)
            rc = lam_error_set(error, "%s", lam_wire_get_text(&message));
        lam_wire_destroy(&message);
    }
    lam_wire_destroy(&message);
    return type < 0 ? -1 : rc;
}

static void keep_answer(void *kept, int node, struct lam_wire *answer)
{
    (void)node;
    if (!kept || !lam_wire_has_more(answer))
        return;
    lam_wire_destroy(kept);
    *(struct lam_wire *)kept = lam_wire_copy(answer);
}

int lam_channel_ask_node(struct lam_channel *channel, int node, enum lam_service service,
                         struct lam_wire *message, struct lam_error *error)
{
    struct lam_question question = {
        .service = service,
        .message = *LAM_WIRE(LAM_REST(message)),
        .nodes = &node,
        .node_count = node == LAM_ALL_NODES ? 0 : 1,
        .answered = keep_answer,
        .context = message,
    };
    lam_wire_destroy(message);
    return lam_channel_ask(channel, &question, error);
}
