/*
 * table_options.c
 *	  Keeps a table's options true as the table changes.
 *
 * "maps" and "order_by" name columns, whether they are a file table's options or in the label of a
 * table that is USING zoned.  Like indexes, they follow a column that is renamed, and lose one that
 * is dropped.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "ddl/table_options.h"
#include "expr/key_part.h"
#include "write/key_spec.h"
#include "write/map_paths.h"
#include "write/map_writer.h"

static bool
are_equal(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

/* NIL if the option has that value already. */
static List *
change_option(List *options, const char *name, const char *value)
{
	const char *present = option_value(options, name);

	if (are_equal(present, value))
		return NIL;
	return list_make1(makeDefElemExtended(
		NULL, pstrdup(name), value != NULL ? (Node *) makeString(pstrdup(value)) : NULL,
		value == NULL	  ? DEFELEM_DROP
		: present == NULL ? DEFELEM_ADD
						  : DEFELEM_SET,
		-1));
}

/*
 * Not by ALTER TABLE, whose validator would ask a file table's owner for the right to name files.
 */
void
set_table_option(Oid table, const char *name, const char *value)
{
	List *change = change_option(GetForeignTable(table)->options, name, value);
	Datum values[Natts_pg_foreign_table];
	bool nulls[Natts_pg_foreign_table];
	Datum *options = &values[Anum_pg_foreign_table_ftoptions - 1];
	Relation catalog;
	HeapTuple tuple;

	if (change == NIL)
		return;
	LockRelationOid(table, AccessExclusiveLock);
	catalog = table_open(ForeignTableRelationId, RowExclusiveLock);
	tuple = SearchSysCacheCopy1(FOREIGNTABLEREL, ObjectIdGetDatum(table));
	heap_deform_tuple(tuple, RelationGetDescr(catalog), values, nulls);
	*options = transformGenericOptions(ForeignTableRelationId, *options, change, InvalidOid);
	nulls[Anum_pg_foreign_table_ftoptions - 1] = DatumGetPointer(*options) == NULL;
	CatalogTupleUpdate(catalog, &tuple->t_self,
					   heap_form_tuple(RelationGetDescr(catalog), values, nulls));
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(table);
	CommandCounterIncrement();
}

void
set_column_option(Oid table, AttrNumber column, const char *name, const char *value)
{
	AlterTableCmd *command = makeNode(AlterTableCmd);

	command->subtype = AT_AlterColumnGenericOptions;
	command->name = get_attname(table, column, false);
	command->def = (Node *) change_option(GetForeignColumnOptions(table, column), name, value);
	if (command->def == NULL)
		return;

	/* To other event triggers, this is part of the user's command. */
	EventTriggerInhibitCommandCollection();
	AlterTableInternal(table, list_make1(command), false);
	EventTriggerUndoInhibitCommandCollection();
	CommandCounterIncrement();
}

bool
has_new_option(const TableChange *change, const char *name)
{
	return change->has_new_options &&
		   !are_equal(option_value(change->options_before, name),
					  option_value(GetForeignTable(change->relation)->options, name));
}

bool
has_new_column_option(const TableChange *table, const ColumnChange *column, const char *name)
{
	return !are_equal(option_value(column->options_before, name),
					  option_value(GetForeignColumnOptions(table->relation, column->number), name));
}

typedef struct Renaming
{
	TupleDesc descriptor;
	List *old_names;
	List *numbers;
	List *kept_names; /* a file table's column_name options, which no rename changes */
	bool has_changed; /* some name that was looked up */
} Renaming;

static Renaming
make_renaming(TupleDesc descriptor, const TableChange *change)
{
	Renaming renaming = {descriptor};

	for (int i = 0; i < descriptor->natts; i++)
	{
		ColumnChange *column = change_of_column(change, (AttrNumber) (i + 1));
		Form_pg_attribute before = column ? &column->before : TupleDescAttr(descriptor, i);
		char *in_files;

		if ((column != NULL && column->is_added) || before->attisdropped ||
			is_virtual_column(before))
			continue;
		renaming.old_names = lappend(renaming.old_names, NameStr(before->attname));
		renaming.numbers = lappend_int(renaming.numbers, i);

		in_files =
			option_value(column ? column->options_before
								: GetForeignColumnOptions(change->relation, (AttrNumber) (i + 1)),
						 "column_name");
		if (in_files == NULL)
			continue;
		renaming.old_names = lcons(in_files, renaming.old_names);
		renaming.numbers = lcons_int(i, renaming.numbers);
		renaming.kept_names = lappend(renaming.kept_names, makeString(in_files));
	}
	return renaming;
}

