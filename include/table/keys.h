/*
 * keys.h
 *	  Makes a table's unique keys hold for its archived rows, which its indexes lack.
 */
#ifndef ZONED_KEYS_H
#define ZONED_KEYS_H

#include "storage/itemptr.h"
#include "utils/relcache.h"

/* Does the index have an entry for each archived row too, since no map can stand in for it? */
extern bool holds_every_row(Relation index);

/* Does any of the table's indexes? */
extern bool has_whole_index(Relation relation);

/* From now on, the table's open indexes also answer for its archived rows. */
extern void watch_indexes(Relation relation);

/* Says that an update has just made this version, and has changed no column of a key. */
extern void note_kept_keys(Relation relation, const ItemPointerData *tid);

#endif
