/*
 * writer.h
 *	  Turns a stream of rows into a zoned file.
 */
#ifndef ZONED_WRITER_H
#define ZONED_WRITER_H

#include "executor/tuptable.h"

#include "write/profile.h"

typedef struct WriteOptions
{
	const char *location; /* as resolve_location() returns it */
	PublishMode mode;
	Oid role;		 /* whose credentials a bucket gets */
	StoreFile *file; /* in place of those three, a file that has been begun */
	bool choose_maps;
	List *former_maps; /* if it is to choose: those to take instead, as far as they suit the columns
						*/
	List *maps;		   /* of MapSpec, unless the writer is to choose */
	uint32 chunk_rows; /* zero for the default */
	uint64 written_at; /* these two are for the footer */
	uint64 origin;
	Oid relation; /* for pg_stat_progress_copy; may be invalid */
} WriteOptions;

typedef struct WriteResult
{
	uint64 rows;
	uint64 bytes;
	uint64 map_bytes;
	uint64 stamp;
	uint64 footer_offset;
	Envelope *bounds; /* of each column; open unless it has integers or times */
} WriteResult;

typedef struct Writer Writer;

/* Checks the columns, a list of ColumnSpec, and the maps before it creates any file. */
extern Writer *writer_begin(const WriteOptions *options, List *columns);
extern void writer_add_row(Writer *writer, TupleTableSlot *slot);

/* Takes a vector for each column, flat or coded, of the column's type.  Makes no datums. */
extern void writer_add_vectors(Writer *writer, const Vector *const *vectors, uint32 count);

/* Makes the next row start a new chunk. */
extern void writer_end_chunk(Writer *writer);

/*
 * For limiting the memory of many open writers.  Shrinking frees what it can, at the price of
 * ending the current chunk, and the sample that maps are chosen from, early.
 */
extern Size writer_memory(const Writer *writer);
extern void writer_shrink(Writer *writer);

/* Frees the writer.  The file is published when the transaction commits. */
extern WriteResult writer_finish(Writer *writer);

#endif
