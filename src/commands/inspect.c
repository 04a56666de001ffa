/*
 * inspect.c
 *	  The SQL functions that look inside files.
 *
 * zoned_layout() prints a file's structure, zoned_maps() lists its maps, and zoned_zones() shows
 * one column's statistics for each zone.  For a path, these need the right to read files.  For a
 * stored table's file they need SELECT on the table.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog/binding.h"
#include "catalog/table.h"
#include "codec/bloom.h"
#include "codec/layout.h"
#include "commands/sql.h"
#include "store/location.h"
#include "store/row_marks.h"
#include "types/declared.h"
#include "write/former_maps.h"
#include "write/verify.h"

SQL_FUNCTION(zoned_layout);
SQL_FUNCTION(zoned_maps);
SQL_FUNCTION(zoned_zones);
SQL_FUNCTION(zoned_verify);

/* The columns of zoned_zones() that come before those named after statistics. */
#define ZONE_COLUMNS 3

static Datum
text_from_file(const char *text)
{
	return CStringGetTextDatum(name_from_file(text));
}

static Datum
to_jsonb_datum(const char *json)
{
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(json));
}

static void
return_line(void *fcinfo, const char *line)
{
	return_row(fcinfo, (Datum[]){text_from_file(line)}, NULL);
}

Datum
zoned_layout(PG_FUNCTION_ARGS)
{
	Caller user;
	ZonedFile *file = open_for_inspection(fcinfo, OPEN_NOW, &user);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	layout_print(&file->source, file->footer, CurrentMemoryContext, return_line, fcinfo);
	resume_as(user);
	PG_RETURN_VOID();
}

static void
start_item(StringInfo list)
{
	appendStringInfoString(list, list->len > 0 ? ", " : "");
}

/* A map's statistics as JSON, in the form that the "maps" argument takes under "aggregates". */
static char *
aggregates_json(const MapMetadata *map)
{
	StringInfo list = makeStringInfo();

	for (size_t i = 0; i < map->n_aggregates; i++)
	{
		const Descriptor *descriptor = map->aggregates[i];

		if (!is_first_of_its_kind(map, i))
			continue;
		start_item(list);
		if (descriptor->options[0] == '{')
			appendStringInfoString(list, "{\"fn\": ");
		escape_json(list, name_from_file(descriptor->id));
		if (descriptor->options[0] == '{')
			appendStringInfo(list, ", %s", name_from_file(descriptor->options + 1));
	}
	return psprintf("[%s]", list->data);
}

static void
return_map(FunctionCallInfo fcinfo, const Footer *footer, int position)
{
	const MapMetadata *map = footer->layout->maps[position];
	ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	uint64 zone_len = map->zones->zone_len;
	char *aggregates = aggregates_json(map);
	StringInfo quoted = makeStringInfo();
	StringInfo spec = makeStringInfo();
	ListCell *cell;

	foreach(cell, columns_of_map(map))
	{
		const char *name = footer->columns[lfirst_int(cell)]->name;

		accumArrayResult(names, text_from_file(name), false, TEXTOID, CurrentMemoryContext);
		start_item(quoted);
		escape_json(quoted, name_from_file(name));
	}

	appendStringInfoString(spec, "{\"name\": ");
	escape_json(spec, name_from_file(map->name));
	if (key_of_stored_map(map) != NULL)
	{
		appendStringInfoString(spec, ", \"key\": ");
		escape_json(spec, key_of_stored_map(map));
	}
	appendStringInfo(spec, ", \"zone_len\": %s, \"columns\": [%s], \"aggregates\": %s}",
					 zone_len > 0 ? psprintf(UINT64_FORMAT, zone_len) : "null", quoted->data,
					 aggregates);

	return_row(fcinfo,
			   (Datum[]){Int32GetDatum(position + 1), text_from_file(map->name),
						 UInt64GetDatum(zone_len), UInt64GetDatum(map->zones->count),
						 makeArrayResult(names, CurrentMemoryContext), to_jsonb_datum(aggregates),
						 UInt64GetDatum(footer->layout->tables[position]->stored_bytes),
						 to_jsonb_datum(spec->data)},
			   (bool[MAX_RESULT_COLUMNS]){false, false, zone_len == 0});
}

Datum
zoned_maps(PG_FUNCTION_ARGS)
{
	Caller user;
	const Footer *footer = open_for_inspection(fcinfo, OPEN_NOW, &user)->footer;

	InitMaterializedSRF(fcinfo, 0);
	for (size_t i = 0; i < footer->layout->n_maps; i++)
		return_map(fcinfo, footer, (int) i);
	resume_as(user);
	PG_RETURN_VOID();
}

