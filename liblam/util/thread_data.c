/* Makes each thread's copy as it is first asked for. */
#include "liblam/util/thread_data.h"

#include "liblam/util/memory.h"

#include <stdbool.h>
#include <stdlib.h>

static void create_key(struct lam_thread_data *data)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (!data->has_key)
        pthread_key_create(&data->key, free);
    data->has_key = true;
    pthread_mutex_unlock(&mutex);
}

void *lam_thread_data(struct lam_thread_data *data, size_t bytes)
{
    if (!data->has_key)
        create_key(data);
    void *own = pthread_getspecific(data->key);
    if (!own) {
        own = lam_allocate(1, bytes);
        pthread_setspecific(data->key, own);
    }
    return own;
}
