/* cmocka, with the headers that it needs before it, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* cmocka 2 deprecates assert_in_range() for functions that cmocka 1 does not have. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_contains(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" does not contain \"%s\"", text, words);
}
