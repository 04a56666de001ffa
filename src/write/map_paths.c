/*
 * map_paths.c
 *	  The paths of jsonb columns that maps name.
 *
 * Such a path is always made a field, however rare it is, and the map then covers that field's
 * columns.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "format/limits.h"
#include "write/map_paths.h"
#include "write/map_writer.h"

static bool
resolve_path(const char *name, List *names, const MapSpec *map, NamedPath *named)
{
	if (!parse_path_name(name, names, named))
		return false;
	named->column = list_nth(names, find_name("column", named->column, names, map));
	return true;
}

static bool
has_name(List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

List *
paths_in_maps(List *maps, List *names, List *types)
{
	List *paths = NIL;
	List *seen = NIL;
	ListCell *map;
	ListCell *name;

	foreach(map, maps)
		foreach(name, ((MapSpec *) lfirst(map))->columns)
		{
			NamedPath named;
			const ValueType *type;

			if (!resolve_path(lfirst(name), names, lfirst(map), &named))
				continue;
			named.as_number = false;
			type = list_nth(types, find_name("column", named.column, names, NULL));
			if (type->form != FORM_JSONB)
				ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
						errmsg("map \"%s\" has a path in column \"%s\", which has type %s",
							   ((MapSpec *) lfirst(map))->name, named.column,
							   format_type_be(type->oid)),
						errhint("Only a jsonb column has paths."));
			if (has_name(seen, path_name(named)))
				continue;
			seen = lappend(seen, path_name(named));
			paths = lappend(paths, memcpy(palloc(sizeof(NamedPath)), &named, sizeof(NamedPath)));
			if (list_length(paths) > MAX_FIELDS)
				ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("maps can name at most %d paths", MAX_FIELDS));
		}
	return paths;
}

/* Whoever asks for the bounds of a path of numbers will compare it as a number. */
MapSpec *
map_of_fields(const MapSpec *map, List *names, List *all_names)
{
	MapSpec *result = memcpy(palloc(sizeof(MapSpec)), map, sizeof(MapSpec));
	ListCell *cell;

	result->columns = NIL;
	foreach(cell, map->columns)
	{
		NamedPath named;

		if (!resolve_path(lfirst(cell), names, map, &named))
		{
			result->columns = lappend(
				result->columns, list_nth(names, find_name("column", lfirst(cell), names, map)));
			continue;
		}
		if (!named.as_number)
			result->columns = lappend(result->columns, path_name(named));
		named.as_number |= map_has_kind(map, &min_kind);
		if (named.as_number && has_name(all_names, path_name(named)))
			result->columns = lappend(result->columns, path_name(named));
	}
	if (map->key != NULL && list_length(result->columns) != list_length(map->columns))
		return NULL;
	return result->columns != NIL || map->columns == NIL ? result : NULL;
}

void
check_maps(List *maps, List *names, List *types)
{
	List *all_names = list_copy(names);
	List *all_types = list_copy(types);
	int statistics = 0;
	ListCell *cell;

	foreach(cell, paths_in_maps(maps, names, types))
	{
		NamedPath named = *(NamedPath *) lfirst(cell);

		all_names = lappend(all_names, path_name(named));
		all_types = lappend(all_types, value_type_create(TEXTOID, -1, DEFAULT_COLLATION_OID));
		named.as_number = true;
		all_names = lappend(all_names, path_name(named));
		all_types = lappend(all_types, value_type_create(NUMERICOID, -1, InvalidOid));
	}
	foreach(cell, maps)
	{
		const MapSpec *map = map_of_fields(lfirst(cell), names, all_names);

		if (is_auto(map) && map->key != NULL)
			(void) key_of_map(map, all_names, all_types);
		if (is_auto(map))
			continue;
		statistics += map_writer_statistics(
			map_writer_create(map, all_names, map->columns != NIL ? all_types : types));
		check_count_of_statistics(statistics);
	}
}
