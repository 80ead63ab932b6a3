/* `subject SCENE` sets up a scene, says "ready", and then obeys lines of standard input:
 *
 *     save PATH     answers "saved SEAL" or "refused: WHY"; a restored process says "restored"
 *     check         answers "fit" or "refused: WHY"
 *     prune PATH    keeps only the copies that this image needs, and answers "done"
 *     finish        has the scene check that all is as it left it, says "finished" and exits
 *
 * files.c adds more. A thread of its own reads them, as a rank's helper would. */
#pragma once

#include "liblam/image/image.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char *file, int line, const char *condition);

extern struct lam_image_request request;
extern const struct lam_image_handover *handover;
extern atomic_bool is_finishing;

/* Says "ready", and returns after "finish". */
void stand_by(void);

pthread_t start(void *(*body)(void *), void *argument);
void join(pthread_t thread);
double now_s(void);

bool obey_file_command(char *line);

void scene_threads(void), scene_locks(void), scene_doubts(void), scene_signals(void),
    scene_waits(void), scene_writes(void), scene_timers(void), scene_memory(void),
    scene_descriptors(void), scene_left(void), scene_churn(void), scene_clock(void),
    scene_sleeps(void);
