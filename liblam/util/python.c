/* The layouts of CPython's structures, and the three formats of its line tables. */
#include "liblam/util/python.h"

#include "liblam/util/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

/* These are NULL in a process without Python. None needs the GIL. */
extern int Py_IsInitialized(void) __attribute__((weak));
extern const char *Py_GetVersion(void) __attribute__((weak));
extern void *PyGILState_GetThisThreadState(void) __attribute__((weak));
extern const char PyCode_Type __attribute__((weak));
extern void _Py_DecRefShared(void *object) __attribute__((weak)); // NOLINT: only without a GIL.

/* Offsets in bytes, with 64-bit pointers. tests/debugging/check_pythons.py tries each row. */
struct python_layout {
    int thread_id, thread_frame; /* In a thread's state. */
    int indirect_frame;         /* If not -1, the frame is at this offset in what that points to. */
    int caller, code, position; /* In a frame. */
    int instructions;           /* In a code object, as the rest. 0: the position is a number. */
    int file, function, first_line, line_table;
    int ascii_text, wide_text; /* In a string. */
};

enum { OLDEST_MINOR = 8 };

// clang-format off
static const struct python_layout layouts[] = {
    /* 3.8  */ {  0, 24, -1, 24, 32, 104,   0, 104, 112, 40, 120, 48, 72},
    /* 3.9  */ {  0, 24, -1, 24, 32, 104,   0, 104, 112, 40, 120, 48, 72},
    /* 3.10 */ {  0, 24, -1, 24, 32,  96,   0, 104, 112, 40, 120, 48, 72},
    /* 3.11 */ {160, 56,  8, 48, 32,  56, 184, 112, 120, 72, 136, 48, 72},
    /* 3.12 */ {144, 56,  0,  8,  0,  56, 192, 112, 120, 68, 136, 40, 56},
    /* 3.13 */ {160, 72, -1,  8,  0,  56, 200, 112, 120, 68, 136, 40, 56},
    /* 3.14 */ {160, 72, -1,  8,  0,  56, 208, 112, 120, 68, 136, 40, 56},
    /* 3.15 */ {184, 72, -1,  8,  0,  56, 208, 112, 120, 68, 136, 40, 56},
};
// clang-format on

/* These offsets are the same in every version. */
enum {
    NEWER_THREAD = 0,
    OLDER_THREAD = 8,
    TYPE = 8,
    LENGTH = 16,
    BYTES_DATA = 32,
    TEXT_STATE = 32
};

enum { REFERENCE_TAGS = 3, TEXT_IS_ASCII = 0x40, TEXT_WIDTH_SHIFT = 2, TEXT_WIDTH_MASK = 7 };

/* Another process may change what is being read, so nothing is followed without end. */
enum { MOST_THREADS = 4096, MOST_SKIPPED_FRAMES = 64, MOST_TABLE_BYTES = 1 << 24 };

static bool is_known(int minor)
{
    return minor >= OLDEST_MINOR && minor < OLDEST_MINOR + (int)LAM_LENGTH(layouts);
}

static const struct python_layout *layout_of(const struct lam_python *python)
{
    return &layouts[python->minor - OLDEST_MINOR];
}

/* What cannot be read comes as zeros. */
static void fetch(const struct lam_python *python, uint64_t address, void *room, size_t bytes)
{
    struct iovec local = {room, bytes}, remote = {(void *)(uintptr_t)address, bytes};
    if (!python->pid)
        memcpy(room, remote.iov_base, bytes);
    else if (process_vm_readv(python->pid, &local, 1, &remote, 1, 0) != (ssize_t)bytes)
        memset(room, 0, bytes);
}

static uint64_t word_at(const struct lam_python *python, uint64_t object, int offset)
{
    uint64_t word = 0;
    if (object)
        fetch(python, object + offset, &word, sizeof word);
    return word;
}

static int32_t int_at(const struct lam_python *python, uint64_t object, int offset)
{
    int32_t value = 0;
    if (object)
        fetch(python, object + offset, &value, sizeof value);
    return value;
}

