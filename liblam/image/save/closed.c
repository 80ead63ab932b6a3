/* Takes the list of appended files from the preloaded library. */
#include "liblam/image/save/closed.h"

#include "liblam/image/appended.h"
#include "liblam/image/journal.h"

#include <dlfcn.h>
#include <stdio.h>

static struct lam_appended *appended;

void lam_closed_init(void)
{
    appended = dlsym(RTLD_DEFAULT, LAM_APPENDED_SYMBOL);
    dlerror(); /* The program must not find our failure there. */
}

int lam_closed_survey(struct lam_survey *survey)
{
    for (size_t i = 0; appended && i < LAM_MOST_APPENDED; i++) {
        const char *path = appended->paths[i];
        struct stat status;
        if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        uint64_t index, open_count = survey->header.file_count;
        if (lam_survey_file(survey, LAM_FILE_OUTPUT, path, &status, &index) < 0)
            return -1;
        if (index == open_count)
            survey->files[index].flags |= LAM_FILE_CLOSED;
    }
    return 0;
}

void lam_closed_pause(bool is_paused)
{
    if (appended)
        appended->is_paused = is_paused;
}

void lam_image_keep_journal(const char *store)
{
    if (appended)
        snprintf(appended->journal, sizeof appended->journal, "%s/" LAM_JOURNAL, store);
}