/* What has become of the column that had a name.  NULL if it has been dropped. */
static Form_pg_attribute
follow_column(Renaming *renaming, const char *name)
{
	int position = find_name("column", name, renaming->old_names, NULL);
	Form_pg_attribute now =
		TupleDescAttr(renaming->descriptor, list_nth_int(renaming->numbers, position));

	renaming->has_changed |= namestrcmp(&now->attname, name) != 0;
	return now->attisdropped ? NULL : now;
}

/*
 * What a map is now to call a column or a path, whose type it adds to a list.  NULL if it has gone,
 * or suits the map no more.
 */
static char *
follow_mapped(Renaming *renaming, const MapSpec *map, char *name, List **types)
{
	NamedPath named = {name};
	bool is_path = parse_path_name(name, renaming->old_names, &named);
	Form_pg_attribute column = follow_column(renaming, named.column);
	const ValueType *type = column != NULL ? value_type_create(column->atttypid, column->atttypmod,
															   column->attcollation)
										   : NULL;

	if (type == NULL ||
		!(is_path ? type->form == FORM_JSONB : map->key != NULL || map_suits_type(map, type)))
		return NULL;
	*types = lappend(*types, is_path ? value_type_create(TEXTOID, -1, DEFAULT_COLLATION_OID)
									 : unconstify(ValueType *, type));
	if (!list_member(renaming->kept_names, makeString(unconstify(char *, named.column))))
		named.column = NameStr(column->attname);
	return is_path ? path_name(named) : pstrdup(named.column);
}

/* Each follow_ function returns an option's new value, or NULL if nothing is left of it. */
static char *
follow_maps(Renaming *renaming, const char *text)
{
	List *kept = NIL;
	ListCell *cell;
	ListCell *name;

	foreach(cell, parse_maps_text(text))
	{
		MapSpec *map = lfirst(cell);
		List *names = map->columns;
		List *left = NIL;
		List *types = NIL;

		foreach(name, names)
		{
			char *now = follow_mapped(renaming, map, lfirst(name), &types);

			renaming->has_changed |= now == NULL;
			if (now != NULL)
				left = lappend(left, now);
		}
		if (map->key != NULL && !key_suits_types(map->key, types))
		{
			renaming->has_changed = true;
			continue;
		}
		map_keep_columns(map, left);
		if (names == NIL || map->columns != NIL)
			kept = lappend(kept, map);
	}
	return kept != NIL ? maps_to_text(kept) : NULL;
}

static char *
follow_order_by(Renaming *renaming, const char *text)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, parse_order_by(text))
	{
		OrderKey *key = lfirst(cell);
		Form_pg_attribute column = follow_column(renaming, key->column);

		if (column == NULL ||
			!OidIsValid(lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr))
		{
			renaming->has_changed = true;
			continue;
		}
		key->column = NameStr(column->attname);
		kept = lappend(kept, key);
	}
	return kept != NIL ? order_by_to_text(kept) : NULL;
}

void
follow_columns_in_options(Relation relation, const TableChange *change)
{
	static const struct
	{
		const char *name;
		char *(*follow)(Renaming *renaming, const char *text);
	} options[] = {{"maps", follow_maps}, {"order_by", follow_order_by}};
	Renaming renaming =
		make_renaming(CreateTupleDescCopyConstr(RelationGetDescr(relation)), change);

	for (size_t i = 0; i < lengthof(options); i++)
	{
		char *text = option_value(table_option_list(change->relation), options[i].name);

		/* One that the same command has set already uses the new names. */
		if (text == NULL || has_new_option(change, options[i].name))
			continue;
		renaming.has_changed = false;
		text = options[i].follow(&renaming, text);
		if (renaming.has_changed)
			(is_zoned_table(change->relation) ? set_table_option : set_label_option)(
				change->relation, options[i].name, text);
	}
}
