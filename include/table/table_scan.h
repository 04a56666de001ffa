/*
 * table_scan.h
 *	  The access method's own scan, which returns archived rows and then hot ones.
 */
#ifndef ZONED_TABLE_SCAN_H
#define ZONED_TABLE_SCAN_H

#include "access/relscan.h"

#include "scan/row_reader.h"

typedef struct TableScan
{
	TableScanDescData base;
	TableScanDesc heap;
	MemoryContext memory;
	bool is_hot_only;

	Range wanted; /* the numbers of the archive's rows that a scan of ctids takes */
	Table *table; /* NULL until the first fetch */
	RowReader *reader;
	int next_file;
	Range rows; /* of the present file, that are not yet in a batch */
	bool has_read_archive;

	struct Sampling *sample;   /* see sample_scan.c */
	struct Analysis *analysis; /* see analyze.c */
} TableScan;

/* NULL for a scan that is heapam's own: a bitmap scan, or one that heapam has begun for itself. */
extern TableScan *as_table_scan(TableScanDesc scan);

/* Lists the files, for rows that are to have the slot's columns. */
extern void open_for_scan(TableScan *scan, const TupleTableSlot *slot);

/* While this is a table's OID, its scans are heapam's own. */
extern Oid scanned_as_heap;

#endif
