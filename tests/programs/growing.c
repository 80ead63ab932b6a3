/* Restores a length, and then a region of that length. A fresh run goes on until it is killed. */
#include "check.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    int length = 0, restored;
    MPI_Init(&argc, &argv);
    MPIX_Checkpoint_protect("length", &length, sizeof length);
    MPIX_Checkpoint_restore(&restored);
    if (!restored)
        length = 5 << 20;
    char *text = calloc((size_t)length, 1);
    MPIX_Checkpoint_protect("text", text, length);
    MPIX_Checkpoint_restore(&restored);
    if (!restored)
        memset(text, 'x', (size_t)length);
    printf("%s 0 %d\n", restored ? "restored" : "fresh", getpid());
    fflush(stdout);
    do
        MPIX_Checkpoint();
    while (!restored && usleep(200) == 0);
    CHECK(length == 5 << 20 && text[0] == 'x' && memcmp(text, text + 1, (size_t)length - 1) == 0);
    free(text);
    MPI_Finalize();
    puts("done");
    return 0;
}
