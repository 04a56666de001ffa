/*
 * zone_map.c
 *	  One stored map, and the statistics that it has for each column.
 *
 * Opening a map reads nothing, and a column's statistics are listed only when a query asks about
 * that column.  runs.c then reads their values.
 */
#include "postgres.h"

#include "compat.h"

#include "format/limits.h"
#include "maps/zone_map.h"

typedef struct MappedColumn
{
	const TableColumn *column;
	List *statistics;
} MappedColumn;

ZoneMap *
zone_map_open(Source *source, const Footer *footer, int position)
{
	ZoneMap *map = palloc0(sizeof(ZoneMap));
	Zoned__Partitioning whole = {.zone_len = MAX_ROWS, .count = footer->rows > 0};
	const MapMetadata *metadata = position == SUMMARY_MAP ? NULL : footer->layout->maps[position];

	Assert(position == SUMMARY_MAP || (size_t) position < footer->layout->n_maps);
	map->memory = CurrentMemoryContext;
	map->source = source;
	map->footer = footer;
	map->position = position;
	map->name = metadata ? metadata->name : "";
	map->count = metadata ? metadata->n_aggregates : footer->n_summary;
	map->descriptors = metadata ? metadata->aggregates : footer->summary;
	partitioning_open(&map->zones, map->memory, source, metadata ? metadata->zones : &whole,
					  footer->rows);
	return map;
}

static Statistic *
find_in(List *statistics, const StatisticKind *kind, const char *basis)
{
	ListCell *cell;

	foreach(cell, statistics)
	{
		Statistic *statistic = lfirst(cell);

		if (statistic->kind == kind && strcmp(statistic->descriptor->basis, basis) == 0)
			return statistic;
	}
	return NULL;
}

/*
 * Where a file has as text what we read in a binary form, hashes are still the same, and bounds are
 * converted as they are read.  The members of a set are not, and an array's bound may be cut short.
 */
static bool
can_be_read(const StatisticKind *kind, const Binding *binding, const StoredColumn *stored)
{
	const ValueType *type = binding->column->type;

	if (binding->conversion != NULL)
		return kind->ignores_values;
	if (!was_stored_as_text(type) || stored->is_binary || kind->ignores_values)
		return true;
	return kind->value_type == NULL || (type->form == FORM_ADDRESS && kind != &set_kind);
}

static List *
list_statistics(ZoneMap *map, const Binding *binding)
{
	List *statistics = NIL;
	ListCell *cell;

	for (size_t i = 0; i < map->count; i++)
	{
		const Descriptor *descriptor = map->descriptors[i];
		const StatisticKind *kind;
		Statistic *statistic;

		if ((int) descriptor->column != binding->stored)
			continue;
		kind = statistic_kind_named(descriptor->id);
		if (kind == NULL || !can_be_read(kind, binding, map->footer->columns[binding->stored]))
			continue;

		statistic = palloc(sizeof(Statistic));
		*statistic = (Statistic){.kind = kind,
								 .descriptor = descriptor,
								 .column_type = binding->column->type,
								 .column = map->footer->columns[binding->stored],
								 .map = map,
								 .position = i};
		window_init(&statistic->blooms, map->memory);
		statistics = lappend(statistics, statistic);
	}

	foreach(cell, statistics)
	{
		Statistic *statistic = lfirst(cell);

		if (statistic->kind->partner == NULL)
			continue;
		statistic->partner =
			find_in(statistics, statistic->kind->partner, statistic->descriptor->basis);
		if (statistic->partner != NULL)
			statistic->partner->partner = statistic;
	}
	return statistics;
}

List *
zone_map_statistics(ZoneMap *map, const Binding *binding)
{
	MemoryContext caller;
	MappedColumn *mapped;
	ListCell *cell;

	foreach(cell, map->columns)
		if (((MappedColumn *) lfirst(cell))->column == binding->column)
			return ((MappedColumn *) lfirst(cell))->statistics;

	caller = MemoryContextSwitchTo(map->memory);
	mapped = palloc(sizeof(MappedColumn));
	*mapped = (MappedColumn){binding->column, list_statistics(map, binding)};
	map->columns = lappend(map->columns, mapped);
	MemoryContextSwitchTo(caller);
	return mapped->statistics;
}

Statistic *
zone_map_find(ZoneMap *map, const Binding *binding, const StatisticKind *kind, const char *basis)
{
	return basis ? find_in(zone_map_statistics(map, binding), kind, basis) : NULL;
}
