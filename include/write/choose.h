/*
 * choose.h
 *	  Chooses maps for a file when the user has specified none.
 */
#ifndef ZONED_CHOOSE_H
#define ZONED_CHOOSE_H

#include "write/map_spec.h"

/* The sample ends at either limit.  It spans two Bloom filter zones, so they can be compared. */
#define SAMPLE_ROWS (2 * 65536)
#define SAMPLE_BYTES (48 << 20)

/* The share of the file's size that all chosen maps together should stay within. */
#define MAPS_SHARE 0.097

/*
 * Returns a list of MapSpec.  The arguments list each column's name, its ValueType and a Vector of
 * its first rows.  stored_bytes is what those rows take in the file.
 */
extern List *choose_maps(List *names, List *types, List *samples, uint64 stored_bytes);

/* The statistics that the footer keeps of the whole file, or NULL if no column has any. */
extern MapSpec *choose_summary(List *names, List *types);

#endif
