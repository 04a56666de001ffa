/*
 * hot_shortcuts.h
 *	  When a Zoned Scan can do without its archive.
 */
#ifndef ZONED_HOT_SHORTCUTS_H
#define ZONED_HOT_SHORTCUTS_H

#include "nodes/execnodes.h"

#include "catalog/table.h"
#include "scan/sort_key.h"

/* Is it a scan of hot rows that uses an index? */
extern bool has_index_keys(const ScanState *hot);

/* Do its keys, with the present values of their arguments, lie beyond all archived rows? */
extern bool hot_keys_miss_archive(ScanState *hot);

/* Does it look for one value of a unique key? */
extern bool seeks_one_row(const ScanState *hot);

/* What no archived row comes before, in the order of a key. */
typedef struct ArchiveFront
{
	bool is_known;
	int64 value;
} ArchiveFront;

extern ArchiveFront find_archive_front(Table *table, const SortKey *key);
extern bool precedes_front(ArchiveFront front, const Table *table, const SortKey *key,
						   NullableDatum value);

#endif
