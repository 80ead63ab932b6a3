/* Puts and gets on a created window, whose memory the origin cannot map. If they are long and the
 * target is on this node, the kernel copies them (rpi/engine/visit.h). The rest go in frames. */
#pragma once

#include "libmpi/rma/access.h"

lam_access_method lam_visit_or_issue;
