/* cmocka, with the headers that it needs before it, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* cmocka 2 deprecates assert_in_range() for functions that cmocka 1 does not have. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_contains(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" does not contain \"%s\"", text, words);
}
