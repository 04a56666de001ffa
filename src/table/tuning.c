/*
 * tuning.c
 *	  The maps and the order that a table's new files are to have.
 *
 * They are what zoned_set() has been given.  Without "maps", they are chosen from the indexes.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "catalog/archives.h"
#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "document/path_name.h"
#include "store/file_list.h"
#include "table/index_maps.h"
#include "table/tuning.h"
#include "write/former_maps.h"
#include "write/key_spec.h"
#include "write/map_paths.h"
#include "write/map_spec.h"

/* See Tuning.index_needs. */
#define NEEDS_LOOKUPS 1U

typedef struct Columns
{
	List *names;
	List *types; /* of ValueType */
} Columns;

static Columns
columns_of(Relation relation)
{
	const Schema *schema = archive_schema(RelationGetRelid(relation), RelationGetDescr(relation));
	Columns columns = {NIL};

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL)
		{
			columns.names = lappend(columns.names, unconstify(char *, schema->columns[i].name));
			columns.types = lappend(columns.types, schema->columns[i].type);
		}
	return columns;
}

/* A name in a map, which may be that of a column or of a path in one. */
static NamedPath
resolve_name(const char *name, List *columns, bool *is_path)
{
	NamedPath named = {name};

	*is_path = parse_path_name(name, columns, &named);
	return named;
}

static char *
number_of(Relation relation, const char *name)
{
	return psprintf("%d", find_attribute(RelationGetDescr(relation), name));
}

/* A name in a map, with the number of its column in place of that column's name. */
static char *
by_number(Relation relation, List *names, const char *name)
{
	bool is_path;
	NamedPath named = resolve_name(name, names, &is_path);

	named.column = number_of(relation, named.column);
	return is_path ? path_name(named) : unconstify(char *, named.column);
}

/* By the columns' numbers, so that a rename does not make the files look outdated. */
static uint64
hash_tuning(Relation relation, List *maps, List *order)
{
	List *names = columns_of(relation).names;
	List *copies = maps != NIL ? parse_maps_text(maps_to_text(maps)) : NIL;
	StringInfo text = makeStringInfo();
	ListCell *cell;
	ListCell *name;

	foreach(cell, copies)
		foreach(name, ((MapSpec *) lfirst(cell))->columns)
			lfirst(name) = by_number(relation, names, lfirst(name));
	appendStringInfoString(text, maps_to_text(copies));
	foreach(cell, order)
	{
		const OrderKey *key = lfirst(cell);

		appendStringInfo(text, " %s %d %d", number_of(relation, key->column), key->descending,
						 key->nulls_first);
	}
	return checksum(text->data, text->len, 0);
}

/* One name in a map that has been chosen from the indexes. */
typedef struct IndexNeed
{
	int column; /* its position in the table */
	uint32 bit; /* of Tuning.index_needs */
} IndexNeed;

/* Such a map's name depends on what other indexes there are. */
static char *
describe_key(Relation relation, List *names, const MapSpec *map)
{
	char *text = pstrdup(map->key);
	ListCell *cell;

	foreach(cell, map->columns)
		text = psprintf("%s %s", text, by_number(relation, names, lfirst(cell)));
	return text;
}

static IndexNeed
need_of(Relation relation, List *names, const MapSpec *map, const char *name)
{
	bool is_path;
	NamedPath named = resolve_name(name, names, &is_path);
	int column = find_attribute(RelationGetDescr(relation), named.column) - 1;
	const char *need;

	named.column = map->key != NULL ? describe_key(relation, names, map) : map->name;
	need = is_path ? path_name(named) : named.column;
	return (IndexNeed){column, is_auto(map) && !is_path && map->key == NULL
								   ? NEEDS_LOOKUPS
								   : NEEDS_LOOKUPS << (1 + checksum(need, strlen(need), 0) % 31)};
}

uint32 *
needs_of_indexes(Relation relation, List *maps)
{
	List *names = columns_of(relation).names;
	uint32 *needs = palloc0(RelationGetNumberOfAttributes(relation) * sizeof(uint32));
	ListCell *cell;
	ListCell *name;

	foreach(cell, maps)
		foreach(name, ((MapSpec *) lfirst(cell))->columns)
		{
			IndexNeed need = need_of(relation, names, lfirst(cell), lfirst(name));

			if (is_auto(lfirst(cell)) || ((MapSpec *) lfirst(cell))->key == NULL)
				needs[need.column] |= need.bit;
		}
	return needs;
}

/* Invalid if there is no such column. */
static Oid
type_of_column(Relation relation, const char *name)
{
	return get_atttype(RelationGetRelid(relation), get_attnum(RelationGetRelid(relation), name));
}

/* The label follows a column that is dropped or retyped only when the command has ended. */
static void
leave_out_lost_columns(Tuning *tuning, Relation relation)
{
	Columns columns = columns_of(relation);
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, tuning->maps)
	{
		MapSpec *map = lfirst(cell);
		List *fitted = fit_maps(list_make1(map), columns.names, columns.types);

		/* "auto" has the writer choose maps, even if it names no column any more. */
		if (fitted == NIL && (map->columns == NIL || (is_auto(map) && map->key == NULL)))
		{
			map->columns = NIL;
			fitted = list_make1(map);
		}
		kept = list_concat(kept, fitted);
	}
	tuning->maps = kept;
	foreach(cell, tuning->order)
	{
		Oid type = type_of_column(relation, ((OrderKey *) lfirst(cell))->column);

		if (!OidIsValid(type) || !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
			tuning->order = foreach_delete_current(tuning->order, cell);
	}
}

