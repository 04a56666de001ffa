/*
 * table_writer.h
 *	  Adds rows to a file table, as new files.
 */
#ifndef ZONED_TABLE_WRITER_H
#define ZONED_TABLE_WRITER_H

#include "catalog/declaration.h"
#include "store/storage_writer.h"
#include "write/writer.h"

typedef struct TableWriter
{
	Writer *writer; /* of the present file; NULL until that has a row */

	/* Private to table_writer.c. */
	MemoryContext memory;
	Relation relation;
	TableOptions options;
	Schema *schema;
	List *columns;		   /* of ColumnSpec */
	StorageWriter *record; /* NULL if the table has none */
	uint64 tag;			   /* for the names of the files */
	char *name;			   /* of the present one */
} TableWriter;

/* The files' entries in the record will be the given command's. */
extern TableWriter *table_writer_create(Relation relation, CommandId command);

/* Takes a row of the table, and checks no constraint. */
extern void table_writer_add(TableWriter *writer, TupleTableSlot *slot);

/* Makes a file of the rows since the last one, unless there are none.  More may be added. */
extern void table_writer_end_file(TableWriter *writer);

#endif
