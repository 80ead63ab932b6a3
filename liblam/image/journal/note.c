/* Enters a name that is about to change, and keeps the contents that the change would destroy.
 *
 * A process makes its change only once the entry and the contents are there. So whoever has read a
 * file while another changed it finds the place taken, and no lock is needed for that. */
#include "liblam/image/journal/entry.h"
#include "liblam/image/journal/name.h"
#include "liblam/image/plain.h"
#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    SMALL_BYTES = 4 << 20, /* Such a file always gets a checksum, and ranks do not queue for it. */
    MOST_RENAMED = 100000,
    STACK_BYTES = 256 << 10,
    DESTROYS = LAM_CHANGE_TRUNCATES | LAM_CHANGE_REMOVES,
};

struct change {
    const struct lam_journal *journal;
    const struct lam_file_name *name;
    unsigned kinds;
    uint64_t key;
    struct stat status; /* Zeros if nothing is there. */
    struct lam_journal_entry entry;
    bool is_entered;
    char place[LAM_JOURNAL_PATH_BYTES]; /* Any path in the epoch. Threads may have small stacks. */
};

#define PLACE(change, ...)                                                               \
    lam_journal_path((change)->place, (change)->journal, (change)->journal->terms.epoch, \
                     __VA_ARGS__)

static void fail(const struct lam_journal *journal, const char *path)
{
    struct lam_error error;
    lam_plain_errno(&error, "a change of %.800s could not be entered in the journal", path);
    lam_journal_spoil(journal, error.text);
}

static const char *place_of_entry(struct change *change)
{
    bool is_local = change->name->is_local;
    return PLACE(change, "%0*jx%s%s", LAM_JOURNAL_KEY_DIGITS, (uintmax_t)change->key,
                 is_local ? "@" : "", is_local ? change->journal->host : "");
}

static bool is_beside_store(const struct change *change)
{
    return change->status.st_dev == change->journal->device;
}

/* Beside the store, contents are known by their inode, since a link to them may outlive a rename.
 */
static uintmax_t id_of(const struct change *change)
{
    const char *host = change->name->is_local ? change->journal->host : "";
    return is_beside_store(change) ? change->status.st_ino : XXH64(host, strlen(host), change->key);
}

static bool find_entry(struct change *change)
{
    char text[PATH_MAX];
    return change->is_entered =
               lam_journal_entry_read(place_of_entry(change), &change->entry, text) == 0;
}

static struct lam_journal_entry describe(const struct change *change)
{
    const struct stat *status = &change->status;
    return (struct lam_journal_entry){.mode = status->st_mode,
                                      .inode = status->st_ino,
                                      .bytes = (uintmax_t)status->st_size,
                                      .modified_ns = (uintmax_t)lam_ns_of(status->st_mtim),
                                      .id = id_of(change)};
}

static void enter(struct change *change, struct lam_journal_entry entry, const char *target)
{
    change->entry = entry;
    change->is_entered =
        lam_journal_entry_write(place_of_entry(change), &entry, change->name->path, target) == 0;
    if (!change->is_entered && !(errno == EEXIST && find_entry(change)))
        fail(change->journal, change->name->path);
}

static bool exists(const char *place)
{
    struct stat status;
    return lstat(place, &status) == 0;
}

/* Whether the change endangers contents that a restart needs, and that have not been kept. */
static bool must_keep(struct change *change)
{
    uintmax_t id = id_of(change);
    bool is_linked = is_beside_store(change) && exists(PLACE(change, LAM_JOURNAL_LINK, id));
    bool is_moved = is_beside_store(change) && exists(PLACE(change, LAM_JOURNAL_MOVED, id));
    if (is_moved && (change->kinds & LAM_CHANGE_MOVES))
        return false;
    bool is_needed =
        is_moved || (change->is_entered && S_ISREG(change->entry.mode) && change->entry.bytes &&
                     change->entry.inode == change->status.st_ino);
    /* The entry under which a moved file is needed may have no checksum, to show that it grew. */
    unsigned dangers = DESTROYS | (is_moved ? LAM_CHANGE_WRITES : LAM_CHANGE_UPDATES);
    if (is_linked ? !(change->kinds & LAM_CHANGE_WRITES) : !is_needed || !(change->kinds & dangers))
        return false;
    return !exists(PLACE(change, LAM_JOURNAL_COPY, id));
}

