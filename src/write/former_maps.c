/*
 * former_maps.c
 *	  The maps of a file, for the one that replaces it.
 *
 * Someone who writes a file again to erase a few rows should not have to know how it was written.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "codec/layout.h"
#include "expr/key_part.h"
#include "write/former_maps.h"
#include "write/map_writer.h"

const char *
key_of_stored_map(const MapMetadata *map)
{
	const Locator *locator = map->n_aggregates == 1 ? map->aggregates[0]->locator : NULL;

	return locator != NULL && locator->key[0] != '\0' ? name_from_file(locator->key) : NULL;
}

List *
columns_of_map(const MapMetadata *map)
{
	const Locator *keyed = key_of_stored_map(map) != NULL ? map->aggregates[0]->locator : NULL;
	Bitmapset *set = NULL;
	List *columns = NIL;

	for (size_t i = 0; keyed != NULL && i < keyed->n_parts; i++)
		columns = lappend_int(columns, (int) keyed->parts[i]->column);
	for (size_t i = 0; keyed == NULL && i < map->n_aggregates; i++)
		set = bms_add_member(set, (int) map->aggregates[i]->column);
	for (int i = -1; (i = bms_next_member(set, i)) >= 0;)
		columns = lappend_int(columns, i);
	return columns;
}

static MapSpec *
map_of_file(const MapMetadata *stored, const char *const *names)
{
	MapSpec *map = palloc(sizeof(MapSpec));
	List *named = NIL;
	ListCell *cell;

	*map = (MapSpec){name_from_file(stored->name), stored->zones->zone_len,
					 .key = key_of_stored_map(stored)};

	/* A newer release may have written a kind that we do not know. */
	for (size_t i = 0; i < stored->n_aggregates; i++)
		if (statistic_kind_named(stored->aggregates[i]->id) != NULL &&
			is_first_of_its_kind(stored, i))
			map->statistics = lappend(map->statistics, statistic_spec_from(stored->aggregates[i]));
	map->columns = map->statistics != NIL ? columns_of_map(stored) : NIL;
	foreach(cell, map->columns)
		if (names[lfirst_int(cell)] != NULL)
			named = lappend(named, pstrdup(names[lfirst_int(cell)]));
	map_keep_columns(map, named);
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

/* The type in which a map sees a column or a path.  NULL if there is no longer any such. */
static const ValueType *
type_of_mapped(const char *column, List *names, List *types, bool *is_path)
{
	ListCell *name;
	ListCell *type;

	forboth(name, names, type, types)
	{
		const char *path_start = psprintf("%s->", quote_identifier(lfirst(name)));

		*is_path = strcmp(lfirst(name), column) != 0;
		if (!*is_path)
			return lfirst(type);
		if (strncmp(column + (column[0] == '('), path_start, strlen(path_start)) == 0)
			return ((ValueType *) lfirst(type))->form == FORM_JSONB
					   ? value_type_create(TEXTOID, -1, DEFAULT_COLLATION_OID)
					   : NULL;
	}
	return NULL;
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
		List *columns = NIL;
		List *own_types = NIL;

		foreach(column, map->columns)
		{
			bool is_path;
			const ValueType *type = type_of_mapped(lfirst(column), names, types, &is_path);

			if (type == NULL || (!is_path && map->key == NULL && !map_suits_type(map, type)))
				continue;
			columns = lappend(columns, lfirst(column));
			own_types = lappend(own_types, unconstify(ValueType *, type));
		}
		map_keep_columns(map, columns);
		if (map->columns != NIL && (map->key == NULL || key_suits_types(map->key, own_types)))
			kept = lappend(kept, map);
	}
	return kept;
}
