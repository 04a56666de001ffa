/*
 * idle_scans.h
 *	  Keeps the buffers of a query's idle scans within one budget.
 */
#ifndef ZONED_IDLE_SCANS_H
#define ZONED_IDLE_SCANS_H

#include "nodes/execnodes.h"

typedef struct BufferHolder
{
	MemoryContext memory; /* has all that the scan allocates */

	/* Frees the buffers if the scan can do without them now, and returns whether it did. */
	bool (*try_release)(void *arg);
	void *arg;

	/* Set by idle_scans.c. */
	struct Budget *budget;
	bool has_buffers;
	Size bytes; /* when it was last measured */
} BufferHolder;

/* Takes a holder whose public fields are set. */
extern void holder_join_query(BufferHolder *holder, EState *query);

/* How many have joined its query. */
extern int holders_in_query(const BufferHolder *holder);

/* Says that the scan is starting a run.  Other scans may have to give up their buffers. */
extern void holder_start_run(BufferHolder *holder);

#endif
