/*
 * former_maps.c
 *	  The maps of a file, for the one that replaces it.
 *
 * Someone who writes a file again to erase a few rows should not have to know how it was written.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/builtins.h"

#include "codec/layout.h"
#include "write/former_maps.h"
#include "write/map_writer.h"

static MapSpec *
map_of_file(const MapMetadata *stored, const char *const *names)
{
	MapSpec *map = palloc(sizeof(MapSpec));
	Bitmapset *columns = NULL;

	*map = (MapSpec){name_from_file(stored->name), stored->zones->zone_len};
	for (size_t i = 0; i < stored->n_aggregates; i++)
	{
		const Descriptor *descriptor = stored->aggregates[i];

		/* A newer release may have written it. */
		if (statistic_kind_named(descriptor->id) == NULL)
			continue;
		if (is_first_of_its_kind(stored, i))
			map->statistics = lappend(map->statistics, statistic_spec_from(descriptor));
		columns = bms_add_member(columns, (int) descriptor->column);
	}
	for (int i = -1; (i = bms_next_member(columns, i)) >= 0;)
		if (names[i] != NULL)
			map->columns = lappend(map->columns, pstrdup(names[i]));
	return map;
}

List *
maps_of_file(const Footer *footer, const char *const *names)
{
	List *maps = NIL;

	for (size_t i = 0; i < footer->layout->n_maps; i++)
		maps = lappend(maps, map_of_file(footer->layout->maps[i], names));
	return maps;
}

static bool
suits_column(const MapSpec *map, const char *column, List *names, List *types)
{
	ListCell *name;
	ListCell *type;

	forboth(name, names, type, types)
	{
		const char *path_start = psprintf("%s->", quote_identifier(lfirst(name)));

		if (strcmp(lfirst(name), column) == 0)
			return map_suits_type(map, lfirst(type));
		if (strncmp(column + (column[0] == '('), path_start, strlen(path_start)) == 0)
			return ((ValueType *) lfirst(type))->form == FORM_JSONB;
	}
	return false;
}

List *
fit_maps(List *maps, List *names, List *types)
{
	List *kept = NIL;
	ListCell *cell;
	ListCell *column;

	foreach(cell, maps)
	{
		MapSpec *map = memcpy(palloc(sizeof(MapSpec)), lfirst(cell), sizeof(MapSpec));
		List *columns = map->columns;

		map->columns = NIL;
		foreach(column, columns)
			if (suits_column(map, lfirst(column), names, types))
				map->columns = lappend(map->columns, lfirst(column));
		if (map->columns != NIL)
			kept = lappend(kept, map);
	}
	return kept;
}
