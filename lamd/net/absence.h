/* Neighbours in the tree to which there is no link: it has broken, or the tree has changed.
 *
 * Both ends dial each other again and again: the child to attach, and the parent to learn whether
 * the child's daemon lives. An absence ends in one of these ways:
 *
 *     the child attaches                  lamd/net/route.h sends again what was lost
 *     the host refuses the connection     its daemon is dead, and the node is lost
 *     boot_patience is over               the node is lost
 *
 * One that lasts is made known as a silence (lamd/net/silence.h). */
#pragma once

#include "lamd/net/link.h"

/* `welcomed` must take over a link to the parent, and attach over it. */
void lam_absences_start(void (*welcomed)(int slot, struct lam_link *link));

/* `link` to a neighbour has closed, before or after it was attached. */
void lam_absence_begin(int slot, const struct lam_link *link, const char *why);

/* The neighbour has attached. Returns whether it was absent. */
bool lam_absence_end(int slot);

/* After nodes went down: forgets those, and looks for the neighbours that take their places. */
void lam_absences_review(void);

/* A link somewhere was made again. Those behind it will hear of the silences that last. */
void lam_absences_remind(void);

/* The universe halts. A silent neighbour is then passed over: those beyond it are told directly. */
void lam_absences_halt(void);

/* Whether nobody is being dialled. */
bool lam_absences_settled(void);
