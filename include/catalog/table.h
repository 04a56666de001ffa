/*
 * table.h
 *	  A foreign table as its files.
 */
#ifndef ZONED_TABLE_H
#define ZONED_TABLE_H

#include "utils/relcache.h"

#include "catalog/deleted_rows.h"
#include "maps/prune.h"
#include "store/file.h"

/* Bounds the memory and descriptors of a scan, however many files it has. */
#define MAX_KEPT_FILES 32

/* One file, bound to a table's columns and a query's quals. */
typedef struct TableFile
{
	MemoryContext memory;
	int index;
	ZonedFile *file;
	const Footer *footer;
	Binding *bindings;
	FileMaps maps;
	Pruner *pruner;
	DeletedRows deleted;
	ChunkDirectory directory;
	Size kept_bytes; /* what its maps had loaded when it was last released */
} TableFile;

typedef struct Table
{
	MemoryContext memory;
	Relation relation;
	Schema *schema;
	const Quals *quals;
	bool listed;
	List *files; /* of FileEntry, once listed */
	TableFile **kept;
	int nkept;
	Size kept_bytes;
} Table;

/* Touches no file.  The quals may be set later, before any file is opened. */
extern Table *table_create(Relation relation);

/* Fixes the list of files, and returns their number. */
extern int table_list_files(Table *table);

/* Takes the list from another process instead. */
extern void table_set_files(Table *table, List *files);

/* Fixes a file's version, and so its rows and bytes. */
extern FileEntry *table_examine_file(Table *table, int index);

/* Does that for every file, and returns the total. */
extern uint64 table_count_rows(Table *table);

/* A released file stays open, with the maps that it has loaded, as far as there is room. */
extern TableFile *table_open_file(Table *table, int index);
extern void table_release_file(Table *table, TableFile *file);

/* In place of the release, for a file that will not be needed again. */
extern void table_close_file(Table *table, TableFile *file);

#endif
