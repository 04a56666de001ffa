/*
 * verify_locators.c
 *	  Checks that a file's locators agree with its data.
 *
 * We make each one again from its columns, with the slots that it has chosen.  Every page and every
 * fence must come out the same.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "catalog/owner.h"
#include "codec/locator.h"
#include "types/declared.h"
#include "write/column_walk.h"
#include "write/locator_writer.h"
#include "write/verify_locators.h"

#define PAGES_AHEAD UINT64CONST(1024)

typedef struct LocatorCheck
{
	ZonedFile *file;
	const MapMetadata *map;
	LocatorReader stored;
	LocatorWriter *writer;
	int column; /* that is being read */
	MemoryContext scratch;
	uint64 pages;
} LocatorCheck;

void
report_unchecked_statistic(const char *kind, const StoredColumn *column)
{
	ereport(
		NOTICE,
		errmsg("statistic %s of column \"%s\" cannot be checked in this database", kind,
			   name_from_file(column->name)),
		errdetail("It was made with another type, collation or version, and is not used here."));
}

static _Noreturn void
report_disagreement(const LocatorCheck *check)
{
	corrupt(&check->file->source,
			"In map \"%s\", the locate of column \"%s\" disagrees with the data.",
			name_from_file(check->map->name),
			name_from_file(
				check->file->footer->columns[check->stored.locator->parts[0]->column]->name));
}

/* NIL unless this database would make the same codes. */
static List *
parts_of_locator(const Footer *footer, const Locator *locator)
{
	const char *key = locator->key[0] != '\0' ? name_from_file(locator->key) : NULL;
	List *types = NIL;
	List *parts;
	ListCell *cell;

	for (size_t i = 0; i < locator->n_parts; i++)
		types = lappend(types, stored_column_type(footer->columns[locator->parts[i]->column]));
	parts = key == NULL || key_suits_types(key, types) ? parse_key(key, types) : NIL;
	foreach(cell, parts)
	{
		const Zoned__KeyPart *stored = locator->parts[foreach_current_index(cell)];
		KeyPart *part = lfirst(cell);

		part->column = (int) stored->column;
		if (part->basis == NULL || strcmp(part->basis, stored->basis) != 0)
			return NIL;
	}
	return parts;
}

static bool
add_values(void *arg, const Vector *values, uint64 first_row)
{
	LocatorCheck *check = arg;
	MemoryContext caller = MemoryContextSwitchTo(check->scratch);

	locator_writer_add(check->writer, check->column, values);
	MemoryContextReset(MemoryContextSwitchTo(caller));
	return true;
}

static void
gather_keys(LocatorCheck *check, List *parts)
{
	Bitmapset *read = NULL;
	Partitioning zones;
	ListCell *cell;

	partitioning_open(&zones, CurrentMemoryContext, &check->file->source, check->map->zones,
					  check->file->footer->rows);
	check->writer = locator_writer_create(parts, zones.zone_len);
	for (uint64 zone = 0; zones.zone_len == 0 && zone < zones.count; zone++)
		locator_writer_end_zone(check->writer, partitioning_rows(&zones, zone).end);
	foreach(cell, parts)
	{
		const KeyPart *part = lfirst(cell);
		Caller user = become_owner_of_type(part->column_type->oid);

		check->column = part->column;
		if (!bms_is_member(part->column, read))
			walk_column(check->file, part->column, part->column_type, add_values, check);
		read = bms_add_member(read, part->column);
		resume_as(user);
	}
}

static void
compare_page(void *arg, const char *page, uint64 number)
{
	LocatorCheck *check = arg;

	if (number % PAGES_AHEAD == 0)
		segment_prefetch(&check->file->source, check->stored.window.extent, number * PAGE_BYTES,
						 2 * PAGES_AHEAD * PAGE_BYTES);
	if (number >= check->stored.pages ||
		memcmp(page, locator_page(&check->stored, number), PAGE_BYTES) != 0)
		report_disagreement(check);
	check->pages++;
}

static void
verify_locator(ZonedFile *file, size_t map, size_t position)
{
	LocatorCheck check = {file, file->footer->layout->maps[map],
						  .scratch = AllocSetContextCreate(CurrentMemoryContext, "zoned keys",
														   ALLOCSET_DEFAULT_SIZES)};
	const Locator *stored = check.map->aggregates[position]->locator;
	Locator again = *stored;
	List *parts = parts_of_locator(file->footer, stored);

	if (parts == NIL)
	{
		report_unchecked_statistic(LOCATE_ID, file->footer->columns[stored->parts[0]->column]);
		return;
	}
	locator_open(&check.stored, CurrentMemoryContext, &file->source, file->footer, map, position);
	gather_keys(&check, parts);
	(void) locator_writer_finish(check.writer, &again, compare_page, &check);
	if (check.pages != check.stored.pages ||
		(check.pages > 0 &&
		 memcmp(again.fences, stored->fences, again.n_fences * sizeof(uint64)) != 0))
		report_disagreement(&check);
}

void
verify_locators(ZonedFile *file, int column)
{
	const Zoned__ZonedLayout *layout = file->footer->layout;

	for (size_t map = 0; map < layout->n_maps; map++)
		for (size_t i = 0; i < layout->maps[map]->n_aggregates; i++)
		{
			const Descriptor *descriptor = layout->maps[map]->aggregates[i];
			MemoryContext caller;

			if (descriptor->locator == NULL || descriptor->locator->slots == 0 ||
				(int) descriptor->column != column)
				continue;
			caller = MemoryContextSwitchTo(AllocSetContextCreate(
				CurrentMemoryContext, "zoned locator", ALLOCSET_DEFAULT_SIZES));
			verify_locator(file, map, i);
			MemoryContextDelete(MemoryContextSwitchTo(caller));
		}
}