/* -1 if this process has no interpreter of a kind that the table could describe. */
static int own_minor(void)
{
    static _Atomic int minor;
    if (sizeof(void *) != 8 || !Py_GetVersion || _Py_DecRefShared)
        return -1;
    if (minor == 0)
        minor = Py_GetVersion()[0] == '3' ? (int)strtol(Py_GetVersion() + 2, NULL, 10) : -1;
    return minor;
}

const void *lam_python_ended(void)
{
    return Py_IsInitialized && !Py_IsInitialized() ? &PyCode_Type : NULL;
}

struct lam_python lam_python_here(void)
{
    if (!is_known(own_minor()) || !Py_IsInitialized())
        return (struct lam_python){0};
    return (struct lam_python){.minor = own_minor(),
                               .code_type = (uintptr_t)&PyCode_Type,
                               .own_thread = (uintptr_t)PyGILState_GetThisThreadState()};
}

struct lam_python_word lam_python_format(const struct lam_python *python)
{
    struct lam_python_word word;
    snprintf(word.text, sizeof word.text, "%d,%" PRIx64 ",%" PRIx64, python->minor,
             python->code_type, python->own_thread);
    return word;
}

bool lam_python_parse(const char *word, struct lam_python *python)
{
    char *end;
    python->minor = (int32_t)strtol(word, &end, 10);
    python->code_type = *end == ',' ? strtoull(end + 1, &end, 16) : 0;
    python->own_thread = *end == ',' ? strtoull(end + 1, &end, 16) : 0;
    return !*end && (is_known(python->minor) || !python->own_thread);
}

uint64_t lam_python_find_thread(const struct lam_python *python, pid_t thread_id)
{
    if (!is_known(python->minor))
        return 0;
    int id_offset = layout_of(python)->thread_id;
    for (int link = NEWER_THREAD; link <= OLDER_THREAD; link += OLDER_THREAD - NEWER_THREAD) {
        uint64_t thread = python->own_thread;
        for (int count = 0; thread && count < MOST_THREADS; count++) {
            bool is_oldest = !word_at(python, thread, OLDER_THREAD);
            if (id_offset ? word_at(python, thread, id_offset) == (uint64_t)thread_id
                          : is_oldest && thread_id == python->pid)
                return thread;
            thread = word_at(python, thread, link);
        }
    }
    return 0;
}

/* The first frame from `address` outward that runs a code object. */
static struct lam_python_frame frame_from(const struct lam_python *python, uint64_t address)
{
    const struct python_layout *layout = layout_of(python);
    for (int skipped = 0; address && skipped < MOST_SKIPPED_FRAMES; skipped++) {
        uint64_t code = word_at(python, address, layout->code) & ~(uint64_t)REFERENCE_TAGS;
        if (word_at(python, code, TYPE) != python->code_type) {
            address = word_at(python, address, layout->caller);
            continue;
        }
        int64_t position = layout->instructions
                               ? (int64_t)(word_at(python, address, layout->position) - code) -
                                     layout->instructions
                               : (int64_t)int_at(python, address, layout->position) *
                                     (python->minor == 10 ? 2 : 1);
        return (struct lam_python_frame){address, code, position};
    }
    return (struct lam_python_frame){0};
}

struct lam_python_frame lam_python_innermost(const struct lam_python *python, uint64_t thread)
{
    if (!thread)
        return (struct lam_python_frame){0};
    const struct python_layout *layout = layout_of(python);
    uint64_t frame = word_at(python, thread, layout->thread_frame);
    if (layout->indirect_frame >= 0)
        frame = word_at(python, frame, layout->indirect_frame);
    return frame_from(python, frame);
}

struct lam_python_frame lam_python_caller(const struct lam_python *python,
                                          struct lam_python_frame frame)
{
    return frame_from(python, word_at(python, frame.address, layout_of(python)->caller));
}

uint64_t lam_python_identify(const struct lam_python *python, struct lam_python_frame frame)
{
    const struct python_layout *layout = layout_of(python);
    uint64_t parts[] = {frame.code, word_at(python, frame.code, layout->file),
                        word_at(python, frame.code, layout->line_table),
                        (uint64_t)int_at(python, frame.code, layout->first_line),
                        (uint64_t)frame.position};
    uint64_t hash = 0;
    for (size_t i = 0; i < LAM_LENGTH(parts); i++)
        hash = (hash ^ parts[i] ^ hash >> 32) * 0x9e3779b97f4a7c15;
    return hash;
}

