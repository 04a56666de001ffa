/*
 * feed.h
 *	  Gives a consumer batches of vectors, whether the rows come from zoned scans or as tuples.
 */
#ifndef ZONED_FEED_H
#define ZONED_FEED_H

#include "scan/scan.h"

typedef struct Feed Feed;

/* Takes the rows that are in the feed's input now.  Returns false if it wants no more. */
typedef bool (*Consumer)(void *arg);

/* No column may be of FORM_TEXT. */
extern Feed *feed_create(TupleDesc descriptor, Consumer consume, void *arg);
extern VectorInput *feed_input(Feed *feed);

/* Begins a new run of rows, even if the consumer has stopped the last. */
extern void feed_start(Feed *feed);

/* Feeds all of a scan's rows, and counts them.  "columns" has its column for each of the feed's. */
extern uint64 feed_scan(Feed *feed, ZonedScan *scan, const int *columns);

/*
 * Adds a row to a batch that is fed when it is full.  Returns false once the consumer has stopped.
 */
extern bool feed_tuple(Feed *feed, TupleTableSlot *slot);
extern void feed_flush(Feed *feed);

/* For the consumer: keeps only these rows in the input.  It may do so once for each batch. */
extern void feed_narrow(Feed *feed, const uint16 *rows, uint32 count);

/* Frees its buffers, between two runs. */
extern void feed_release(Feed *feed);

#endif
