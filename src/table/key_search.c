/*
 * key_search.c
 *	  Finds the archived rows that an index would have under a key.
 *
 * We scan for "a = $1 AND b = $2", so that bounds and locators rule out nearly all rows.  The
 * scan is kept with the open archive, for the next key.
 */
#include "postgres.h"

#include "compat.h"

#include "access/hash.h"
#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "catalog/declaration.h"
#include "expr/paths.h"
#include "format/limits.h"
#include "plan/quals.h"
#include "table/archive_bounds.h"
#include "table/key_search.h"
#include "table/open_archive.h"

typedef struct KeySearch
{
	Oid index;
	uint32 used;
	uint32 nulls;
	RowReader *reader;
	ParamListInfo values;
} KeySearch;

/*
 * NULL if that part of the index's key is a column.  We take it as it was written.  The relcache
 * has it with functions inlined, which depends on their present settings and on the user's
 * privileges.
 */
static Expr *
expression_of(Relation index, int column)
{
	int position = 0;
	bool is_null;
	Node *exprs;

	if (index->rd_index->indkey.values[column] != 0)
		return NULL;
	for (int i = 0; i < column; i++)
		position += index->rd_index->indkey.values[i] == 0;
	exprs = stringToNode(TextDatumGetCString(
		SysCacheGetAttr(INDEXRELID, index->rd_indextuple, Anum_pg_index_indexprs, &is_null)));
	fix_opfuncids(exprs);
	return list_nth(castNode(List, exprs), position);
}

/*
 * The text of a column or of a jsonb path, perhaps trimmed or in another case.  A locator can have
 * that, and no row makes it fail.  A search may meet deleted rows, which the index never saw.
 */
static bool
is_plain_text(Expr *expr, Oid collation)
{
	PathColumn path;

	check_stack_depth();
	if (exprCollation((Node *) expr) != collation)
		return false;
	if (recognize_path(1, expr, &path))
		return path.form == AS_TEXT && key_path_bytes(path.keys) <= MAX_PATH_BYTES;
	if (IsA(expr, RelabelType))
		return is_plain_text(((RelabelType *) expr)->arg, collation);
	if (IsA(expr, Var))
		return value_type_create(exprType((Node *) expr), -1, collation)->form == FORM_STRING;
	return IsA(expr, FuncExpr) &&
		   (((FuncExpr *) expr)->funcid == F_LOWER_TEXT ||
			((FuncExpr *) expr)->funcid == F_UPPER_TEXT ||
			((FuncExpr *) expr)->funcid == F_BTRIM_TEXT) &&
		   is_plain_text(linitial(((FuncExpr *) expr)->args), collation);
}

/* This decides what an index holds, so it is part of ARCHIVE_VERSION. */
bool
can_search_by(Relation index, int column)
{
	static const Oid types[] = {BOOLOID,   INT2OID,		 INT4OID,		 INT8OID,
								FLOAT4OID, FLOAT8OID,	 NUMERICOID,	 DATEOID,
								TIMEOID,   TIMESTAMPOID, TIMESTAMPTZOID, TEXTOID,
								BPCHAROID, BYTEAOID,	 UUIDOID,		 ANYENUMOID};
	Oid collation = index->rd_indcollation[column];

	if ((index->rd_rel->relam != BTREE_AM_OID && index->rd_rel->relam != HASH_AM_OID) ||
		index->rd_index->indkey.values[column] < 0 ||
		index->rd_opfamily[column] >= FirstNormalObjectId ||
		(OidIsValid(collation) && !get_collation_isdeterministic(collation)))
		return false;
	if (index->rd_index->indkey.values[column] == 0)
		return index->rd_opcintype[column] == TEXTOID &&
			   is_plain_text(expression_of(index, column), collation);
	for (size_t i = 0; i < lengthof(types); i++)
		if (index->rd_opcintype[column] == types[i])
			return true;
	return false;
}

static Expr *
operand_of(const Schema *schema, Relation index, int column)
{
	Expr *expr = expression_of(index, column);
	Form_pg_attribute attribute;

	if (expr != NULL)
		return expr;
	attribute = TupleDescAttr(schema->descriptor, index->rd_index->indkey.values[column] - 1);
	return (Expr *) makeVar(1, attribute->attnum, attribute->atttypid, attribute->atttypmod,
							attribute->attcollation, 0);
}

