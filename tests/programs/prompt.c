/* Talks to a user through stdio. Its first line is not flushed, so only a terminal shows it. */
#include <stdio.h>

int main(void)
{
    char name[64];
    printf("Welcome\n");
    getchar();
    printf("Name: ");
    fflush(stdout);
    if (scanf("%63s", name) != 1)
        return 1;
    printf("Hello, %s\n", name);
    return 0;
}
