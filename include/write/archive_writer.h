/*
 * archive_writer.h
 *	  Makes new files for a table's archive.
 */
#ifndef ZONED_ARCHIVE_WRITER_H
#define ZONED_ARCHIVE_WRITER_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "codec/vector.h"
#include "store/store.h"

/* A file's parts have only so many numbers, and a compaction should not have to rewrite all. */
#define MOST_FILE_ROWS THRESHOLD("file_rows", 1 << 25)

typedef struct Tuning
{
	List *maps;		   /* of MapSpec */
	bool chooses_maps; /* the writer does, and "maps" is NIL */
	List *order;	   /* of OrderKey */
	uint64 hash;	   /* see StoredFile.tuning */

	/*
	 * What the table's indexes ask of each column, by its position; or NULL.  The lowest bit stands
	 * for lookups of its values, and the others are hashes of paths and of classes of tokens.
	 */
	uint32 *index_needs;
} Tuning;

/* It is not in the table's list until archive_writer_list() has been called. */
typedef struct NewArchiveFile
{
	FileEntry entry; /* must be first */
	StoredFile stored;
	uint64 map_bytes;
} NewArchiveFile;

typedef struct ArchiveWriter ArchiveWriter;

typedef enum WriterFlags
{
	KEEP_ORIGINS = 1, /* remember 48 bits for each row, which say where it came from */
	WRITE_FROZEN = 2  /* every snapshot is to see the files; the table must be new */
} WriterFlags;

/* Returns NULL if files can hold all of a table's columns, and otherwise one that they cannot. */
extern Form_pg_attribute find_unfit_column(TupleDesc descriptor);

/* Are there columns, and none of that kind? */
extern bool files_can_hold(TupleDesc descriptor);
extern _Noreturn void report_unfit_column(const char *table, Form_pg_attribute column);

/*
 * A list of ColumnSpec.  A footer has the columns' present names, and the list's bounds their
 * numbers.
 */
extern List *archive_column_specs(const Schema *schema, bool by_number);

extern ArchiveWriter *archive_writer_create(Relation relation, Tuning tuning, CommandId command,
											int flags);

/* The new files take the place of these in the list, and are offloaded if any of them is. */
extern void archive_writer_follow(ArchiveWriter *writer, List *replaced);

extern void archive_writer_add(ArchiveWriter *writer, TupleTableSlot *row, uint64 origin);

/* In place of that, if there is no order: takes a vector for each column that is stored. */
extern void archive_writer_add_vectors(ArchiveWriter *writer, const Vector *const *vectors,
									   const uint64 *origins, uint32 count);

/* Returns a list of NewArchiveFile, which can be read already. */
extern List *archive_writer_finish(ArchiveWriter *writer);

/* After that, these give the rows' origins one by one, in the order of the files. */
extern void archive_writer_rewind_origins(ArchiveWriter *writer);
extern uint64 archive_writer_next_origin(ArchiveWriter *writer);

/* Puts the files in the table, and ends the writer. */
extern void archive_writer_list(ArchiveWriter *writer);

#endif
