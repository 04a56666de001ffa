/*
 * query.c
 *	  Runs a SELECT into a writer.
 *
 * This is the body of zoned_write().  The query runs through SPI, with a DestReceiver that passes
 * each row straight to the writer, so the result is never held in memory.
 *
 * The query gets no parallel plan: Gather would shuffle the rows, and their order is what makes min
 * and max prune.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/typcache.h"

#include "catalog/own_query.h"
#include "write/query.h"

/* The chunk_by expression, and its value for the previous row. */
typedef struct ChunkKey
{
	ExprState *state;
	ExprContext *context;
	TypeCacheEntry *type;
	Oid collation;
	bool isnull;
	Datum value;
} ChunkKey;

typedef struct Receiver
{
	DestReceiver base;
	MemoryContext memory;
	const WriteOptions *options;
	const char *chunk_by;
	ChunkKey *key;
	Writer *writer;
} Receiver;

static Node *
resolve_column(ParseState *parser, ColumnRef *reference)
{
	TupleDesc columns = parser->p_ref_hook_state;
	Node *name = linitial(reference->fields);

	for (int i = 0; list_length(reference->fields) == 1 && i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (IsA(name, String) && strcmp(strVal(name), NameStr(column->attname)) == 0)
			return (Node *) makeVar(1, (AttrNumber) (i + 1), column->atttypid, column->atttypmod,
									column->attcollation, 0);
	}
	return NULL;
}

/* The text is parsed alone, and never pasted into the query. */
static Node *
parse_lone_expression(const char *text)
{
	RawStmt *raw = linitial_node(RawStmt, raw_parser(text, RAW_PARSE_PLPGSQL_EXPR));
	SelectStmt *select = castNode(SelectStmt, raw->stmt);
	SelectStmt *bare = makeNode(SelectStmt);
	Node *expr = NULL;

	bare->targetList = select->targetList;
	if (list_length(select->targetList) == 1)
		expr = linitial_node(ResTarget, select->targetList)->val;
	if (expr == NULL || !equal(select, bare) ||
		(IsA(expr, ColumnRef) && IsA(llast(((ColumnRef *) expr)->fields), A_Star)))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("chunk_by must be one expression"),
				errhint("Write several as ROW(a, b)."));
	return expr;
}

static void
point_into_chunk_by(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
	errcontext("argument chunk_by");
}

static ChunkKey *
make_chunk_key(const char *text, TupleDesc columns)
{
	ErrorContextCallback context = {error_context_stack, point_into_chunk_by, pstrdup(text)};
	ParseState *parser = make_parsestate(NULL);
	ChunkKey *key = palloc0(sizeof(ChunkKey));
	Node *expr;

	parser->p_sourcetext = text;
	parser->p_pre_columnref_hook = resolve_column;
	parser->p_ref_hook_state = columns;

	/* Like a partition key, it allows no aggregates, subqueries or sets. */
	error_context_stack = &context;
	expr = transformExpr(parser, parse_lone_expression(text), EXPR_KIND_PARTITION_EXPRESSION);
	assign_expr_collations(parser, expr);
	key->state = ExecInitExpr(expression_planner((Expr *) expr), NULL);
	error_context_stack = context.previous;

	key->context = CreateStandaloneExprContext();
	key->type = lookup_type_cache(exprType(expr), TYPECACHE_EQ_OPR_FINFO);
	key->collation = exprCollation(expr);
	key->isnull = true;
	return key;
}

static bool
key_is_unchanged(ChunkKey *key, Datum value, bool isnull)
{
	if (isnull || key->isnull)
		return isnull == key->isnull;
	if (!OidIsValid(key->type->eq_opr))
		return datum_image_eq(key->value, value, key->type->typbyval, key->type->typlen);
	return DatumGetBool(
		FunctionCall2Coll(&key->type->eq_opr_finfo, key->collation, key->value, value));
}

