/* The entries of an undo journal are refused, or read as a sorted history. Each line of the input
 * is one. Nothing is undone here, since an entry may name any file. */
#include "liblam/image/journal/history.h"
#include "liblam/util/path.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

enum { EPOCHS = 2, MOST_ENTRIES = 8 };

static char store[] = "/tmp/lamina-fuzz-XXXXXX";
static struct lam_journal journal;

static void remove_store(void)
{
    lam_path_remove(store);
}

/* The last epoch is that of a restart, which goes back over all the others. */
static void make_store(void)
{
    assert(mkdtemp(store) && atexit(remove_store) == 0);
    for (int epoch = 0; epoch <= EPOCHS; epoch++)
        assert(lam_journal_begin_epoch(store, &(struct lam_journal_terms){.undo_from = epoch > 0},
                                       &(struct lam_error){0}) == 0);
    assert(lam_journal_open(&journal, store) == 0 && journal.terms.epoch == EPOCHS + 1);
}

static char *place_of(char place[LAM_JOURNAL_PATH_BYTES], int index)
{
    return lam_journal_path(place, &journal, 1 + index % EPOCHS, "%0*x%s", LAM_JOURNAL_KEY_DIGITS,
                            index, index % 3 == 2 ? "@oak" : "");
}

static void check_written_alike(const struct lam_past *past)
{
    char place[LAM_JOURNAL_PATH_BYTES], text[PATH_MAX];
    struct lam_journal_entry entry;
    place_of(place, MOST_ENTRIES);
    if (lam_journal_entry_write(place, &past->entry, past->path, past->target) < 0)
        return; /* Its numbers have grown too long. */
    assert(lam_journal_entry_read(place, &entry, text) == 0 && unlink(place) == 0);
    assert(memcmp(&entry, &past->entry, sizeof entry) == 0 && strcmp(text, past->path) == 0 &&
           strcmp(text + strlen(text) + 1, past->target) == 0);
}

static void check_history(const struct lam_history *history)
{
    for (const struct lam_past *past = history->items; past < history->items + history->count;
         past++) {
        assert(past->path[0] == '/');
        const struct lam_past *first = lam_history_find_shared(history, past->path);
        assert(*past->host || (first && first->epoch <= past->epoch));
        assert(!first || (!*first->host && strcmp(first->path, past->path) == 0));
        check_written_alike(past);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!journal.terms.epoch)
        make_store();
    char place[LAM_JOURNAL_PATH_BYTES], *text = strndup((const char *)data, size), *rest = text;
    int count = 0;
    while (rest && count < MOST_ENTRIES)
        count += symlink(strsep(&rest, "\n"), place_of(place, count)) == 0;
    struct lam_history history;
    if (lam_history_read(&history, &journal, NULL, &(struct lam_error){0}) == 0 && count > 0) {
        assert(history.count == (size_t)count);
        check_history(&history);
    }
    lam_history_destroy(&history);
    while (count-- > 0)
        unlink(place_of(place, count));
    free(text);
    return 0;
}
