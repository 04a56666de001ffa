/*
 * verify.c
 *	  Checks a file: do all checksums hold, and does every statistic agree with the data?
 *
 * A wrong statistic makes a scan skip rows without any error, so checksums alone are not enough.
 * We read each column once, compute its statistics again with the writer's collectors, and compare
 * zone by zone.  A stored value must be equal to ours, and a stored Bloom filter must hold every
 * hash.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "utils/rel.h"

#include "write/verify.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "codec/layout.h"
#include "document/document_reader.h"
#include "maps/doubted_zones.h"
#include "maps/zone_map.h"
#include "types/declared.h"
#include "write/profile.h"

#define CHUNKS_AHEAD 128

/* One stored statistic, and its recomputation. */
typedef struct StatisticCheck
{
	Statistic *statistic;
	Collector *collector;
	Builder *value;
	uint64 zone;
} StatisticCheck;

typedef struct ColumnCheck
{
	ZonedFile *file;
	Binding binding;
	const StoredColumn *stored;
	StoredColumn found; /* the footer's counts, as we recompute them */
	List *checks;
	MemoryContext scratch;
} ColumnCheck;

static void
add_check(ColumnCheck *column, Statistic *statistic)
{
	const StatisticKind *kind = statistic->kind;
	ListCell *cell;

	foreach(cell, kind->make_collectors(statistic->column_type,
										statistic_spec_from(statistic->descriptor)->options))
		if (strcmp(((Collector *) lfirst(cell))->basis, statistic->descriptor->basis) == 0)
		{
			StatisticCheck *check = palloc0(sizeof(StatisticCheck));

			check->statistic = statistic;
			check->collector = lfirst(cell);
			if (kind->value_type != NULL)
				check->value = builder_create(kind->value_type(statistic->column_type));
			column->checks = lappend(column->checks, check);
			return;
		}
	ereport(
		NOTICE,
		errmsg("statistic %s of column \"%s\" cannot be checked in this database", kind->id,
			   name_from_file(column->stored->name)),
		errdetail("It was made with another type, collation or version, and is not used here."));
}

static bool
value_agrees(StatisticCheck *check, const Run *run)
{
	const ValueType *type = check->value->type;
	const Vector *found = builder_finish(check->value);
	const Vector *stored = run->values;
	uint32 row = check->zone - run->zones.start;
	Range zones;
	Envelope envelope = statistic_envelope(check->statistic, check->zone, &zones);

	if (vector_is_null(stored, row) || vector_is_null(found, 0))
		return vector_is_null(stored, row) == vector_is_null(found, 0);
	if (type->form == FORM_INT || type->form == FORM_FLOAT)
		return stored->ints[row] == found->ints[0] && envelope.least <= found->ints[0] &&
			   found->ints[0] <= envelope.greatest;
	return bytes_equal(vector_stored_bytes(type, stored, row), vector_stored_bytes(type, found, 0));
}

static bool
bloom_agrees(StatisticCheck *check, const Run *run)
{
	Interner *interner = check->collector->hashes;
	uint32 count = interner_count(interner);
	uint64 *hashes = palloc_extended(count * sizeof(uint64), MCXT_ALLOC_HUGE);
	bool found = true;

	for (uint32 i = 0; i < count; i++)
		hashes[i] = interner_ints(interner)[i];
	sort_hashes(hashes, count);
	for (uint32 i = 0; found && i < count; i++)
	{
		found = false;
		statistic_probe(check->statistic, run, (Range){check->zone, check->zone + 1}, hashes[i],
						&found);
	}
	return found;
}

#define REWRITE_HINT "Run zoned_compact() on its stored table, or write the file again."

static _Noreturn void
report_wrong_zone(const ColumnCheck *column, const StatisticCheck *check, const Run *run)
{
	const Statistic *statistic = check->statistic;
	char *detail = psprintf("In zone " UINT64_FORMAT
							" of %s, the %s of column \"%s\" disagrees with the data.",
							check->zone,
							statistic->map->position == SUMMARY_MAP
								? "the footer"
								: psprintf("map \"%s\"", name_from_file(statistic->map->name)),
							statistic->kind->id, name_from_file(column->stored->name));

	if (!run_doubts(run, check->zone))
		corrupt(&column->file->source, "%s", detail);
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("zoned file \"%s\" has a wrong map, from a fault of release 1.0 or 1.1",
				   column->file->source.path),
			errdetail("%s Queries do not use it there.", detail), errhint(REWRITE_HINT));
}

static void
finish_zone(ColumnCheck *column, StatisticCheck *check)
{
	Statistic *statistic = check->statistic;
	const Run *run = statistic_run(statistic, check->zone);

	if (statistic->kind->finish != NULL)
		statistic->kind->finish(check->collector, check->value);
	if (run->present && !(check->value ? value_agrees(check, run) : bloom_agrees(check, run)))
		report_wrong_zone(column, check, run);

	if (check->value != NULL)
		builder_reset(check->value);
	else
		interner_reset(check->collector->hashes);
	check->zone++;
}

static void
add_to_check(ColumnCheck *column, StatisticCheck *check, const Vector *values, uint64 first_row)
{
	for (uint64 row = first_row; row < first_row + values->count;)
	{
		uint64 zone_end = partitioning_rows(&check->statistic->map->zones, check->zone).end;
		uint64 end = Min(zone_end, first_row + values->count);

		CHECK_FOR_INTERRUPTS();
		check->statistic->kind->add(check->collector,
									slice_create(values, NULL, row - first_row, end - row));
		if (end == zone_end)
			finish_zone(column, check);
		MemoryContextReset(column->scratch);
		row = end;
	}
}

