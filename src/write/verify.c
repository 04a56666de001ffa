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
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "codec/layout.h"
#include "maps/doubted_zones.h"
#include "maps/zone_map.h"
#include "types/declared.h"
#include "write/column_walk.h"
#include "write/profile.h"
#include "write/verify.h"
#include "write/verify_locators.h"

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
	report_unchecked_statistic(kind->id, column->stored);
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

/* The hashes of one zone lead all over its run, so we keep that in memory. */
static bool
bloom_agrees(StatisticCheck *check, const Run *run)
{
	Interner *hashes = check->collector->hashes;
	bool found = true;

	statistic_hold_run(check->statistic, run);
	for (uint32 i = 0; found && i < interner_count(hashes); i++)
	{
		found = false;
		statistic_probe(check->statistic, run, (Range){check->zone, check->zone + 1},
						interner_ints(hashes)[i], &found);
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

static bool
check_values(void *arg, const Vector *values, uint64 first_row)
{
	ColumnCheck *column = arg;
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
	return true;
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
	ListCell *cell;

	for (int map = SUMMARY_MAP; map < (int) footer->layout->n_maps; map++)
		foreach(cell,
				zone_map_statistics(zone_map_open(&file->source, footer, map), &column.binding))
			if (((Statistic *) lfirst(cell))->kind != &locate_kind)
				add_check(&column, lfirst(cell));

	walk_column(file, position, declared.type, check_values, &column);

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
verify_columns(ZonedFile *file, const Bitmapset *columns)
{
	MemoryContext per_column =
		AllocSetContextCreate(CurrentMemoryContext, "zoned verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_column);

	layout_check(&file->source, file->footer, per_column);
	check_file_encoding(file->footer, file->source.path);
	for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
	{
		const StoredField *field = field_of_column(file->footer, i);

		/*
		 * A partial field has no statistics that count, and its values are checked in the
		 * documents.
		 */
		MemoryContextReset(per_column);
		if (field == NULL || !field->is_partial)
			verify_column(file, i);
		verify_locators(file, i);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_column);
}

void
verify_file(ZonedFile *file)
{
	verify_columns(file, bms_add_range(NULL, 0, (int) file->footer->n_columns - 1));
	if (file_has_doubted_zones(&file->source, file->footer))
		ereport(NOTICE,
				errmsg("zoned file \"%s\" is sound, but queries cannot prune some of its zones",
					   file->source.path),
				errdetail("Release 1.0 or 1.1 wrote it, and may have written those wrongly."),
				errhint(REWRITE_HINT));
}
