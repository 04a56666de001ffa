/*
 * verify.c
 *	  zoned_verify(): do all checksums hold, and does every statistic agree with the data?
 *
 * Each column is read once and shown to fresh collectors, as the writer did it.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/binding.h"
#include "codec/layout.h"
#include "commands/sql.h"
#include "maps/zone_map.h"
#include "types/declared.h"
#include "write/profile.h"

SQL_FUNCTION(zoned_verify);

/* One stored statistic, and its recomputation. */
typedef struct Audit
{
	Statistic *statistic;
	Collector *collector;
	Builder *value;
	uint64 zone;
} Audit;

typedef struct ColumnAudit
{
	ZonedFile *file;
	Binding binding;
	const StoredColumn *stored;
	StoredColumn found;
	List *audits;
	MemoryContext scratch;
} ColumnAudit;

static void
add_audit(ColumnAudit *column, Statistic *statistic)
{
	const StatisticKind *kind = statistic->kind;
	ListCell *cell;

	foreach(cell, kind->describe(statistic->column_type,
								 statistic_spec_from(statistic->descriptor)->options))
		if (strcmp(((Collector *) lfirst(cell))->basis, statistic->descriptor->basis) == 0)
		{
			Audit *audit = palloc0(sizeof(Audit));

			audit->statistic = statistic;
			audit->collector = lfirst(cell);
			if (kind->value_type != NULL)
				audit->value = builder_create(kind->value_type(statistic->column_type));
			column->audits = lappend(column->audits, audit);
			return;
		}
	ereport(
		NOTICE,
		errmsg("statistic %s of column \"%s\" cannot be checked in this database", kind->id,
			   name_from_file(column->stored->name)),
		errdetail("It was made with another type, collation or version, and is not used here."));
}

static bool
value_agrees(Audit *audit, const Run *run)
{
	const ValueType *type = audit->value->type;
	const Vector *found = builder_finish(audit->value);
	const Vector *stored = run->values;
	uint32 row = audit->zone - run->zones.start;
	Range zones;
	Envelope envelope = statistic_envelope(audit->statistic, audit->zone, &zones);

	if (vector_is_null(stored, row) || vector_is_null(found, 0))
		return vector_is_null(stored, row) == vector_is_null(found, 0);
	if (type->form == FORM_INT || type->form == FORM_FLOAT)
		return stored->ints[row] == found->ints[0] && envelope.least <= found->ints[0] &&
			   found->ints[0] <= envelope.greatest;
	return bytes_equal(vector_stored_bytes(type, stored, row), vector_stored_bytes(type, found, 0));
}

static bool
bloom_agrees(Audit *audit, const Run *run)
{
	Interner *interner = audit->collector->hashes;
	uint32 count = interner_count(interner);
	uint64 *hashes = palloc_extended(count * sizeof(uint64), MCXT_ALLOC_HUGE);
	bool found = true;

	for (uint32 i = 0; i < count; i++)
		hashes[i] = interner_ints(interner)[i];
	sort_hashes(hashes, count);
	for (uint32 i = 0; found && i < count; i++)
	{
		found = false;
		statistic_probe(audit->statistic, run, (Range){audit->zone, audit->zone + 1}, hashes[i],
						&found);
	}
	return found;
}

static void
finish_zone(ColumnAudit *column, Audit *audit)
{
	Statistic *statistic = audit->statistic;
	const Run *run = statistic_run(statistic, audit->zone);

	if (statistic->kind->finish != NULL)
		statistic->kind->finish(audit->collector, audit->value);
	if (run->present && !(audit->value ? value_agrees(audit, run) : bloom_agrees(audit, run)))
		corrupt(&column->file->source,
				"In zone " UINT64_FORMAT " of %s, the %s of column \"%s\" disagrees with the data.",
				audit->zone,
				statistic->map->position == SUMMARY_MAP
					? "the footer"
					: psprintf("map \"%s\"", name_from_file(statistic->map->name)),
				statistic->kind->id, name_from_file(column->stored->name));

	if (audit->value != NULL)
		builder_reset(audit->value);
	else
		interner_reset(audit->collector->hashes);
	audit->zone++;
}