static ZoneMap *
open_map_named(ZonedFile *file, const char *name)
{
	List *names = NIL;

	for (size_t i = 0; i < file->footer->layout->n_maps; i++)
		names = lappend(names, name_from_file(file->footer->layout->maps[i]->name));
	return zone_map_open(&file->source, file->footer, find_name("map", name, names, NULL));
}

static Binding *
bind_column_named(const ZonedFile *file, const char *name)
{
	const Footer *footer = file->footer;
	Binding *binding = palloc0(sizeof(Binding));
	List *names = NIL;

	for (size_t i = 0; i < footer->n_columns; i++)
		names = lappend(names, name_from_file(footer->columns[i]->name));
	binding->stored = find_name("column", name, names, NULL);
	if (file->entry.stored != NULL &&
		strcmp(footer->columns[binding->stored]->name, DROPPED_COLUMN) == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("cannot show the zones of a column that has been dropped"));
	binding->column = palloc0(sizeof(TableColumn));
	binding->column->type = stored_column_type(footer->columns[binding->stored]);
	return binding;
}

/* NULL if the statistic says nothing. */
static char *
show_statistic(Statistic *statistic, uint64 zone)
{
	const StatisticKind *kind = statistic->kind;
	const Run *run = statistic_run(statistic, zone);
	uint32 row = zone - run->zones.start;

	if (!run_describes(run, zone) || (run->values != NULL && vector_is_null(run->values, row)))
		return NULL;
	if (run->values == NULL)
		return psprintf(UINT64_FORMAT " bytes", (uint64) run->blocks * BLOOM_BLOCK_BYTES);
	return kind->show ? kind->show(statistic, run->values, row)
					  : value_to_text(kind->value_type(statistic->column_type), run->values, row);
}

/* A result column gets the first statistic of the kind that it is named after. */
static void
return_zone(FunctionCallInfo fcinfo, AttInMetadata *columns, ZoneMap *map, List *statistics,
			uint64 zone)
{
	Range rows = partitioning_rows(&map->zones, zone);
	char *texts[MAX_RESULT_COLUMNS] = {psprintf(UINT64_FORMAT, zone),
									   psprintf(UINT64_FORMAT, rows.start),
									   psprintf(UINT64_FORMAT, rows.end - rows.start)};
	ListCell *cell;

	for (int i = ZONE_COLUMNS; i < columns->tupdesc->natts; i++)
		foreach(cell, statistics)
			if (namestrcmp(&TupleDescAttr(columns->tupdesc, i)->attname,
						   ((Statistic *) lfirst(cell))->kind->id) == 0)
			{
				texts[i] = show_statistic(lfirst(cell), zone);
				break;
			}
	tuplestore_puttuple(((ReturnSetInfo *) fcinfo->resultinfo)->setResult,
						BuildTupleFromCStrings(columns, texts));
}

Datum
zoned_zones(PG_FUNCTION_ARGS)
{
	Caller user;
	ZonedFile *file = open_for_inspection(fcinfo, OPEN_NOW, &user);
	ZoneMap *map = open_map_named(file, text_to_cstring(PG_GETARG_TEXT_PP(1)));
	Binding *binding = bind_column_named(file, text_to_cstring(PG_GETARG_TEXT_PP(2)));
	List *statistics = zone_map_statistics(map, binding);
	MemoryContext per_zone =
		AllocSetContextCreate(CurrentMemoryContext, "zoned zone", ALLOCSET_DEFAULT_SIZES);
	AttInMetadata *columns;
	MemoryContext caller;
	Caller inspector;

	if (file->entry.stored != NULL && file_has_marks(file->entry.stored) &&
		!has_privs_of_role(user.user, file->entry.stored->storage->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to show the zones of a file with deleted rows"),
				errdetail("They may hold the values of those rows, which only the owner may see."));
	check_file_encoding(file->footer, file->source.path);
	InitMaterializedSRF(fcinfo, 0);
	columns = TupleDescGetAttInMetadata(((ReturnSetInfo *) fcinfo->resultinfo)->setDesc);

	inspector = become_owner_of_type(binding->column->type->oid);
	caller = MemoryContextSwitchTo(per_zone);
	for (uint64 zone = 0; zone < map->zones.count; zone++)
	{
		CHECK_FOR_INTERRUPTS();
		return_zone(fcinfo, columns, map, statistics, zone);
		MemoryContextReset(per_zone);
	}
	MemoryContextSwitchTo(caller);
	resume_as(inspector);
	resume_as(user);
	PG_RETURN_VOID();
}

Datum
zoned_verify(PG_FUNCTION_ARGS)
{
	Caller caller;

	verify_file(open_for_inspection(fcinfo, OPEN_UNCACHED, &caller));
	resume_as(caller);
	PG_RETURN_VOID();
}