/* A copy must leave the job as much room as it takes. */
static int fill(const struct change *change, int copy, int file)
{
    uint64_t bytes = (uint64_t)change->status.st_size, unused;
    if (ioctl(copy, FICLONE, file) < 0) {
        struct statvfs disk;
        errno = EFBIG;
        if (bytes > change->journal->terms.copy_limit)
            return -1;
        errno = ENOSPC;
        if (fstatvfs(copy, &disk) == 0 && disk.f_blocks &&
            disk.f_bavail * disk.f_frsize < 2 * bytes)
            return -1;
        if (lam_plain_pass(file, 0, bytes, copy, &unused) < 0)
            return -1;
    }
    futimens(copy, (struct timespec[]){change->status.st_atim, change->status.st_mtim});
    return fsync(copy);
}

static void warn_of_loss(const struct change *change)
{
    struct lam_error reason;
    if (errno == EFBIG)
        lam_error_set(&reason, "%.800s is larger than cr_copy_limit", change->name->path);
    else
        lam_plain_errno(&reason, "%.800s could not be copied into the journal", change->name->path);
    lam_journal_warn(reason.text);
}

/* An empty copy stands for one that has failed. A restart finds that it does not fit. */
static void make_copy(struct change *change, int file)
{
    char partial[LAM_JOURNAL_PATH_BYTES];
    memcpy(partial, PLACE(change, "partial-XXXXXX"), sizeof partial);
    int copy = mkostemp(partial, O_CLOEXEC);
    if (copy < 0 || fill(change, copy, file) < 0) {
        if (change->kinds & DESTROYS)
            warn_of_loss(change);
        if (ftruncate(copy, 0) < 0)
            unlink(partial);
    }
    /* The first to come here has read the file before any change. */
    if (link(partial, PLACE(change, LAM_JOURNAL_COPY, id_of(change))) < 0 && errno != EEXIST &&
        errno != ENOENT)
        warn_of_loss(change);
    unlink(partial);
}

int lam_journal_mark_moved(const struct lam_journal *journal, uintmax_t inode)
{
    char place[LAM_JOURNAL_PATH_BYTES];
    lam_journal_path(place, journal, journal->terms.epoch, LAM_JOURNAL_MOVED, inode);
    return symlink("moved", place) < 0 && errno != EEXIST ? -1 : 0;
}

static bool keep_without_copy(struct change *change)
{
    if (!(change->kinds & LAM_CHANGE_REMOVES) || !is_beside_store(change))
        return false;
    if (change->kinds & LAM_CHANGE_MOVES)
        return lam_journal_mark_moved(change->journal, id_of(change)) == 0;
    return link(change->name->path, PLACE(change, LAM_JOURNAL_LINK, id_of(change))) == 0 ||
           errno == EEXIST;
}

/* A checksum lets a restart see that a file has only grown. */
static void enter_contents(struct change *change, int file)
{
    struct lam_journal_entry entry = describe(change);
    uint64_t checksum;
    if ((entry.bytes <= SMALL_BYTES || !(change->kinds & DESTROYS)) &&
        lam_plain_pass(file, 0, entry.bytes, -1, &checksum) == 0) {
        entry.flags = LAM_JOURNAL_HAS_CHECKSUM;
        entry.checksum = checksum;
    }
    enter(change, entry, "");
}

static void sync_epoch(struct change *change)
{
    lam_plain_sync_directory(PLACE(change, "."));
}

/* It runs apart, since closing the file would release the program's locks. Its descriptors are
 * closed as it ends. */
static int examine_contents(void *argument)
{
    struct change *change = argument;
    /* Or a full disk would have each open() read the whole file. */
    if (lam_journal_is_spoilt(change->journal))
        return 0;
    if (change->status.st_size > SMALL_BYTES)
        flock(open(PLACE(change, "%jx.turn", id_of(change)), O_RDWR | O_CREAT, 0600), LOCK_EX);
    /* A network file system looks at the file afresh when it is opened. */
    int file = open(change->name->path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    fstat(file, &change->status);
    if (!change->is_entered && !find_entry(change))
        enter_contents(change, file);
    if (must_keep(change) && !keep_without_copy(change))
        make_copy(change, file);
    sync_epoch(change);
    return 0;
}

static void note_contents(struct change *change)
{
    if (change->is_entered && !must_keep(change))
        return;
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED ||
        lam_plain_run_apart(examine_contents, change, stack + STACK_BYTES) < 0)
        fail(change->journal, change->name->path);
    if (stack != MAP_FAILED)
        munmap(stack, STACK_BYTES);
}

static __attribute__((noinline)) void enter_link(struct change *change)
{
    char target[PATH_MAX] = "";
    if (readlink(change->name->path, target, sizeof target - 1) > 0)
        enter(change, describe(change), target);
}

