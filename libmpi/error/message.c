/* Keeps each thread's messages, and finds the one that the program asks for. */
#include "libmpi/error/message.h"

#include "libmpi/core/call.h"
#include "libmpi/error/code.h"
#include "libmpi/error/error.h"

#include <execinfo.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_FRAMES = 64 };

/* What one thread has of one class. */
struct thread_message {
    char *pending, *published;
    uint64_t change; /* The count of the class's changes, as it published. */
    bool asked;      /* The program has asked for it since. */
    bool in_status;  /* It went into a status, so asking about MPI_ERR_IN_STATUS counts too. */
    /* It took the place of other messages that had not been asked for. So many bytes at its start
     * and at its end are the same in them all. */
    bool in_doubt;
    size_t head_bytes, tail_bytes;
};

/* What the whole process has of each class. */
static struct process_message {
    char *published;
    uint64_t changes; /* How often a message differed from the one before it, or was the first. */
} commons[LAM_MOST_CLASSES];

static pthread_key_t key; /* Of each thread's array of `struct thread_message`. */

/* The error whose handler this thread entered last, and a return address that is on the stack for
 * as long as that handler runs. */
static LAM_THREAD_LOCAL struct handled {
    int code;
    const void *return_address;
} handled;

static void forget_thread(void *array)
{
    struct thread_message *owns = array;
    for (int i = 0; i < LAM_MOST_CLASSES; i++) {
        free(owns[i].pending);
        free(owns[i].published);
    }
    free(owns);
}

__attribute__((constructor)) static void create_key(void)
{
    pthread_key_create(&key, forget_thread);
}

static struct thread_message *own_of(int class)
{
    struct thread_message *owns = pthread_getspecific(key);
    if (!owns) {
        owns = lam_allocate(LAM_MOST_CLASSES, sizeof *owns);
        pthread_setspecific(key, owns);
    }
    return &owns[lam_error_to_wire(class)];
}

static bool has_messages(int code)
{
    return code != MPI_SUCCESS && lam_error_class_name(code);
}

/* Returns whether the text differs from the one that was there, if any. */
static bool replace(char **place, const char *text)
{
    if (*place && strcmp(*place, text) == 0)
        return false;
    free(*place);
    *place = lam_format("%s", text);
    return true;
}

int lam_fail(int class, const char *format, ...)
{
    if (!has_messages(class))
        return class;
    char message[LAM_ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct thread_message *own = own_of(class);
    free(own->pending);
    own->pending = lam_format("%s: %s", lam_call ? lam_call->name : "MPI", message);
    return class;
}

const char *lam_error_message_pending(int class)
{
    const char *pending = own_of(class)->pending;
    return pending ? pending : lam_error_class_meaning(class);
}

static void note_doubt(struct thread_message *own, const char *text)
{
    const char *old = own->published;
    size_t length = strlen(text), old_length = strlen(old), most = LAM_MIN(length, old_length);
    size_t head = 0, tail = 0;
    while (head < most && text[head] == old[head])
        head++;
    while (head + tail < most && text[length - 1 - tail] == old[old_length - 1 - tail])
        tail++;
    own->head_bytes = own->in_doubt ? LAM_MIN(own->head_bytes, head) : head;
    own->tail_bytes = own->in_doubt ? LAM_MIN(own->tail_bytes, tail) : tail;
    own->in_doubt = true;
}

/* The whole words that the messages in doubt have in common, which are true of each. */
static const char *shared_words(const struct thread_message *own, int class)
{
    static char text[LAM_ERROR_MESSAGE_BYTES];
    const char *message = own->published;
    size_t head = own->head_bytes;
    while (head > 0 && message[head - 1] != ' ')
        head--;
    const char *tail = strchrnul(message + strlen(message) - own->tail_bytes, ' ');
    snprintf(text, sizeof text, "%s (one of several errors: %.*s...%s)",
             lam_error_class_meaning(class), (int)head, message, tail);
    return text;
}

void lam_error_message_publish(int code)
{
    if (!has_messages(code))
        return;
    struct thread_message *own = own_of(code);
    struct process_message *common = &commons[lam_error_to_wire(code)];
    const char *text = lam_error_message_pending(code);
    if (!own->published || own->asked)
        own->in_doubt = false;
    else if (strcmp(own->published, text) != 0)
        note_doubt(own, text);
    replace(&own->published, text);
    own->asked = false;
    own->in_status = own_of(MPI_ERR_IN_STATUS)->pending;
    struct lam_engine *from = lam_library_enter();
    common->changes += replace(&common->published, text);
    own->change = common->changes;
    lam_library_return(from);
    free(own->pending);
    own->pending = NULL;
    if (handled.code == code)
        handled.code = MPI_SUCCESS;
}

/* A handler that has thrown or jumped has left `handled` as it was, so only the stack can tell. */
static bool is_in_handler(int class)
{
    if (handled.code != class)
        return false;
    void *frames[MOST_FRAMES];
    for (int i = backtrace(frames, MOST_FRAMES) - 1; i >= 0; i--)
        if (frames[i] == handled.return_address)
            return true;
    return false;
}

const char *lam_error_message_ask(int class)
{
    struct thread_message *own = own_of(class);
    const struct process_message *common = &commons[lam_error_to_wire(class)];
    struct thread_message *owns = pthread_getspecific(key);
    for (int i = 0; class == MPI_ERR_IN_STATUS && i < LAM_MOST_CLASSES; i++)
        owns[i].asked |= owns[i].in_status;
    /* The code came from another thread, or is a constant. */
    if (!own->published)
        return common->changes == 1 ? common->published : lam_error_class_meaning(class);
    /* A second question may be about the error that another thread has had since. */
    bool overtaken = own->asked && own->change != common->changes;
    own->asked = true;
    if (!(overtaken || own->in_doubt) || is_in_handler(class))
        return own->published;
    return overtaken ? lam_error_class_meaning(class) : shared_words(own, class);
}

__attribute__((noinline)) void lam_error_call_handler(void (*handler)(void *, int *, ...),
                                                      void *handle, int *code, const void *more)
{
    handled = (struct handled){*code, __builtin_return_address(0)};
    handler(handle, code, more);
    handled.code = MPI_SUCCESS;
}
