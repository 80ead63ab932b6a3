/* Whatever a launcher answers over PMI, a rank gets a sound job or an error. */
#include "liblam/rank/pmi.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* The build sends send() here, so that the launcher need not read the requests. */
ssize_t __wrap_send(int socket, const void *request, size_t length, int flags);
ssize_t __wrap_send(int socket, const void *request, size_t length, int flags)
{
    (void)socket, (void)flags;
    assert(memchr(request, '\n', length) == (const char *)request + length - 1);
    return (ssize_t)length;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    assert(write(ends[1], data, size) == (ssize_t)size && shutdown(ends[1], SHUT_WR) == 0);
    char number[16], value[100];
    snprintf(number, sizeof number, "%d", ends[0]);
    setenv("PMI_FD", number, 1);
    setenv("PMI_SIZE", "3", 1);
    setenv("PMI_RANK", "1", 1);

    struct lam_error error;
    struct lam_pmi_job job = {0};
    if (lam_pmi_1.open(&job, &error) == 0) {
        for (int rank = 0; rank < job.size; rank++)
            assert(job.nodes[rank] >= 0);
        lam_pmi_1.put("key", "value", 5, &error);
        lam_pmi_1.fence(&error);
        lam_pmi_1.get(0, "key", value, sizeof value, &error);
        lam_pmi_1.passed(&error);
    }
    free(job.nodes);
    close_range(ends[0], job.descriptor, 0); /* A rank keeps these to its end. */
    return 0;
}