static bool
key_changes(ChunkKey *key, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(key->context->ecxt_per_tuple_memory);
	bool isnull;
	Datum value;
	bool changes;

	key->context->ecxt_scantuple = slot;
	value = ExecEvalExpr(key->state, key->context, &isnull);
	changes = !key_is_unchanged(key, value, isnull);

	if (changes)
	{
		MemoryContextSwitchTo(key->context->ecxt_per_query_memory);
		if (!key->isnull && !key->type->typbyval)
			pfree(DatumGetPointer(key->value));
		key->isnull = isnull;
		if (!isnull)
			key->value = datumCopy(value, key->type->typbyval, key->type->typlen);
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(key->context);
	return changes;
}

/* Called before the first row is computed. */
static void
start_receiving(DestReceiver *self, int operation, TupleDesc descriptor)
{
	Receiver *receiver = (Receiver *) self;
	MemoryContext caller = MemoryContextSwitchTo(receiver->memory);
	ErrorContextCallback *contexts = error_context_stack;
	List *columns = NIL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		ColumnSpec *column = palloc(sizeof(ColumnSpec));

		*column = (ColumnSpec){pstrdup(NameStr(attribute->attname)), i, attribute->atttypid,
							   attribute->atttypmod, attribute->attcollation};
		columns = lappend(columns, column);
	}

	/* What goes wrong here is not the query's fault, so keep SPI from quoting it. */
	error_context_stack = contexts->previous;
	if (receiver->chunk_by != NULL)
		receiver->key = make_chunk_key(receiver->chunk_by, descriptor);
	receiver->writer = writer_begin(receiver->options, columns);
	error_context_stack = contexts;
	MemoryContextSwitchTo(caller);
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	Receiver *receiver = (Receiver *) self;

	if (receiver->key != NULL && key_changes(receiver->key, slot))
		writer_end_chunk(receiver->writer);
	writer_add_row(receiver->writer, slot);
	return true;
}

static void
do_nothing(DestReceiver *self)
{
}

static SPIPlanPtr
prepare_select(const char *text)
{
	SPIPlanPtr plan = SPI_prepare(text, 0, NULL);
	List *sources = plan ? SPI_plan_get_plan_sources(plan) : NIL;
	List *queries =
		list_length(sources) == 1 ? ((CachedPlanSource *) linitial(sources))->query_list : NIL;
	Query *query = list_length(queries) == 1 ? linitial_node(Query, queries) : NULL;

	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("query must be one SELECT that changes nothing"));
	return plan;
}

static void
set_for_query(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

static void
run_select(const char *text, DestReceiver *receiver)
{
	int status;

	SPI_connect();
	status =
		SPI_execute_plan_extended(prepare_select(text), &(SPIExecuteOptions){.dest = receiver});
	if (status < 0)
		elog(ERROR, "could not run the query: %s", SPI_result_code_string(status));
	SPI_finish();
}

static WriteResult
write_rows_of(const WriteOptions *options, const char *query, const char *chunk_by, bool is_own)
{
	Receiver receiver = {
		.base = {receive_row, start_receiving, do_nothing, do_nothing, DestCopyOut},
		.memory = CurrentMemoryContext,
		.options = options,
		.chunk_by = chunk_by};
	int settings = NewGUCNestLevel();

	/* As in pg_dump: fail if row security would hide rows, and scan tables from their start. */
	set_for_query("row_security", "off");
	set_for_query("synchronize_seqscans", "off");

	if (is_own)
		(void) run_own_statement(query, &receiver.base);
	else
		run_select(query, &receiver.base);
	if (receiver.writer == NULL)
		elog(ERROR, "the query has no result");

	AtEOXact_GUC(true, settings);
	return writer_finish(receiver.writer);
}

WriteResult
write_query(const WriteOptions *options, const char *query, const char *chunk_by)
{
	return write_rows_of(options, query, chunk_by, false);
}

WriteResult
write_own_query(const WriteOptions *options, const char *query)
{
	return write_rows_of(options, query, NULL, true);
}