/* Returns the end of what it wrote, which is at most four bytes. */
static char *put_utf8(char *at, uint32_t character)
{
    /* Python keeps a byte of a file's name that is not UTF-8 as one of these surrogates. */
    if (character >= 0xdc80 && character <= 0xdcff) {
        *at = (char)(character & 0xff);
        return at + 1;
    }
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *at++ = (char)((following ? 0xff80 >> following : 0) | character >> 6 * following);
    while (following-- > 0)
        *at++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return at;
}

static void read_text(const struct lam_python *python, uint64_t object, char *text, size_t room)
{
    int32_t state = int_at(python, object, TEXT_STATE);
    size_t width = LAM_MIN(state >> TEXT_WIDTH_SHIFT & TEXT_WIDTH_MASK, 4);
    uint64_t length = width ? word_at(python, object, LENGTH) : 0;
    uint64_t start = object + (state & TEXT_IS_ASCII ? layout_of(python)->ascii_text
                                                     : layout_of(python)->wide_text);
    char *at = text;
    for (uint64_t i = 0; i < length && at + 4 < text + room; i++) {
        uint32_t character = 0;
        fetch(python, start + i * width, &character, width);
        at = put_utf8(at, character);
    }
    *at = '\0';
}

/* Before 3.11 a table has pairs of steps, in the position and in the line. In 3.10 the line's step
 * comes before the instructions that the pair covers, and earlier it comes after them. */
static int lines_by_pairs(const uint8_t *table, size_t bytes, int64_t position, bool line_first)
{
    enum { NO_LINE = -128 };
    int lines = 0;
    for (size_t i = 0; i + 1 < bytes && position >= 0; i += 2) {
        int8_t step = (int8_t)table[i + 1];
        position -= table[i];
        if (line_first ? step != NO_LINE : position >= 0)
            lines += step;
    }
    return lines;
}

/* Six bits to a byte, with the sign in the lowest bit of all. */
static int read_step(const uint8_t *at, const uint8_t *end)
{
    unsigned value = 0;
    for (int shift = 0; at < end && shift < 30; shift += 6) {
        value |= (*at & 0x3fU) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* From 3.11 on, an entry starts with the only byte of it that has its top bit set. That holds its
 * form, and how many instructions it covers. */
static int lines_by_entries(const uint8_t *table, size_t bytes, int64_t position)
{
    enum { STEP_OF_0 = 10, STEP_OF_2 = 12, NO_LINE = 15, INSTRUCTION_BYTES = 2 };
    int lines = 0;
    for (const uint8_t *at = table; at < table + bytes && position >= 0; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 0xf;
        if (form >= STEP_OF_0 && form < NO_LINE)
            lines += form <= STEP_OF_2 ? form - STEP_OF_0 : read_step(at + 1, table + bytes);
        position -= (int64_t)((*at & 7) + 1) * INSTRUCTION_BYTES;
    }
    return lines;
}

bool lam_python_locate(const struct lam_python *python, struct lam_python_frame frame,
                       struct lam_python_place *place)
{
    const struct python_layout *layout = layout_of(python);
    read_text(python, word_at(python, frame.code, layout->file), place->file, sizeof place->file);
    read_text(python, word_at(python, frame.code, layout->function), place->function,
              sizeof place->function);
    uint64_t object = word_at(python, frame.code, layout->line_table);
    size_t bytes = LAM_MIN(word_at(python, object, LENGTH), (uint64_t)MOST_TABLE_BYTES);
    uint8_t *table = lam_allocate(bytes + 1, 1);
    if (bytes > 0)
        fetch(python, object + BYTES_DATA, table, bytes);
    place->line =
        int_at(python, frame.code, layout->first_line) +
        (layout->instructions ? lines_by_entries(table, bytes, frame.position)
                              : lines_by_pairs(table, bytes, frame.position, python->minor == 10));
    free(table);
    return place->line > 0 && *place->file && strcmp(place->file, "<shim>") != 0;
}