static void
check_values(ColumnCheck *column, const Vector *values, uint64 first_row)
{
	const ValueType *type = column->binding.column->type;
	MemoryContext caller = MemoryContextSwitchTo(column->scratch);
	Slice *slice = slice_create(values, NULL, 0, values->count);
	const Vector *present = slice_values(slice);
	ListCell *cell;

	for (uint32 row = 0; present->lane == LANE_BYTES && row < present->count; row++)
		check_stored_bytes(type, present->bytes[row], values->source);
	column->found.null_count += slice_null_count(slice);
	measure_values(type, present, &column->found);
	MemoryContextReset(column->scratch);

	foreach(cell, column->checks)
		add_to_check(column, lfirst(cell), values, first_row);
	MemoryContextSwitchTo(caller);
}

/* Statistics describe whole documents and the whole text of a field, however those are stored. */
static bool
is_read_by_path(const Footer *footer, int position, PathRequest *request)
{
	const StoredField *field = field_of_column(footer, position);

	*request = field != NULL
				   ? (PathRequest){(int) field->document, NULL, key_path_of_field(field), AS_TEXT}
				   : (PathRequest){position, .form = AS_VALUE};
	return field != NULL ? field->has_numbers && (int) field->texts == position
						 : is_split(footer, position);
}

/* One column's chunks lie apart, so no store would read ahead by itself. */
static void
prefetch_chunks(ZonedFile *file, ChunkDirectory *directory, int column, uint64 first)
{
	for (uint64 chunk = first; chunk < Min(first + CHUNKS_AHEAD, directory->chunks.count); chunk++)
	{
		Extent extent = chunk_extent(directory, chunk, column);

		file_prefetch(file,
					  (Range){extent.offset, extent.offset + segment_stored_size(extent.length)});
	}
}

static void
verify_column(ZonedFile *file, int position)
{
	const Footer *footer = file->footer;
	const StoredColumn *stored = footer->columns[position];
	TableColumn declared = {.type = stored_column_type(stored)};
	ColumnCheck column = {.file = file,
						  .binding = {&declared, position},
						  .stored = stored,
						  .found.min_scale = PG_UINT32_MAX,
						  .scratch = AllocSetContextCreate(CurrentMemoryContext, "zoned slice",
														   ALLOCSET_DEFAULT_SIZES)};
	Caller user = become_owner_of_type(declared.type->oid);
	ChunkReader *reader = reader_create(declared.type);
	DocumentReader *documents = document_reader_create();
	Builder *built = builder_create(declared.type);
	PathRequest request;
	bool by_path = is_read_by_path(footer, position, &request);
	ChunkDirectory directory;
	ListCell *cell;

	document_reader_set_file(documents, &file->source, footer);
	for (int map = SUMMARY_MAP; map < (int) footer->layout->n_maps; map++)
		foreach(cell,
				zone_map_statistics(zone_map_open(&file->source, footer, map), &column.binding))
			add_check(&column, lfirst(cell));

	chunk_directory_open(&directory, CurrentMemoryContext, &file->source, footer);
	for (uint64 chunk = 0; chunk < directory.chunks.count; chunk++)
	{
		Range rows = chunk_rows(&directory, chunk);
		uint32 count = rows.end - rows.start;

		if (!by_path && chunk % CHUNKS_AHEAD == 0)
			prefetch_chunks(file, &directory, position, chunk);
		if (!by_path)
			reader_open(reader, &file->source, chunk_extent(&directory, chunk, position), count,
						true);
		for (uint32 start = 0; start < count; start += BATCH_ROWS)
		{
			Selection selection = {start, Min(count - start, BATCH_ROWS)};
			ChunkRows part = {&directory, chunk, chunk + 1, &selection, rows.start + start + 1};

			check_values(&column,
						 by_path ? document_read(documents, part, request, built)
								 : reader_read(reader, &selection, false),
						 rows.start + start);
		}
	}

	/* A type that is unknown here has been measured as text. */
	if (column.found.null_count != stored->null_count ||
		(strcmp(declared.type->name, stored->type) == 0 &&
		 (column.found.max_length != stored->max_length ||
		  column.found.max_scale != stored->max_scale ||
		  column.found.min_scale != stored->min_scale)))
		corrupt(&file->source, "What its footer says of column \"%s\" disagrees with the data.",
				name_from_file(stored->name));
	resume_as(user);
}

void
verify_file(ZonedFile *file)
{
	MemoryContext per_column =
		AllocSetContextCreate(CurrentMemoryContext, "zoned verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_column);

	layout_check(&file->source, file->footer, per_column);
	check_file_encoding(file->footer, file->source.path);
	for (size_t i = 0; i < file->footer->n_columns; i++)
	{
		const StoredField *field = field_of_column(file->footer, i);

		/*
		 * A partial field has no statistics that count, and its values are checked in the
		 * documents.
		 */
		MemoryContextReset(per_column);
		if (field == NULL || !field->is_partial)
			verify_column(file, (int) i);
	}
	if (file_has_doubted_zones(&file->source, file->footer))
		ereport(NOTICE,
				errmsg("zoned file \"%s\" is sound, but queries cannot prune some of its zones",
					   file->source.path),
				errdetail("Release 1.0 or 1.1 wrote it, and may have written those wrongly."),
				errhint(REWRITE_HINT));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_column);
}
