/*
 * table.h
 *	  A zoned table as its files.
 */
#ifndef ZONED_TABLE_H
#define ZONED_TABLE_H

#include "utils/relcache.h"

#include "catalog/deleted_rows.h"
#include "catalog/kept_archive.h"
#include "maps/prune.h"
#include "store/file.h"
#include "store/storage.h"

/* Bounds the memory and descriptors of a scan, however many files it has. */
#define MAX_KEPT_FILES THRESHOLD("max_kept_files", 32)

/* One file, bound to a table's columns and a query's quals. */
typedef struct TableFile
{
	MemoryContext lasting; /* of what does not depend on the statement */
	MemoryContext memory;  /* of the rest */
	int index;
	ZonedFile *file;
	const Footer *footer;
	Binding *bindings;
	FileMaps maps;
	Pruner *pruner;
	DeletedRows *deleted; /* see deleted_rows_of() */
	bool knows_deleted;
	ChunkDirectory directory;
	Size kept_bytes; /* what its maps had loaded when it was last released */
} TableFile;

typedef struct Table
{
	MemoryContext memory;
	Relation relation;
	Schema *schema;
	const Quals *quals;
	Snapshot snapshot; /* NULL until the files are listed, if the latest is to be used */
	bool owns_snapshot;
	KeptArchive *borrowed; /* see table_borrow() */
	bool is_for_planning;  /* nothing depends on keeping hold of a version of a file */

	/* If set, it is shown each file that no record vouches for, before a scan may use the file. */
	void (*vet_file)(const struct Table *table, ZonedFile *file);

	bool listed;
	bool has_all_files; /* and not just some that it was given */
	List *files;		/* of FileEntry, once listed */
	TableFile **kept;
	int nkept;
	Size kept_bytes;
	uint64 *file_starts; /* see table_file_start() */
} Table;

/*
 * Touches no file.  The quals may be set later, before any file is opened.  A stored table has the
 * files that the snapshot sees.  Without one it has the latest, and table_end() must be called.
 */
extern Table *table_create(Relation relation, Snapshot snapshot);
extern void table_end(Table *table);

/*
 * The same, but a stored table may get the schema and the open files of an earlier statement.  The
 * caller must not change its columns.  table_end() leaves the released files for the next one.
 */
extern Table *table_borrow(Relation relation, Snapshot snapshot);

/* A table's archive, or the storage of a stored table of version 1.1. */
extern Storage *table_storage(Relation relation, Snapshot snapshot);

/* Fixes the list of files, and returns their number. */
extern int table_list_files(Table *table);

/* Takes the list from another process instead. */
extern void table_set_files(Table *table, List *files);

/* A table of just one of the files, in the current context.  The whole one must outlive it. */
extern Table *table_of_file(const Table *table, int index);

/* The first qual that no row of a file can pass, by the bounds in the list.  Otherwise -1. */
extern int table_qual_against_file(Table *table, int index);

static inline bool
table_rules_out_file(Table *table, int index)
{
	return table_qual_against_file(table, index) >= 0;
}

/* Has a stored table files, and do the bounds in its list rule out every one? */
extern bool table_rules_out_archive(Table *table);

/* Fixes a file's version, and so its rows and bytes. */
extern FileEntry *table_examine_file(Table *table, int index);

/* Does that for every file, and returns the total. */
extern uint64 table_count_rows(Table *table);

/*
 * Rows are also numbered through the whole table, for ctid and for EXPLAIN.  This gives the number
 * of a file's first row, or for the number of files, of all rows.  It examines every file.
 */
extern uint64 table_file_start(Table *table, int index);

/* A released file stays open, with the maps that it has loaded, as far as there is room. */
extern TableFile *table_open_file(Table *table, int index);
extern void table_release_file(Table *table, TableFile *file);

/* NULL if it has none.  To find that out takes an index scan, so we wait until a row is wanted. */
extern DeletedRows *deleted_rows_of(TableFile *file);

/* Opens a file that is not in use, and keeps it open until it has been used and released. */
extern TableFile *table_hold_file(Table *table, int index);

/* In place of the release, for a file that will not be needed again. */
extern void table_close_file(Table *table, TableFile *file);

/* Closes those that have been released or are held. */
extern void table_close_kept_files(Table *table);

/* A copy of the footer of a stored table's file, with the names that its columns have now. */
#define DROPPED_COLUMN "(dropped)"
extern const Footer *footer_with_present_names(const Table *table, const TableFile *file);

/* Vets all files now, and none later. */
extern void table_vet_files(Table *table);

#endif
