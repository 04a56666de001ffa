/*
 * parallel.h
 *	  What the processes of a parallel scan share.
 */
#ifndef ZONED_PARALLEL_H
#define ZONED_PARALLEL_H

#include "storage/dsm.h"

#include "scan/scan.h"

typedef struct SharedScan SharedScan;

/* In the leader.  The first fixes the files and their versions for everyone. */
extern Size shared_size(ZonedScan *scan);
extern void shared_create(ZonedScan *scan, void *memory, dsm_segment *segment);
extern void shared_rewind(SharedScan *shared);

/* In a worker. */
extern void shared_attach(ZonedScan *scan, void *memory);
extern void shared_report(ZonedScan *scan);

/* Takes some rows of a file that no other process will. */
extern bool shared_claim_piece(SharedScan *shared, int *file, Range *rows);

#endif
