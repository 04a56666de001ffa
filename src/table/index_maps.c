/*
 * index_maps.c
 *	  Chooses maps from a table's indexes, which have no entries for archived rows.
 *
 * A table's indexes say what people look up, which no sample of its rows can.  So we turn them into
 * a value for "maps", unless the table has been given one.  The columns and paths of B-tree and
 * hash indexes are listed under "auto", and the writer gives each what suits its values.  The
 * columns of an index together are also offered to it as a key.  An expression becomes a locator,
 * and a GIN index tokens.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/owner.h"
#include "expr/functions.h"
#include "expr/key_part.h"
#include "expr/paths.h"
#include "expr/rising.h"
#include "format/limits.h"
#include "maps/zone_map.h"
#include "table/index_maps.h"
#include "write/choose.h"
#include "write/map_paths.h"
#include "write/map_writer.h"

static char *
class_name(Relation index, int key)
{
	bool isnull;
	const oidvector *classes = (oidvector *) DatumGetPointer(
		SysCacheGetAttr(INDEXRELID, index->rd_indextuple, Anum_pg_index_indclass, &isnull));
	HeapTuple tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(classes->values[key]));
	char *name;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator class %u", classes->values[key]);
	name = pstrdup(NameStr(((Form_pg_opclass) GETSTRUCT(tuple))->opcname));
	ReleaseSysCache(tuple);
	return name;
}

static MapSpec *
make_tokens_map(const char *opclass)
{
	MapSpec *map = palloc(sizeof(MapSpec));
	StatisticSpec *tokens = statistic_spec(&tokens_kind);

	tokens->options[0].name = opclass;
	*map = (MapSpec){opclass, BATCH_ROWS, NIL, list_make1(tokens)};
	return map;
}

/* What an index of this kind is used for, if its key is one that maps can cover. */
static void
choose_stand_in(IndexKey *key, Relation index, int position, const ValueType *type)
{
	const char *opclass = class_name(index, position);
	Oid method = index->rd_rel->relam;

	key->can_be_hashed = hasher_create(type, type->collation)->basis != NULL;

	/* A GiST index for trigrams or words answers the same questions as one of GIN. */
	opclass = strcmp(opclass, "gist_trgm_ops") == 0 ? "gin_trgm_ops" : opclass;
	if ((method == GIN_AM_OID || method == GIST_AM_OID) && is_token_class(opclass))
	{
		key->token_class = opclass;
		key->stand_in = map_suits_type(make_tokens_map(opclass), type) ? BY_TOKENS : NO_STAND_IN;
	}
	else if (method == BRIN_AM_OID && strstr(opclass, "minmax") != NULL)
		key->stand_in = BY_BOUNDS;

	/* The last are the classes that btree_gin and btree_gist have for scalars. */
	else if (method == BTREE_AM_OID || method == HASH_AM_OID || strstr(opclass, "bloom") != NULL ||
			 type->form < FORM_JSONB || type->is_enum)
		key->stand_in =
			order_for_equality(type, type->collation)->basis != NULL || key->can_be_hashed
				? BY_LOOKUP
				: NO_STAND_IN;
}

/* The one column or path of text that an expression is about. */
typedef struct Operand
{
	Relation heap;
	char *name;
	const ValueType *type;
	bool is_alone;
} Operand;

static char *
name_of_path(Relation heap, PathColumn path)
{
	return path_name((NamedPath){
		get_attname(RelationGetRelid(heap), (AttrNumber) (path.document + 1), false), path.keys});
}

/* Puts a plain Var in its place. */
static Node *
replace_operand(Node *node, Operand *operand)
{
	PathColumn path;
	bool is_path = node != NULL && recognize_path(1, (Expr *) node, &path) &&
				   path.form == AS_TEXT && key_path_bytes(path.keys) <= MAX_PATH_BYTES;
	char *name;

	if (node == NULL || (!is_path && !IsA(node, Var)))
		return expression_tree_mutator(node, replace_operand, operand);
	name = is_path ? name_of_path(operand->heap, path)
				   : get_attname(RelationGetRelid(operand->heap), ((Var *) node)->varattno, true);
	operand->is_alone = name != NULL && (operand->type == NULL ||
										 (operand->is_alone && strcmp(operand->name, name) == 0));
	operand->name = name;
	operand->type = value_type_create(exprType(node), -1, exprCollation(node));
	return (Node *) makeVar(1, 1, exprType(node), -1, exprCollation(node), 0);
}

