/* Lists descriptors, and sends them. */
#include "liblam/util/descriptors.h"

#include "liblam/util/memory.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int *lam_descriptors_inheritable(size_t *count)
{
    int *descriptors = NULL;
    *count = 0;
    /* The kernel lists them in rising order. */
    DIR *open_ones = opendir("/proc/self/fd");
    for (struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor <= STDERR_FILENO || fcntl(descriptor, F_GETFD) & FD_CLOEXEC)
            continue;
        descriptors = lam_reallocate(descriptors, *count + 1, sizeof *descriptors);
        descriptors[(*count)++] = descriptor;
    }
    if (open_ones)
        closedir(open_ones);
    return descriptors;
}

int lam_descriptors_send(int socket, enum lam_message type, int64_t number, const int *descriptors,
                         size_t count)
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