/* A call that is bound to fail is left out, or a restart would undo what others do to the name. */
static bool will_change(const struct change *change)
{
    mode_t mode = change->status.st_mode;
    if (!mode)
        return change->kinds & (LAM_CHANGE_CREATES | LAM_CHANGE_HAS_CREATED);
    if (change->kinds & (LAM_CHANGE_UPDATES | LAM_CHANGE_TRUNCATES))
        return S_ISREG(mode) && access(change->name->path, W_OK) == 0;
    return (change->kinds & (LAM_CHANGE_APPENDS | LAM_CHANGE_REMOVES)) &&
           (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode));
}

static void begin(struct change *change, const struct lam_journal *journal,
                  const struct lam_file_name *name, unsigned kinds)
{
    *change =
        (struct change){journal, name, kinds, .key = XXH64(name->path, strlen(name->path), 0)};
    if (!(kinds & LAM_CHANGE_HAS_CREATED) && lstat(name->path, &change->status) < 0 &&
        errno != ENOENT && errno != ENOTDIR)
        change->kinds = 0;
}

static void note_name(const struct lam_journal *journal, const struct lam_file_name *name,
                      unsigned kinds)
{
    struct change change;
    begin(&change, journal, name, kinds);
    if (!will_change(&change))
        return;
    find_entry(&change);
    if (S_ISREG(change.status.st_mode)) {
        note_contents(&change);
    } else if (!change.is_entered) {
        if (S_ISLNK(change.status.st_mode))
            enter_link(&change);
        else
            enter(&change, describe(&change), "");
        /* On the store's file system the entry reaches the disk no later than the change. */
        if (name->is_local)
            sync_epoch(&change);
    }
}

static bool find_name(struct lam_file_name *name, const struct lam_journal *journal, int directory,
                      const char *path, unsigned kinds)
{
    if (!journal->terms.epoch)
        return false;
    int rc = lam_file_name_find(name, journal, directory, path, kinds & LAM_CHANGE_FOLLOWS);
    if (rc < 0)
        fail(journal, path);
    return rc > 0;
}

void lam_journal_note(const struct lam_journal *journal, int directory, const char *path,
                      unsigned changes)
{
    struct lam_file_name name;
    if (find_name(&name, journal, directory, path, changes))
        note_name(journal, &name, changes);
}

static bool descend(struct lam_file_name *name, size_t length, const char *child)
{
    size_t room = sizeof name->path - length;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(name->path + length, room, "/%s", child) < room;
}

/* Renaming a directory changes every name below it. Fails with errno set. */
static int note_tree(const struct lam_journal *journal, struct lam_file_name *from,
                     struct lam_file_name *to, unsigned targets_fate, int *count)
{
    struct stat status;
    if (lstat(from->path, &status) < 0)
        return 0;
    errno = E2BIG;
    if (++*count > MOST_RENAMED)
        return -1;
    note_name(journal, from, LAM_CHANGE_REMOVES | LAM_CHANGE_MOVES);
    note_name(journal, to, LAM_CHANGE_CREATES | LAM_CHANGE_REMOVES | targets_fate);
    if (!S_ISDIR(status.st_mode))
        return 0;
    DIR *children = opendir(from->path);
    if (!children)
        return -1;
    size_t from_length = strlen(from->path), to_length = strlen(to->path);
    int rc = 0;
    for (const struct dirent *child; rc == 0 && (child = readdir(children));)
        if (strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0)
            rc = descend(from, from_length, child->d_name) && descend(to, to_length, child->d_name)
                     ? note_tree(journal, from, to, targets_fate, count)
                     : -1;
    closedir(children);
    return rc;
}

void lam_journal_note_rename(const struct lam_journal *journal, int from_directory,
                             const char *from, int to_directory, const char *to, bool swaps)
{
    struct lam_file_name old_name, new_name;
    int count = 0;
    if (find_name(&old_name, journal, from_directory, from, 0) &&
        find_name(&new_name, journal, to_directory, to, 0) &&
        note_tree(journal, &old_name, &new_name, swaps ? LAM_CHANGE_MOVES : 0, &count) < 0)
        fail(journal, from);
}

void lam_journal_note_open(const struct lam_journal *journal, const char *path, uint64_t bytes,
                           uint64_t checksum)
{
    struct lam_file_name name;
    struct change change;
    if (!find_name(&name, journal, AT_FDCWD, path, 0))
        return;
    begin(&change, journal, &name, 0);
    struct lam_journal_entry entry = describe(&change);
    entry.flags = LAM_JOURNAL_HAS_CHECKSUM | LAM_JOURNAL_WAS_OPEN;
    entry.bytes = bytes;
    entry.checksum = checksum;
    /* Another rank may have been first. Without any entry, a restart refuses more, but is exact. */
    lam_journal_entry_write(place_of_entry(&change), &entry, name.path, "");
}
