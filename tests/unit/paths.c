/* Removing a directory in which another process is still making files. */
#include "liblam/util/memory.h"
#include "liblam/util/path.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROUNDS = 20, FILES = 200 };

static char *file_in(const char *directory, int number)
{
    return lam_format("%s/%d", directory, number);
}

UNIT_TEST(a_directory_goes_although_files_keep_coming)
{
    for (int round = 0; round < ROUNDS; round++) {
        char directory[] = "growing-XXXXXX";
        assert_non_null(mkdtemp(directory));
        pid_t writer = fork();
        if (writer == 0) {
            for (int i = 0; i < FILES; i++)
                if (close(creat(file_in(directory, i), 0600)) < 0)
                    break;
            _exit(0);
        }
        char *early = file_in(directory, FILES / 10);
        while (access(early, F_OK) < 0)
            continue;
        lam_path_remove(directory);
        waitpid(writer, NULL, 0);
        assert_int_equal(access(directory, F_OK), -1);
        free(early);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_directory_goes_although_files_keep_coming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
