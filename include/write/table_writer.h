/*
 * table_writer.h
 *	  Adds rows to a table, as new files.
 */
#ifndef ZONED_TABLE_WRITER_H
#define ZONED_TABLE_WRITER_H

#include "utils/tuplesort.h"

#include "catalog/declaration.h"
#include "store/storage_writer.h"
#include "write/writer.h"

typedef struct TableWriter
{
	StorageWriter *storage; /* NULL for a file table without a record */
	Writer *writer;			/* of the present file; NULL while its rows are few or being sorted */
	uint64 rows;			/* that it has been given for that file */

	/* Private to table_writer.c. */
	MemoryContext memory;
	Relation relation;
	TableOptions options;
	Schema *schema;
	int sort_kb;
	List *columns; /* of ColumnSpec */
	Tuplesortstate *sort;
	List *first_rows; /* of MinimalTuple, until there are enough for maps */
	int64 file_id;	  /* zero until it has been chosen */
	char *offload_to; /* where that file goes, if not into the storage */
	struct Offloading *offloading;
	uint64 tag; /* for the names of a file table's files */
	char *name; /* of the present one */
} TableWriter;

typedef struct WrittenFile
{
	int64 id; /* in a stored table */
	uint64 rows;
	uint64 bytes;
	uint64 map_bytes;
} WrittenFile;

/* The options need not be the table's own.  A stored table's rows will be the given command's. */
extern TableWriter *table_writer_create(Relation relation, const TableOptions *options,
										CommandId command, int sort_kb);

/* Takes a row of the table, and checks no constraint. */
extern void table_writer_add(TableWriter *writer, TupleTableSlot *slot);

/*
 * In place of that, for a table without order_by: takes a vector for each column that is stored.
 * "total" is the number of rows that the file will have.
 */
extern void table_writer_add_vectors(TableWriter *writer, const Vector *const *vectors,
									 uint32 count, uint64 total);

/*
 * Takes the FileEntry of each file that the next one replaces.  It gets the first's place in the
 * list, and is offloaded if any of them was.
 */
extern void table_writer_follow(TableWriter *writer, List *replaced);

/* Makes a file of the rows since the last one, unless there are none.  More may be added. */
extern WrittenFile table_writer_end_file(TableWriter *writer);

#endif
