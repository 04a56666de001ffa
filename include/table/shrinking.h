/*
 * shrinking.h
 *	  Gives back the disk space of a stored table's heap and indexes, once most of it is empty.
 */
#ifndef ZONED_SHRINKING_H
#define ZONED_SHRINKING_H

#include "utils/relcache.h"

/* Rows that some snapshot still needs take room too. */
extern bool needs_shrinking(Relation relation);

/* Is the heap mostly empty, but would a shrink gain more once the present snapshots have ended? */
extern bool shrinking_is_early(Relation relation);

#include "table/heap_sample.h"

typedef struct Shrinking Shrinking;

/* Whether a heap would be, once the sample's leaving rows have gone. */
extern bool is_worth_shrinking(const HeapSample *sample);

/* The table must be locked against DDL.  It lacks files if some are about to be listed. */
extern Shrinking *shrinking_begin(Oid table, bool has_all_files);

/* The table must be locked against everyone.  Returns the bytes freed. */
extern int64 shrinking_finish(Shrinking *shrinking);

#endif