static void
describe_expression(IndexKey *key, Relation heap, Expr *expr)
{
	Operand operand = {heap};
	Expr *of_operand = (Expr *) replace_operand((Node *) expr, &operand);
	const char *text = operand.is_alone ? key_text(of_operand, operand.type) : NULL;

	if (text != NULL)
		*key = (IndexKey){BY_EXPRESSION, operand.name, .expression = text,
						  .operand_type = operand.type};
}

static IndexKey
describe_key(Relation heap, Relation index, int position, Expr *expr)
{
	IndexKey key = {.column = index->rd_index->indkey.values[position]};
	Expr *cast = expr != NULL ? text_cast_to_number(expr) : NULL;
	PathColumn path;

	while (expr != NULL && IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	if (expr != NULL && IsA(expr, Var))
		key.column = ((Var *) expr)->varattno;
	if (key.column > 0)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(heap), key.column - 1);

		key.name = pstrdup(NameStr(column->attname));
		choose_stand_in(&key, index, position,
						value_type_create(column->atttypid, -1, column->attcollation));
	}
	else if (recognize_path(1, cast != NULL ? cast : expr, &path) && path.form <= AS_TEXT &&
			 key_path_bytes(path.keys) <= MAX_PATH_BYTES)
	{
		/* A field has the path's text, and so no tokens of the jsonb there. */
		key.name = name_of_path(heap, path);
		if (path.form == AS_TEXT || index->rd_rel->relam == BTREE_AM_OID ||
			index->rd_rel->relam == HASH_AM_OID)
			choose_stand_in(&key, index, position,
							value_type_create(TEXTOID, -1, DEFAULT_COLLATION_OID));
	}
	else if (index->rd_rel->relam == BTREE_AM_OID && is_rising_function(expr))
		key.stand_in = BY_BOUNDS;
	else if (index->rd_rel->relam == BTREE_AM_OID || index->rd_rel->relam == HASH_AM_OID)
		describe_expression(&key, heap, expr);
	return key;
}

IndexKey *
describe_keys(Relation heap, Relation index)
{
	IndexKey *keys = palloc(IndexRelationGetNumberOfKeyAttributes(index) * sizeof(IndexKey));
	List *exprs = RelationGetIndexExpressions(index);
	int next = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		keys[i] =
			describe_key(heap, index, i,
						 index->rd_index->indkey.values[i] == 0 ? list_nth(exprs, next++) : NULL);
	return keys;
}

List *
open_valid_indexes(Relation heap)
{
	List *indexes = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(heap))
		if (get_index_isvalid(lfirst_oid(cell)))
			indexes = lappend(indexes, index_open(lfirst_oid(cell), AccessShareLock));
	return indexes;
}

void
close_indexes(List *indexes)
{
	ListCell *cell;

	foreach(cell, indexes)
		index_close(lfirst(cell), NoLock);
}

static void
add_to_map(MapSpec *map, char *name)
{
	ListCell *cell;

	foreach(cell, map->columns)
		if (strcmp(lfirst(cell), name) == 0)
			return;
	map->columns = lappend(map->columns, name);
}

/* Each class of tokens has a map, which is named after it. */
static MapSpec *
tokens_map_in(List **maps, const char *opclass)
{
	ListCell *cell;

	foreach(cell, *maps)
		if (strcmp(((MapSpec *) lfirst(cell))->name, opclass) == 0)
			return lfirst(cell);
	*maps = lappend(*maps, make_tokens_map(opclass));
	return llast(*maps);
}

