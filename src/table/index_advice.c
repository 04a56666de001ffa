/*
 * index_advice.c
 *	  Tells the user what the maps cannot do that an index did.
 *
 * A query that an index made fast may become slow once its rows are archived, and nothing else
 * would show that beforehand.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "maps/zone_map.h"
#include "table/index_advice.h"
#include "table/index_maps.h"

/*
 * With fewer zones, more than that overlap if each just ends in the value that the next starts
 * with.
 */
#define LEAST_JUDGED_ZONES 4

/* A filter is of little use if an average value is in more zones than this, and than this share. */
#define MOST_HITS 1.5
#define MOST_HIT_RATE 0.5

#define READS_ALL "Queries that have used it will read every row that their other conditions leave."

static Advice *
make_advice(const char *message, const char *detail, const char *hint)
{
	return memcpy(palloc(sizeof(Advice)), &(Advice){message, detail, hint}, sizeof(Advice));
}

static bool
is_used_for_ranges(const ValueType *type)
{
	return type->form == FORM_FLOAT || type->form == FORM_NUMERIC ||
		   TypeCategory(type->oid) == TYPCATEGORY_DATETIME;
}

/* Do the file's maps serve a column less well than they would if the rows were in its order? */
static bool
would_gain_from_order(const FileMaps *maps, const Binding *binding)
{
	const ValueType *type = binding->column->type;
	Order *order = order_for_equality(type, type->collation);
	bool is_scattered = false;
	bool has_good_filter = false;

	for (int i = 0; i < maps->count; i++)
	{
		ZoneMap *map = maps->stored[i];
		Statistic *min = zone_map_find(map, binding, &min_kind, order->basis);
		Statistic *bloom =
			zone_map_find(map, binding, &bloom_kind, hasher_create(type, type->collation)->basis);
		ListCell *cell;

		foreach(cell, zone_map_statistics(map, binding))
			has_good_filter |=
				((Statistic *) lfirst(cell))->kind == &locate_kind &&
				!has_mostly_common_keys(((Statistic *) lfirst(cell))->descriptor->locator);
		is_scattered |= min != NULL && map->zones.count >= LEAST_JUDGED_ZONES &&
						bounds_overlap(min, order) > MOST_OVERLAP;
		has_good_filter |=
			bloom != NULL && (double) bloom->descriptor->keys <=
								 Max(MOST_HIT_RATE * (double) map->zones.count, MOST_HITS) *
									 (double) bloom->column->distinct;
	}
	return is_scattered && (!has_good_filter || is_used_for_ranges(type));
}

static Advice *
advise_order(Relation index, const IndexKey *keys)
{
	StringInfo order = makeStringInfo();

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index) && keys[i].column > 0; i++)
		appendStringInfo(order, "%s%s", i > 0 ? ", " : "", quote_identifier(keys[i].name));
	return make_advice(
		psprintf("maps can do little in place of index \"%s\"", RelationGetRelationName(index)),
		psprintf("The values of column \"%s\" are scattered over the whole table.", keys[0].name),
		psprintf("order_by => %s would bring them together.", quote_literal_cstr(order->data)));
}

/* Maps that the user has given take the place of those from the indexes, and may leave one out. */
static bool
is_left_out(const JudgedFile *file, const Binding *binding, StandIn stand_in)
{
	ListCell *cell;

	if (!file->has_given_maps)
		return false;
	for (int i = 0; i < file->maps->count; i++)
		foreach(cell, zone_map_statistics(file->maps->stored[i], binding))
		{
			const StatisticKind *kind = ((Statistic *) lfirst(cell))->kind;

			if (stand_in == BY_TOKENS ? kind == &tokens_kind
									  : kind == &min_kind || kind == &set_kind ||
											kind == &bloom_kind || kind == &locate_kind)
				return false;
		}
	return stand_in == BY_TOKENS || !maps_serve_lookups(file->maps, binding);
}

