/*
 * archive_writer.c
 *	  Makes new files for a table's archive.
 *
 * Writing a file and putting it in the table are separate steps.  So archiving and compaction can
 * write while others go on changing the rows, and need their lock only for the second step.  By
 * then some of the rows may have changed, and their "origins" say where those have gone in the new
 * files.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "catalog/declaration.h"
#include "catalog/type_uses.h"
#include "store/database.h"
#include "store/file_list.h"
#include "store/numbering.h"
#include "types/traits.h"
#include "write/archive_writer.h"
#include "write/key_spec.h"
#include "write/listed_bounds.h"
#include "write/offload.h"
#include "write/profile.h"
#include "write/sorted_runs.h"
#include "write/writer.h"

/* Origins that follow each other, as most do unless the rows are sorted. */
typedef struct OriginRun
{
	uint64 first : 48;
	uint64 count : 16;
} OriginRun;

struct ArchiveWriter
{
	MemoryContext memory;
	Schema *schema;
	Tuning tuning;
	Storage *storage;
	StorageWriter *items;
	List *files;

	/* The rows are sorted with their origin as one more column. */
	Tuplesortstate *sort;
	TupleTableSlot *sorted;
	SortedRuns *runs; /* only for a load */

	BufFile *origins; /* of OriginRun */
	OriginRun run;	  /* the one that is being written or read */

	int64 position; /* zero for the end of the list */
	char *offload_to;

	/* Of the present file. */
	Writer *writer;
	int64 id;
	uint64 rows;
	Offloading *offloading;
};

Form_pg_attribute
find_unfit_column(TupleDesc descriptor)
{
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (!column->attisdropped && !is_virtual_column(column) &&
			(type_parts(column->atttypid) & (HAS_UNREADABLE | HAS_OBJECT_NAME)))
			return column;
	}
	return NULL;
}

bool
files_can_hold(TupleDesc descriptor)
{
	for (int i = 0; i < descriptor->natts; i++)
		if (!TupleDescAttr(descriptor, i)->attisdropped &&
			!is_virtual_column(TupleDescAttr(descriptor, i)))
			return find_unfit_column(descriptor) == NULL;
	return false;
}

void
report_unfit_column(const char *table, Form_pg_attribute column)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot archive column \"%s\" of table \"%s\", which has type %s",
				   NameStr(column->attname), table, format_type_be(column->atttypid)),
			type_parts(column->atttypid) & HAS_UNREADABLE
				? errdetail("Values of this type cannot be read back from their text form.")
				: errdetail("Files would hold names of objects, which can be renamed or dropped."),
			errhint("Use the type text."));
}

static void write_sorted_row(void *arg, TupleTableSlot *row, bool begins_file);

static void
begin_sorting(ArchiveWriter *writer)
{
	TupleDesc table = writer->schema->descriptor;
	TupleDesc descriptor = CreateTemplateTupleDesc(table->natts + 1);

	for (int number = 1; number <= table->natts; number++)
		TupleDescCopyEntry(descriptor, (AttrNumber) number, table, (AttrNumber) number);
	TupleDescInitEntry(descriptor, (AttrNumber) (table->natts + 1), "", INT8OID, -1, 0);
	writer->sort = begin_sort(writer->tuning.order, descriptor, maintenance_work_mem);
	writer->sorted = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);

	/* A move is to leave the rows in one order, whatever that takes. */
	if (writer->origins == NULL)
		writer->runs = sorted_runs_create(writer->tuning.order, descriptor, writer->sort,
										  write_sorted_row, writer);
}

ArchiveWriter *
archive_writer_create(Relation relation, Tuning tuning, CommandId command, int flags)
{
	ArchiveWriter *writer = palloc0(sizeof(ArchiveWriter));

	lock_types_for_use(RelationGetDescr(relation));
	writer->memory = CurrentMemoryContext;
	writer->schema = schema_from_descriptor(RelationGetRelid(relation),
											CreateTupleDescCopy(RelationGetDescr(relation)));
	writer->tuning = tuning;
	writer->storage = storage_of_archive(relation, SnapshotSelf);
	writer->items = flags & WRITE_FROZEN ? storage_frozen_writer(writer->storage)
										 : storage_writer_create(writer->storage, command);
	if (flags & KEEP_ORIGINS)
		writer->origins = BufFileCreateTemp(false);
	if (tuning.order != NIL)
		begin_sorting(writer);
	return writer;
}

