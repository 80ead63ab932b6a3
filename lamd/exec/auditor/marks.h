/* Searches bytes for the marks of another MPI: texts that MPICH, Open MPI and LAM keep for their
 * messages, even if they are linked statically and stripped. The daemon and the auditor both
 * include this, so it uses no C library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A blank stands for the NUL that ends a mark, so that our own files, which hold this list, do not
 * match. */
static const char *const marks[] = {"MPII_Init_thread ", "MPIR_Init_thread ",
                                    "mpi_init:startup:internal-failure ", "lam-helpfile "};
enum { MARK_COUNT = sizeof marks / sizeof *marks, STRIDE = 8, HASH_BITS = 12 };

static inline bool starts_with_mark(const char *bytes, size_t count)
{
    for (int i = 0; i < MARK_COUNT; i++) {
        size_t same = 0;
        while (same < count && marks[i][same] != ' ' && marks[i][same] == bytes[same])
            same++;
        if (same < count && marks[i][same] == ' ' && !bytes[same])
            return true;
    }
    return false;
}

static inline uint32_t hash_word(const char *bytes)
{
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word * 0x9e3779b1U >> (32 - HASH_BITS);
}

/* Reads a word at each stride. No mark is shorter than a stride and a word, so one of those words
 * lies within it. */
static inline bool lam_marks_are_in(const char *bytes, size_t count)
{
    static bool is_in_mark[1 << HASH_BITS];
    for (int i = 0; i < MARK_COUNT; i++)
        for (int place = 0; place < STRIDE; place++)
            is_in_mark[hash_word(marks[i] + place)] = true;
    for (size_t at = 0; at + sizeof(uint32_t) <= count; at += STRIDE) {
        if (!is_in_mark[hash_word(bytes + at)])
            continue;
        for (size_t start = at < STRIDE ? 0 : at - STRIDE + 1; start <= at; start++)
            if (starts_with_mark(bytes + start, count - start))
                return true;
    }
    return false;
}
