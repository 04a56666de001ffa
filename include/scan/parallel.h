/*
 * parallel.h
 *	  What the processes of a parallel scan share.
 */
#ifndef ZONED_PARALLEL_H
#define ZONED_PARALLEL_H

#include "catalog/table.h"
#include "scan/counters.h"

typedef struct SharedScan SharedScan;

/* In the leader.  The first fixes the files and their versions for everyone. */
extern Size shared_size(Table *table);
extern SharedScan *shared_create(const Table *table, void *memory);
extern void shared_rewind(SharedScan *shared);

/* In a worker.  Gives its table the leader's list of files. */
extern SharedScan *shared_attach(Table *table, void *memory);

/* Moves a worker's counts to the total, which the leader reads once all have finished. */
extern void shared_add_counters(SharedScan *shared, Counters *counters);
extern Counters shared_counters(SharedScan *shared);

/* Takes some rows of a file that no other process will. */
extern bool shared_claim_piece(SharedScan *shared, int *file, Range *rows);

#endif
