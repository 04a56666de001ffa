/*
 * table_options.c
 *	  Keeps a stored table's options true as the table changes.
 *
 * "maps", "order_by" and "unique_key" name columns.  They take the place of indexes, and like
 * indexes they follow a column that is renamed, and lose one that is dropped.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "catalog/declaration.h"
#include "change/key_set.h"
#include "ddl/table_options.h"
#include "write/key_spec.h"
#include "write/map_writer.h"

static bool
are_equal(const char *a, const char *b)
{
	return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

static void
set_option(Oid table, char *column, List *options, const char *name, const char *value)
{
	const char *present = option_value(options, name);
	AlterTableCmd *command = makeNode(AlterTableCmd);

	if (are_equal(present, value))
		return;
	command->subtype = column != NULL ? AT_AlterColumnGenericOptions : AT_GenericOptions;
	command->name = column;
	command->def = (Node *) list_make1(makeDefElemExtended(
		NULL, pstrdup(name), value != NULL ? (Node *) makeString(pstrdup(value)) : NULL,
		value == NULL	  ? DEFELEM_DROP
		: present == NULL ? DEFELEM_ADD
						  : DEFELEM_SET,
		-1));

	/* To other event triggers, this is part of the user's command. */
	EventTriggerInhibitCommandCollection();
	AlterTableInternal(table, list_make1(command), false);
	EventTriggerUndoInhibitCommandCollection();
	CommandCounterIncrement();
}

void
set_table_option(Oid table, const char *name, const char *value)
{
	set_option(table, NULL, GetForeignTable(table)->options, name, value);
}

void
set_column_option(Oid table, AttrNumber column, const char *name, const char *value)
{
	set_option(table, get_attname(table, column, false), GetForeignColumnOptions(table, column),
			   name, value);
}

bool
has_new_option(const TableChange *change, const char *name)
{
	return change->has_new_options &&
		   !are_equal(option_value(change->options_before, name),
					  option_value(GetForeignTable(change->relation)->options, name));
}

static _Noreturn void
refuse_option(Oid table, const char *name)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change option \"%s\" of zoned table \"%s\"", name, get_rel_name(table)),
			errdetail("It is part of the record by which the table finds its rows."));
}

void
protect_own_options(const TableChange *change)
{
	static const char *const of_table[] = {"storage", "columns_added"};
	static const char *const of_column[] = {"stored_as", "backfill"};
	ListCell *cell;

	for (size_t i = 0; i < lengthof(of_table); i++)
		if (has_new_option(change, of_table[i]))
			refuse_option(change->relation, of_table[i]);

	/* A restore gives columns their options after it has created the table. */
	foreach(cell, change->columns)
	{
		const ColumnChange *column = lfirst(cell);

		if (column->is_dropped || option_value(column->options_before, "stored_as") == NULL)
			continue;
		for (size_t i = 0; i < lengthof(of_column); i++)
			if (!are_equal(option_value(column->options_before, of_column[i]),
						   option_value(GetForeignColumnOptions(change->relation, column->number),
										of_column[i])))
				refuse_option(change->relation, of_column[i]);
	}
}

typedef struct Renaming
{
	TupleDesc descriptor;
	List *old_names;
	List *numbers;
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

		if ((column != NULL && column->is_added) || before->attisdropped ||
			is_virtual_column(before))
			continue;
		renaming.old_names = lappend(renaming.old_names, NameStr(before->attname));
		renaming.numbers = lappend_int(renaming.numbers, i);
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

		map->columns = NIL;
		foreach(name, names)
		{
			Form_pg_attribute column = follow_column(renaming, lfirst(name));

			if (column != NULL &&
				map_suits_type(map, value_type_create(column->atttypid, column->atttypmod,
													  column->attcollation)))
				map->columns = lappend(map->columns, NameStr(column->attname));
			else
				renaming->has_changed = true;
		}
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

static char *
follow_unique_keys(Renaming *renaming, const char *text)
{
	List *kept = NIL;
	ListCell *key;
	ListCell *name;

	foreach(key, parse_unique_keys(text))
	{
		List *names = NIL;

		foreach(name, lfirst(key))
		{
			Form_pg_attribute column = follow_column(renaming, lfirst(name));

			if (column != NULL)
				names = lappend(names, NameStr(column->attname));
		}
		if (list_length(names) == list_length(lfirst(key)))
			kept = lappend(kept, names);
	}
	return kept != NIL ? unique_keys_to_text(kept) : NULL;
}

void
follow_columns_in_options(Relation relation, const TableChange *change)
{
	static const struct
	{
		const char *name;
		char *(*follow)(Renaming *renaming, const char *text);
	} options[] = {
		{"maps", follow_maps}, {"order_by", follow_order_by}, {"unique_key", follow_unique_keys}};
	Renaming renaming =
		make_renaming(CreateTupleDescCopyConstr(RelationGetDescr(relation)), change);

	for (size_t i = 0; i < lengthof(options); i++)
	{
		char *text = option_value(GetForeignTable(change->relation)->options, options[i].name);

		/* One that the same command has set already uses the new names. */
		if (text == NULL || has_new_option(change, options[i].name))
			continue;
		renaming.has_changed = false;
		text = options[i].follow(&renaming, text);
		if (renaming.has_changed)
			set_table_option(change->relation, options[i].name, text);
	}
}

void
check_options_against_columns(Relation relation)
{
	TableOptions options = table_options(RelationGetRelid(relation));
	Schema *schema = schema_from_relation(relation);
	List *names = NIL;
	List *types = NIL;
	ListCell *cell;

	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].name != NULL)
		{
			names = lappend(names, unconstify(char *, schema->columns[i].name));
			types = lappend(types, schema->columns[i].type);
		}
	foreach(cell, options.maps != NULL ? parse_maps_text(options.maps) : NIL)
		(void) map_writer_create(lfirst(cell), names, types);
	if (options.order_by != NULL)
		tuplesort_end(begin_sort(parse_order_by(options.order_by), schema->descriptor, work_mem));
	foreach(cell, options.unique_key != NULL ? parse_unique_keys(options.unique_key) : NIL)
		(void) key_set_create(schema->descriptor, lfirst(cell));
}