/* Two indexes may have the same key, and a file has room for only so many maps. */
static List *
add_key(List *maps, List *columns, const char *key, bool is_expression)
{
	MapSpec *map = palloc(sizeof(MapSpec));
	int count = 0;
	ListCell *cell;

	*map = (MapSpec){.columns = columns, .key = key};
	map = is_expression ? map_for_key(map, true) : map;
	foreach(cell, maps)
	{
		const MapSpec *other = lfirst(cell);

		map->name = other->name;
		if (strcmp(map_to_text(map), map_to_text(other)) == 0)
			return maps;
		count += other->key != NULL;
	}
	map->name = psprintf("key%d", count + 1);
	return count < MAX_MAPS / 2 ? lappend(maps, map) : maps;
}

/* A map's key must be hashed, which an index does not need. */
static List *
add_key_of_columns(List *maps, Relation index, const IndexKey *keys)
{
	StringInfo key = makeStringInfo();
	List *columns = NIL;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		if (keys[i].stand_in != BY_LOOKUP || !keys[i].can_be_hashed)
			return maps;
		columns = lappend(columns, keys[i].name);
		appendStringInfo(key, "%s$%d", i > 0 ? ", " : "", i + 1);
	}
	return list_length(columns) > 1 ? add_key(maps, columns, key->data, false) : maps;
}

char *
maps_for_indexes(Relation heap)
{
	/* A parent's archive asks this for a thousand partitions, and keeps each answer. */
	MemoryContext outer = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned indexes", ALLOCSET_DEFAULT_SIZES));
	Caller caller = become_owner(heap);
	List *indexes = open_valid_indexes(heap);
	char *text = NULL;
	MapSpec chosen = {"indexed"};
	List *maps = list_make1(&chosen);
	ListCell *cell;

	foreach(cell, indexes)
	{
		const IndexKey *keys = describe_keys(heap, lfirst(cell));

		for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes((Relation) lfirst(cell)); i++)
			if (keys[i].stand_in == BY_TOKENS)
				add_to_map(tokens_map_in(&maps, keys[i].token_class), keys[i].name);
			else if (keys[i].stand_in == BY_LOOKUP)
				add_to_map(&chosen, keys[i].name);
			else if (keys[i].stand_in == BY_EXPRESSION)
				maps = add_key(maps, list_make1(keys[i].name), keys[i].expression, true);
		maps = add_key_of_columns(maps, lfirst(cell), keys);
	}
	resume_as(caller);
	close_indexes(indexes);
	if (chosen.columns != NIL || list_length(maps) > 1)
		text = MemoryContextStrdup(outer, maps_to_text(maps));
	MemoryContextDelete(MemoryContextSwitchTo(outer));
	return text;
}

bool
maps_serve_lookups(const FileMaps *maps, const Binding *binding)
{
	const ValueType *type = binding->column->type;
	Order *order = order_for_equality(type, type->collation);

	if (maps->summary->footer->rows < MIN_ROWS_FOR_FILTER)
		return true;
	for (int i = 0; i < maps->count; i++)
	{
		ZoneMap *map = maps->stored[i];
		Statistic *min = zone_map_find(map, binding, &min_kind, order->basis);
		ListCell *cell;

		foreach(cell, zone_map_statistics(map, binding))
			if (locates_its_column(lfirst(cell)))
				return true;
		if (min != NULL && map->zones.count > 1 && bounds_overlap(min, order) <= MOST_OVERLAP)
			return true;
	}
	return false;
}

bool
maps_serve_expression(const FileMaps *maps, int column, const ValueType *type, const char *key)
{
	const KeyPart *part = linitial(parse_key(key, list_make1(unconstify(ValueType *, type))));

	for (int i = 0; i < maps->count; i++)
	{
		const Locator *locator =
			maps->stored[i]->count == 1 ? maps->stored[i]->descriptors[0]->locator : NULL;

		if (locator != NULL && locator->n_parts == 1 &&
			(column == NOT_STORED || (int) locator->parts[0]->column == column) &&
			strcmp(locator->parts[0]->basis, part->basis) == 0)
			return true;
	}
	return false;
}
