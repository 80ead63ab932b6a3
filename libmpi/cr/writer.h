/* Writes this rank's file of an attempt: first its memory, and later its log. The file worker does
 * the writing. It takes no signals, so a limit on the size of files is an error like any other. */
#pragma once

#include "liblam/protocol/checkpoint_file.h"

#include <stdbool.h>

/* Creates the file under the directory of checkpoints, and waits until the memory is in it. If that
 * fails, it refuses the attempt. */
void lam_writer_save_memory(const char *directory);

/* Starts to write the log, which must be complete, and to close the file. */
void lam_writer_start_log(void);
bool lam_writer_has_started_log(void);

/* Whether that has ended. If it has failed, this refuses the attempt. */
bool lam_writer_poll_log(void);

/* Of the file, once its log has been written. */
struct lam_stored_seal lam_writer_seal(void);

/* Abandons an unfinished file, and gets ready for another attempt. While the file worker is still
 * writing, it does nothing and returns false. */
bool lam_writer_reset(void);