static Advice *
advise_map(Relation index, const char *subject)
{
	return make_advice(
		psprintf("no map that the table has been given can stand in for index \"%s\"",
				 RelationGetRelationName(index)),
		READS_ALL,
		psprintf(
			"Add one for %s with zoned_set(), or leave the choice to the indexes with maps => 'null'.",
			subject));
}

Advice *
advice_on_index(Relation heap, Relation index, const JudgedFile *file)
{
	const IndexKey *keys = describe_keys(heap, index);
	const char *name = RelationGetRelationName(index);
	AttrNumber column =
		file != NULL && keys[0].column > 0 ? get_attnum(file->schema->relation, keys[0].name) : 0;
	const Binding *binding = column > 0 ? &file->bindings[column - 1] : NULL;

	if (keys[0].stand_in == NO_STAND_IN)
		return make_advice(
			psprintf("no map can stand in for index \"%s\"", name), READS_ALL,
			keys[0].name == NULL
				? "Maps cover columns, jsonb paths, and built-in functions of one of those. Store its expression in a generated column, and query that."
				: NULL);
	if (keys[0].stand_in == BY_EXPRESSION && file != NULL && file->has_given_maps &&
		!maps_serve_expression(file->maps, NOT_STORED, keys[0].operand_type, keys[0].expression))
		return advise_map(
			index, psprintf("column \"%s\" with the key \"%s\"", keys[0].name, keys[0].expression));
	if (binding == NULL || binding->stored == NOT_STORED)
		return NULL;
	if (is_left_out(file, binding, keys[0].stand_in))
		return advise_map(index, psprintf("column \"%s\"", keys[0].name));
	return keys[0].stand_in != BY_TOKENS && would_gain_from_order(file->maps, binding)
			   ? advise_order(index, keys)
			   : NULL;
}

/* With InvalidOid, it takes all indexes.  A file that still lacks some maps would mislead us. */
static void
give_notices(Relation heap, Relation archive, Oid only, bool has_all_maps)
{
	Caller caller = become_owner(heap);
	List *indexes = open_valid_indexes(heap);
	Table *table = table_create(archive, NULL);
	int files = indexes != NIL ? table_list_files(table) : 0;
	TableFile *latest = files > 0 && has_all_maps ? table_open_file(table, files - 1) : NULL;
	JudgedFile judged;
	ListCell *cell;

	if (latest != NULL)
		judged = (JudgedFile){table->schema, &latest->maps, latest->bindings,
							  has_archive(archive) &&
								  table_options(table->schema->relation).maps != NULL};
	foreach(cell, files > 0 || !OidIsValid(only) ? indexes : NIL)
	{
		const Advice *advice =
			OidIsValid(only) && RelationGetRelid((Relation) lfirst(cell)) != only
				? NULL
				: advice_on_index(heap, lfirst(cell), latest != NULL ? &judged : NULL);

		if (advice != NULL)
			ereport(NOTICE, errmsg("%s", advice->message), errdetail("%s", advice->detail),
					advice->hint != NULL ? errhint("%s", advice->hint) : 0);
	}
	if (latest != NULL)
		table_close_file(table, latest);
	table_end(table);
	resume_as(caller);
	close_indexes(indexes);
}

void
advise_on_indexes(Relation heap, Relation archive)
{
	give_notices(heap, archive, InvalidOid, true);
}

void
advise_on_own_indexes(Oid table)
{
	Relation relation = table_open(table, NoLock);

	advise_on_indexes(relation, relation);
	table_close(relation, NoLock);
}

/* They are in the order of their OIDs.  With IF NOT EXISTS, the last may not be new after all. */
void
advise_on_new_index(Relation relation, bool is_concurrent, bool has_all_maps)
{
	List *indexes = open_valid_indexes(relation);
	Relation last = indexes != NIL ? llast(indexes) : NULL;

	if (last != NULL && (is_concurrent || last->rd_createSubid != InvalidSubTransactionId))
		give_notices(relation, relation, RelationGetRelid(last), has_all_maps);
	close_indexes(indexes);
}
