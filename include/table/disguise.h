/*
 * disguise.h
 *	  Lets a table pass for a heap, for heapam's index builds.
 */
#ifndef ZONED_DISGUISE_H
#define ZONED_DISGUISE_H

#include "utils/relcache.h"

/* Each must be ended, also after an error. */
extern void disguise(Relation relation);
extern void end_disguise(void);

/* For a step within a build that must see archived rows.  Returns whether there was a disguise. */
extern bool lift_disguise(Relation relation);

extern void disguise_init(void);

#endif
