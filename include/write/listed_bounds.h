/*
 * listed_bounds.h
 *	  The bounds that a table's storage keeps for each of its files.
 */
#ifndef ZONED_LISTED_BOUNDS_H
#define ZONED_LISTED_BOUNDS_H

#include "store/file.h"
#include "write/profile.h"

/* Takes a list of ColumnSpec, and an envelope for each. */
extern void choose_listed_bounds(StoredFile *listed, List *columns, const Envelope *envelopes);

/* The same for a file that has been written already. */
extern void read_listed_bounds(StoredFile *listed, ZonedFile *file);

#endif