void
archive_writer_follow(ArchiveWriter *writer, List *replaced)
{
	ListCell *cell;

	writer->position = ((FileEntry *) linitial(replaced))->stored->position;
	foreach(cell, replaced)
		if (writer->offload_to == NULL)
			writer->offload_to = offload_directory_of(((FileEntry *) lfirst(cell))->stored);
}

List *
archive_column_specs(const Schema *schema, bool by_number)
{
	List *specs = NIL;

	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(schema->descriptor, i);
		const TableColumn *column = &schema->columns[i];
		ColumnSpec spec = {column->name,
						   i,
						   attribute->atttypid,
						   attribute->atttypmod,
						   attribute->attcollation,
						   by_number ? column->stored_name : NULL};

		if (column->name != NULL)
			specs = lappend(specs, memcpy(palloc(sizeof(spec)), &spec, sizeof(spec)));
	}
	return specs;
}

static void
begin_file(ArchiveWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	WriteOptions options = {.choose_maps = writer->tuning.chooses_maps,
							.maps = writer->tuning.maps,
							.relation = writer->schema->relation};

	writer->id = reserve_file_id(writer->storage);
	writer->offloading =
		writer->offload_to != NULL
			? offloading_begin(writer->storage, writer->offload_to, writer->storage->owner)
			: NULL;
	options.file = writer->offloading != NULL ? offloading_file(writer->offloading)
											  : database_create_file(writer->items, writer->id);
	writer->writer = writer_begin(&options, archive_column_specs(writer->schema, false));
	writer->rows = 0;
	MemoryContextSwitchTo(caller);
}

static void
add_columns(const ArchiveWriter *writer)
{
	const Schema *schema = writer->schema;
	FileColumn *columns = palloc(schema->count * sizeof(FileColumn));
	int count = 0;

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL)
			columns[count++] =
				(FileColumn){i + 1, schema->columns[i].type->oid,
							 writer->tuning.index_needs ? writer->tuning.index_needs[i] : 0};
	file_list_add_columns(writer->items, writer->id, columns, count);
}

static void
end_file(ArchiveWriter *writer)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->memory);
	WriteResult result = writer_finish(writer->writer);
	NewArchiveFile *file = palloc(sizeof(NewArchiveFile));
	char *name = psprintf(STORED_PREFIX "%s/" INT64_FORMAT, writer->storage->table, writer->id);
	uint64 first_row = reserve_rows(writer->storage, result.rows);

	*file =
		(NewArchiveFile){{name, name, result.stamp, result.rows, result.bytes, &file->stored,
						  .role = writer->storage->owner},
						 {.storage = writer->storage,
						  .id = writer->id,
						  .footer_offset = footer_item_offset(result.footer_offset, result.bytes),
						  .xmin = GetCurrentTransactionId(),
						  .first_row = first_row,
						  .end_row = first_row + result.rows,
						  .position = writer->position != 0 ? writer->position : writer->id,
						  .tuning = writer->tuning.hash,
						  .maker = GetCurrentTransactionId()},
						 result.map_bytes};
	if (writer->offloading != NULL)
	{
		file->stored.offloaded = offloading_check(writer->offloading, file->stored.footer_offset);
		offloading_keep(writer->offloading, writer->items, &file->stored);
	}
	choose_listed_bounds(&file->stored, archive_column_specs(writer->schema, true), result.bounds);
	add_columns(writer);
	writer->files = lappend(writer->files, file);
	writer->writer = NULL;
	MemoryContextSwitchTo(caller);
}

static void
end_origin_run(ArchiveWriter *writer)
{
	if (writer->run.count > 0)
		BufFileWrite(writer->origins, &writer->run, sizeof(OriginRun));
	writer->run.count = 0;
}

