/*
 * revisit.h
 *	  Lets a scan go over rows again without filtering them again.
 */
#ifndef ZONED_REVISIT_H
#define ZONED_REVISIT_H

#include "scan/scan.h"

typedef struct Revisit Revisit;

extern Revisit *revisit_create(ZonedScan *scan);

/* In place of scan_load_batch() and scan_row_passes(). */
extern bool revisit_load_batch(Revisit *revisit, Range *rows);
extern bool revisit_row_passes(Revisit *revisit, uint32 i);

/* Says that no rows will be asked for again, so that nothing more need be remembered. */
extern void revisit_stop_learning(Revisit *revisit);

/* For when the conditions' arguments may have changed. */
extern void revisit_reset(Revisit *revisit);

#endif
