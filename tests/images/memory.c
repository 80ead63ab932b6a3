/* Scenes of memory. */
#include "tests/images/subject.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PAGE = 4096, SPARSE_BYTES = 1 << 30, DENSE_BYTES = 20 << 20 };

static char *map(size_t bytes, int flags, int descriptor)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    EXPECT(memory != MAP_FAILED);
    return memory;
}

static bool is_readable(const char *address)
{
    int ends[2];
    EXPECT(pipe(ends) == 0);
    return write(ends[1], address, 1) == 1;
}

static int recurse(int depth)
{
    volatile char frame[PAGE] = {1};
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

void scene_memory(void)
{
    char *sparse = map(SPARSE_BYTES, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    char *shared = map(SPARSE_BYTES, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    sparse[SPARSE_BYTES / 2] = shared[SPARSE_BYTES / 2] = 1;
    for (int i = 0; i < DENSE_BYTES; i += PAGE)
        EXPECT(sparse[i] == 0);
    char *dense = memset(malloc(DENSE_BYTES), 2, DENSE_BYTES),
         *hidden = map(PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    *hidden = 3;
    mprotect(hidden, PAGE, PROT_NONE);

    int file = open("mapped", O_RDWR | O_CREAT, 0600), unnamed = memfd_create("twice", 0);
    EXPECT(write(file, dense, DENSE_BYTES) == DENSE_BYTES && ftruncate(unnamed, PAGE) == 0);
    char *private = map(DENSE_BYTES, MAP_PRIVATE, file);
    EXPECT(memcmp(private, dense, DENSE_BYTES) == 0);
    memset(private, 0, PAGE);
    char *one = map(PAGE, MAP_SHARED, unnamed), *other = map(PAGE, MAP_SHARED, unnamed);
    *one = 4;
    EXPECT(*other == 4);
    close(file);
    close(unnamed);
    char *heap_end = sbrk(0);

    stand_by();
    EXPECT(sparse[SPARSE_BYTES / 2] == 1 && shared[SPARSE_BYTES / 2] == 1 && !sparse[0] &&
           !shared[0]);
    EXPECT(dense[0] == 2 && memcmp(dense, dense + 1, DENSE_BYTES - 1) == 0);
    EXPECT(!is_readable(hidden) && mprotect(hidden, PAGE, PROT_READ) == 0 && *hidden == 3);
    EXPECT(private[0] == 0 && memcmp(private + PAGE, dense, DENSE_BYTES - PAGE) == 0);
    EXPECT((*one)++ == 4 && *other == 5);
    char *more = sbrk(1 << 20);
    EXPECT(more >= heap_end && more < heap_end + (1 << 20));
    memset(more, 1, 1 << 20);
    EXPECT(recurse(500) == 500);
}

/* It must be restored with GREETING set, and with descriptors 3 and 40 on a file that says so. */
void scene_left(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == 3);
    char *three = memset(map(3 * PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1), 1, 3 * PAGE);
    request.descriptors = ends;
    request.descriptor_count = 2;
    request.ranges = &(struct lam_image_range){three + PAGE + 1, 10};
    request.range_count = 1;
    stand_by();
    char text[8] = "";
    EXPECT(three[PAGE - 1] == 1 && three[2 * PAGE] == 1 && !is_readable(three + PAGE));
    EXPECT(msync(three + PAGE, PAGE, MS_ASYNC) == 0 && read(ends[0], text, 1) == 0);
    EXPECT(handover->version == 1 && handover->descriptor_count == 2 && !getenv("GREETING"));
    const struct lam_image_descriptor *passed = handover->descriptors;
    EXPECT(passed[0].inherited_as == 3 && passed[0].now > 4 && passed[1].now == 40);
    EXPECT(read(passed[0].now, text, sizeof text) == 5 && strcmp(text, "hello") == 0);
    const char *const *variable = handover->environment;
    while (*variable && strcmp(*variable, "GREETING=hello") != 0)
        variable++;
    EXPECT(*variable);
}
