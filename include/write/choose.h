/*
 * choose.h
 *	  Picks maps for someone who has not.
 */
#ifndef ZONED_CHOOSE_H
#define ZONED_CHOOSE_H

#include "write/map_spec.h"

/* Two coarse zones, so that one can be compared with the next. */
#define SAMPLE_ROWS (2 * 65536)
#define SAMPLE_BYTES (48 << 20)

/* Of the file, for all chosen maps together. */
#define MAPS_SHARE 0.097

/* Takes lists of the columns' names, types and first values, and the stored size of those. */
extern List *choose_maps(List *names, List *types, List *samples, uint64 stored_bytes);

/* The statistics that the footer keeps of the whole file, or NULL if no column has any. */
extern MapSpec *choose_summary(List *names, List *types);

#endif