static void
show_to_audit(ColumnAudit *column, Audit *audit, const Vector *values, uint64 first_row)
{
	for (uint64 row = first_row; row < first_row + values->count;)
	{
		uint64 zone_end = partitioning_rows(&audit->statistic->map->zones, audit->zone).end;
		uint64 end = Min(zone_end, first_row + values->count);

		CHECK_FOR_INTERRUPTS();
		audit->statistic->kind->add(audit->collector,
									slice_create(values, NULL, row - first_row, end - row));
		if (end == zone_end)
			finish_zone(column, audit);
		MemoryContextReset(column->scratch);
		row = end;
	}
}

static void
audit_values(ColumnAudit *column, const Vector *values, uint64 first_row)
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

	foreach(cell, column->audits)
		show_to_audit(column, lfirst(cell), values, first_row);
	MemoryContextSwitchTo(caller);
}

static void
verify_column(ZonedFile *file, int position)
{
	const Footer *footer = file->footer;
	const StoredColumn *stored = footer->columns[position];
	TableColumn declared = {.type = stored_column_type(stored)};
	ColumnAudit column = {.file = file,
						  .binding = {&declared, position},
						  .stored = stored,
						  .found.min_scale = PG_UINT32_MAX,
						  .scratch = AllocSetContextCreate(CurrentMemoryContext, "zoned slice",
														   ALLOCSET_DEFAULT_SIZES)};
	ChunkReader *reader = reader_create(declared.type);
	ChunkDirectory directory;
	ListCell *cell;

	for (int map = SUMMARY_MAP; map < (int) footer->layout->n_maps; map++)
		foreach(cell,
				zone_map_statistics(zone_map_open(&file->source, footer, map), &column.binding))
			add_audit(&column, lfirst(cell));

	chunk_directory_open(&directory, CurrentMemoryContext, &file->source, footer);
	for (uint64 chunk = 0; chunk < directory.chunks.count; chunk++)
	{
		Range rows = chunk_rows(&directory, chunk);
		uint32 count = rows.end - rows.start;

		/* One column's chunks lie far apart, so the system would not read ahead by itself. */
		if (chunk + 1 < directory.chunks.count)
			file_prefetch(file, chunk_extent(&directory, chunk + 1, position));
		reader_open(reader, &file->source, chunk_extent(&directory, chunk, position), count, true);
		for (uint32 start = 0; start < count; start += BATCH_ROWS)
			audit_values(
				&column,
				reader_read(reader, &(Selection){start, Min(count - start, BATCH_ROWS)}, false),
				rows.start + start);
	}

	/* A type that is unknown here has been measured as text. */
	if (column.found.null_count != stored->null_count ||
		(strcmp(declared.type->name, stored->type) == 0 &&
		 (column.found.max_length != stored->max_length ||
		  column.found.max_scale != stored->max_scale ||
		  column.found.min_scale != stored->min_scale)))
		corrupt(&file->source, "What its footer says of column \"%s\" disagrees with the data.",
				name_from_file(stored->name));
}

Datum
zoned_verify(PG_FUNCTION_ARGS)
{
	ZonedFile *file = open_for_inspection(fcinfo, OPEN_UNCACHED);
	MemoryContext per_column =
		AllocSetContextCreate(CurrentMemoryContext, "zoned verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_column);

	layout_check(&file->source, file->footer, per_column);
	check_file_encoding(file->footer, file->source.path);
	for (size_t i = 0; i < file->footer->n_columns; i++)
	{
		MemoryContextReset(per_column);
		verify_column(file, (int) i);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_column);
	PG_RETURN_VOID();
}