/* The columns are those of "relation", which may be the new heap of the table. */
static Tuning
make_tuning(Relation relation, Relation table, const char *given_maps, const char *order_by)
{
	const char *maps = given_maps != NULL ? given_maps : maps_for_indexes(table);
	Tuning tuning = {maps != NULL ? parse_maps_text(maps) : NIL, maps == NULL,
					 order_by != NULL ? parse_order_by(order_by) : NIL};

	if (table != relation)
		leave_out_lost_columns(&tuning, relation);
	if (given_maps == NULL)
		tuning.index_needs = needs_of_indexes(relation, tuning.maps);
	tuning.hash = hash_tuning(relation, given_maps != NULL ? tuning.maps : NIL, tuning.order) +
				  (given_maps != NULL);
	return tuning;
}

Tuning
tuning_of(Relation relation)
{
	Oid rewritten = RelationGetForm(relation)->relrewrite;
	Relation table =
		table_open(OidIsValid(rewritten) ? rewritten : RelationGetRelid(relation), NoLock);
	TableOptions options = table_options(RelationGetRelid(table));
	Tuning tuning = make_tuning(relation, table, options.maps, options.order_by);

	table_close(table, NoLock);
	return tuning;
}

Tuning
tuning_with(Relation relation, GivenTuning given)
{
	TableOptions own = table_options(RelationGetRelid(relation));
	Caller caller = become_owner(relation);
	Tuning tuning;

	check_tuning(relation, given.maps, given.order_by);
	tuning = make_tuning(relation, relation, given.sets_maps ? given.maps : own.maps,
						 given.sets_order ? given.order_by : own.order_by);
	resume_as(caller);
	return tuning;
}

/* The hash stays as it is, since no file is outdated for lacking this order. */
Tuning
with_order_of_time(Tuning tuning, const char *time_column)
{
	if (tuning.order == NIL && time_column != NULL)
		tuning.order = parse_order_by(quote_identifier(time_column));
	return tuning;
}

/*
 * A column can have many of these, which the bits of its needs could not tell apart.  And one may
 * be of no use any more, under a new version of a collation.
 */
static bool
has_map_of_key(const Table *table, const TableFile *file, const Binding *binding,
			   const MapSpec *map)
{
	const char *name = linitial(map->columns);
	int column = find_stored_name(footer_with_present_names(table, file), name_to_file(name));

	return column != NOT_STORED &&
		   maps_serve_expression(&file->maps, column,
								 column == binding->stored
									 ? binding->column->type
									 : value_type_create(TEXTOID, -1, DEFAULT_COLLATION_OID),
								 map->key);
}

static bool
has_all_columns(const Table *table, const TableFile *file, List *names, const MapSpec *map)
{
	ListCell *cell;

	foreach(cell, map->columns)
		if (file->bindings[need_of(table->relation, names, map, lfirst(cell)).column].stored ==
			NOT_STORED)
			return false;
	return true;
}

/*
 * The writer's own choice often serves an index that is made later, and then we leave the file be.
 */
List *
missing_index_maps(const Table *table, TableFile *file, const Tuning *tuning)
{
	const FileColumn *columns;
	List *names;
	List *missing = NIL;
	ListCell *cell;
	ListCell *name;

	if (tuning->index_needs == NULL || tuning->maps == NIL)
		return NIL;

	/* Those that are kept with the footer may be from before or after this snapshot. */
	columns = file_list_columns(file->file->entry.stored, own_columns(file->footer),
								CurrentMemoryContext);
	names = columns_of(table->relation).names;
	foreach(cell, tuning->maps)
	{
		MapSpec *map = memcpy(palloc(sizeof(MapSpec)), lfirst(cell), sizeof(MapSpec));
		List *lacking = NIL;

		foreach(name, map->columns)
		{
			IndexNeed need = need_of(table->relation, names, map, lfirst(name));
			const Binding *binding = &file->bindings[need.column];

			if (binding->stored == NOT_STORED)
				continue;
			if (map->key != NULL && !is_auto(map)
					? !has_map_of_key(table, file, binding, map)
					: !(columns[binding->stored].index_needs & need.bit) &&
						  (need.bit != NEEDS_LOOKUPS || !maps_serve_lookups(&file->maps, binding)))
				lacking = lappend(lacking, lfirst(name));
		}
		if (map->key == NULL || lacking == NIL || !has_all_columns(table, file, names, map))
			map_keep_columns(map, lacking);
		if (map->columns != NIL)
			missing = lappend(missing, map);
	}
	return missing;
}

void
check_tuning(Relation relation, const char *maps, const char *order_by)
{
	Columns columns = columns_of(relation);

	if (maps != NULL)
		check_maps(parse_maps_text(maps), columns.names, columns.types);
	if (order_by != NULL)
		tuplesort_end(begin_sort(parse_order_by(order_by), RelationGetDescr(relation), work_mem));
}

static void
check_label(const ObjectAddress *object, const char *label)
{
	List *options;
	Relation relation;

	if (object->classId != RelationRelationId ||
		!RELKIND_HAS_TABLE_AM(get_rel_relkind(object->objectId)))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("only tables and materialized views can have a label of zoned_fdw"));

	/* A column's label is no tuning: see extension/4_target.sql. */
	if (label == NULL || object->objectSubId != 0)
		return;
	options = parse_label(label);
	relation = table_open(object->objectId, AccessShareLock);
	check_tuning(relation, option_value(options, "maps"), option_value(options, "order_by"));
	table_close(relation, NoLock);
}

void
tuning_init(void)
{
	register_label_provider(LABEL_PROVIDER, check_label);
}