static Expr *
make_qual(const Schema *schema, Relation index, int column, bool is_null, ParamExternData *value)
{
	Expr *operand = operand_of(schema, index, column);
	Oid own_type = exprType((Node *) operand);
	Oid collation = exprCollation((Node *) operand);
	Oid class_type = index->rd_opcintype[column];
	Oid type = class_type == ANYENUMOID ? getBaseType(own_type) : class_type;
	Param *parameter = makeNode(Param);
	NullTest *test = makeNode(NullTest);
	Expr *equality;

	test->arg = operand;
	test->nulltesttype = IS_NULL;
	if (is_null)
		return (Expr *) test;

	if (type != own_type)
		operand = (Expr *) makeRelabelType(operand, type, -1, collation, COERCE_IMPLICIT_CAST);
	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = column + 1;
	parameter->paramtype = value->ptype = type;
	parameter->paramtypmod = -1;
	parameter->paramcollid = collation;
	equality = make_opclause(
		get_opfamily_member(index->rd_opfamily[column], class_type, class_type,
							index->rd_rel->relam == HASH_AM_OID ? HTEqualStrategyNumber
																: BTEqualStrategyNumber),
		BOOLOID, false, operand, (Expr *) parameter, InvalidOid, index->rd_indcollation[column]);
	set_opfuncid((OpExpr *) equality);
	return equality;
}

static KeySearch *
create_search(OpenArchive *archive, Relation index, const SearchKey *key)
{
	KeySearch *search = palloc(sizeof(KeySearch));
	Table *table = table_create(archive->relation, archive->table->snapshot);
	int count = IndexRelationGetNumberOfKeyAttributes(index);
	List *quals = NIL;
	List *files = NIL;
	ListCell *cell;

	*search =
		(KeySearch){RelationGetRelid(index), key->used, key->nulls, NULL, makeParamList(count)};
	table->schema = schema_from_descriptor(RelationGetRelid(archive->relation),
										   archive->table->schema->descriptor);
	for (int i = 0; i < count; i++)
	{
		search->values->params[i] = (ParamExternData){0};
		if (key->used & (1U << i))
			quals = lappend(quals, make_qual(table->schema, index, i, (key->nulls & (1U << i)) != 0,
											 &search->values->params[i]));
	}
	table->quals = quals_create(list_concat(quals, RelationGetIndexPredicate(index)),
								(Scope){1, table->schema}, NULL);

	foreach(cell, archive->table->files)
		if (!TransactionIdIsValid(((FileEntry *) lfirst(cell))->stored->xmax))
			files = lappend(files, lfirst(cell));
	table_set_files(table, files);
	table->has_all_files = true;
	search->reader = row_reader_create(table, NULL);
	eval_context_executor(search->reader->scan->context)->ecxt_param_list_info = search->values;
	return search;
}

static KeySearch *
find_search(OpenArchive *archive, Relation index, const SearchKey *key)
{
	MemoryContext caller;
	ListCell *cell;

	foreach(cell, archive->searches)
	{
		KeySearch *search = lfirst(cell);

		if (search->index == RelationGetRelid(index) && search->used == key->used &&
			search->nulls == key->nulls)
			return search;
	}
	caller = MemoryContextSwitchTo(archive->memory);
	archive->searches = lappend(archive->searches, create_search(archive, index, key));
	MemoryContextSwitchTo(caller);
	return llast(archive->searches);
}

static bool
lies_beyond_archive(Relation relation, Relation index, const SearchKey *key)
{
	ScanKeyData keys[INDEX_MAX_KEYS];
	int count = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		if ((key->used & ~key->nulls & (1U << i)) && key_may_be_bounded(index, i))
			keys[count++] = (ScanKeyData){.sk_attno = (AttrNumber) (i + 1),
										  .sk_strategy = BTEqualStrategyNumber,
										  .sk_argument = key->values[i]};
	return count > 0 && keys_miss_archive(relation, index, keys, count, NULL);
}

List *
search_archive(Relation relation, Relation index, const SearchKey *key)
{
	OpenArchive *archive;
	KeySearch *search;
	List *found = NIL;

	if (lies_beyond_archive(relation, index, key))
		return NIL;
	archive = archive_use(relation);
	search = archive->table->files != NIL ? find_search(archive, index, key) : NULL;
	if (search != NULL)
	{
		for (int i = 0; i < search->values->numParams; i++)
			search->values->params[i].value = key->values[i];
		search->reader->scan->table->relation = relation;
		scan_restart(search->reader->scan);
	}
	while (search != NULL && row_reader_next(search->reader))
	{
		ItemPointerData tid = tid_of((ArchivedRow){search->reader->scan->file->file->entry.stored,
												   row_reader_row(search->reader)});

		found = lappend(found, memcpy(palloc(sizeof(tid)), &tid, sizeof(tid)));
	}
	archive_release(archive);
	return found;
}