static void
add_origin(ArchiveWriter *writer, uint64 origin)
{
	if (origin != (uint64) writer->run.first + writer->run.count ||
		writer->run.count == PG_UINT16_MAX)
	{
		end_origin_run(writer);
		writer->run.first = origin;
	}
	writer->run.count++;
}

/* Has a file ready for so many more rows. */
static void
make_room(ArchiveWriter *writer, const uint64 *origins, uint32 count)
{
	if (writer->writer != NULL && writer->rows >= MOST_FILE_ROWS)
		end_file(writer);
	if (writer->writer == NULL)
		begin_file(writer);
	writer->rows += count;
	for (uint32 i = 0; writer->origins != NULL && i < count; i++)
		add_origin(writer, origins[i]);
}

void
archive_writer_add(ArchiveWriter *writer, TupleTableSlot *row, uint64 origin)
{
	int count = writer->schema->count;

	if (writer->sort == NULL)
	{
		make_room(writer, &origin, 1);
		writer_add_row(writer->writer, row);
		return;
	}

	slot_getallattrs(row);
	ExecClearTuple(writer->sorted);
	for (int i = 0; i < count; i++)
	{
		writer->sorted->tts_values[i] = row->tts_values[i];
		writer->sorted->tts_isnull[i] =
			row->tts_isnull[i] || writer->schema->columns[i].name == NULL;
	}
	writer->sorted->tts_values[count] = UInt64GetDatum(origin);
	writer->sorted->tts_isnull[count] = false;
	ExecStoreVirtualTuple(writer->sorted);
	if (writer->runs != NULL)
		sorted_runs_add(writer->runs, writer->sorted);
	else
		tuplesort_puttupleslot(writer->sort, writer->sorted);
}

void
archive_writer_add_vectors(ArchiveWriter *writer, const Vector *const *vectors,
						   const uint64 *origins, uint32 count)
{
	Assert(writer->sort == NULL);
	make_room(writer, origins, count);
	writer_add_vectors(writer->writer, vectors, count);
}

static void
write_sorted_row(void *arg, TupleTableSlot *row, bool begins_file)
{
	ArchiveWriter *writer = arg;

	CHECK_FOR_INTERRUPTS();
	if (begins_file && writer->writer != NULL)
		end_file(writer);
	slot_getallattrs(row);
	make_room(writer, &(uint64){DatumGetUInt64(row->tts_values[writer->schema->count])}, 1);
	writer_add_row(writer->writer, row);
}

static void
write_sorted_rows(ArchiveWriter *writer)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(writer->sorted->tts_tupleDescriptor, &TTSOpsMinimalTuple);

	if (writer->runs != NULL)
		sorted_runs_end_run(writer->runs);
	tuplesort_performsort(writer->sort);
	for (bool is_first = true; tuplesort_gettupleslot(writer->sort, true, false, slot, NULL);
		 is_first = false)
		write_sorted_row(writer, slot, is_first);
	ExecDropSingleTupleTableSlot(slot);
	tuplesort_end(writer->sort);
	writer->sort = NULL;
}

List *
archive_writer_finish(ArchiveWriter *writer)
{
	if (writer->sort != NULL)
		write_sorted_rows(writer);
	if (writer->writer != NULL)
		end_file(writer);
	end_origin_run(writer);
	return writer->files;
}

void
archive_writer_rewind_origins(ArchiveWriter *writer)
{
	writer->run.count = 0;
	if (BufFileSeek(writer->origins, 0, 0, SEEK_SET) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not rewind temporary file"));
}

uint64
archive_writer_next_origin(ArchiveWriter *writer)
{
	if (writer->run.count == 0 &&
		BufFileRead(writer->origins, &writer->run, sizeof(OriginRun)) != sizeof(OriginRun))
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
	writer->run.count--;
	return writer->run.first++;
}

void
archive_writer_list(ArchiveWriter *writer)
{
	ListCell *cell;

	foreach(cell, writer->files)
		file_list_add(writer->items, lfirst(cell));
	if (writer->origins != NULL)
		BufFileClose(writer->origins);
}
