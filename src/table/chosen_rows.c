/*
 * chosen_rows.c
 *	  Which of a table's hot rows a condition picks.
 *
 * The condition becomes part of an ordinary query for ctids, so it can have all that a WHERE clause
 * can, sub-selects included.  It runs once for each row, and we remember the answers.  So a move
 * can ask again and get the same ones, even if the condition is volatile.
 *
 * The user's text is parsed by itself, and only its parse tree goes into our query.  No text can
 * therefore reach beyond its place.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/own_query.h"
#include "store/numbering.h"
#include "table/callbacks.h"
#include "table/chosen_rows.h"

/* Rows that follow each other in a page.  Most pages have one such run, or none. */
typedef struct RowRun
{
	uint64 first : 48; /* as itemptr_encode() gives it */
	uint64 count : 16;
} RowRun;

typedef struct Chooser
{
	DestReceiver receiver; /* must be first */
	ChosenRows *chosen;
	uint64 most_rows;
	bool is_in_order;
} Chooser;

static void
name_condition_in_error(void *text)
{
	/* The position would be one in the statement that we made up. */
	errposition(0);
	errcontext("condition \"%s\"", (char *) text);
}

static SelectStmt *
parse_select(const char *text, int *statements)
{
	List *parsed = raw_parser(text, RAW_PARSE_DEFAULT);

	*statements = list_length(parsed);
	return castNode(SelectStmt, linitial_node(RawStmt, parsed)->stmt);
}

static Node *
parse_expression(const char *text)
{
	SelectStmt *bare = makeNode(SelectStmt);
	int statements;
	SelectStmt *select = parse_select(psprintf("SELECT WHERE %s", text), &statements);

	bare->whereClause = select->whereClause;
	if (statements != 1 || !equal(select, bare))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("condition must be one expression"),
				errhint("Write it like $$placed < '2026-01-01'$$."));
	return select->whereClause;
}

static void
append_ctid_test(StringInfo sql, const char *operator, BlockNumber block)
{
	appendStringInfo(sql, " AND ctid OPERATOR(pg_catalog.%s) '(%u,0)'::pg_catalog.tid", operator,
					 block);
}

/* The test that leaves out archived rows also keeps the planner from them: see planning.c. */
static char *
query_text(Relation relation, const RowCondition *condition, RowLimits limits)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	appendStringInfo(sql, "SELECT ctid FROM ONLY %s",
					 quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
												RelationGetRelationName(relation)));
	if (strcmp(condition->table_name, RelationGetRelationName(relation)) != 0)
		appendStringInfo(sql, " AS %s", quote_identifier(condition->table_name));
	appendStringInfoString(sql, " WHERE true");
	if (relation->rd_tableam != heapam)
		append_ctid_test(sql, "<", FIRST_ARCHIVE_BLOCK);
	if (limits.first_block > 0)
		append_ctid_test(sql, ">=", limits.first_block);
	if (limits.end_block > 0)
		append_ctid_test(sql, "<", limits.end_block);
	if (limits.blocks == NIL)
		return sql->data;

	appendStringInfoString(sql, " AND ctid OPERATOR(pg_catalog.=) ANY (ARRAY(SELECT"
								" pg_catalog.format('(%s,%s)', b, o)::pg_catalog.tid"
								" FROM pg_catalog.unnest('{");
	foreach(cell, limits.blocks)
		appendStringInfo(sql, "%s%d", cell == list_head(limits.blocks) ? "" : ",",
						 lfirst_int(cell));
	appendStringInfo(sql, "}'::integer[]) b, pg_catalog.generate_series(1, %d) o))",
					 (int) MaxHeapTuplesPerPage);
	return sql->data;
}

static PlannedStmt *
plan_choice(Relation relation, const RowCondition *condition, RowLimits limits)
{
	char *text = query_text(relation, condition, limits);
	SelectStmt *select = parse_select(text, &(int){0});

	if (condition->text != NULL)
		select->whereClause = (Node *) makeBoolExpr(
			AND_EXPR, list_make2(select->whereClause, parse_expression(condition->text)), -1);
	return plan_own_select(select);
}

static bool
take_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	Chooser *chooser = (Chooser *) receiver;
	ByteBuffer *runs = &chooser->chosen->runs;
	RowRun *last = runs->len > 0 ? (RowRun *) (runs->data + runs->len) - 1 : NULL;
	uint64 place =
		(uint64) itemptr_encode((ItemPointer) DatumGetPointer(slot_getattr(slot, 1, &(bool){0})));

	if (last != NULL && place == (uint64) last->first + last->count)
		last->count++;
	else
	{
		chooser->is_in_order &= last == NULL || place > (uint64) last->first;
		buffer_push(runs, RowRun, ((RowRun){place, 1}));
	}
	return ++chooser->chosen->count != chooser->most_rows;
}

static void
set_for_now(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/* Without a receiver, it only makes the checks that come before the first row. */
static void
run_query(Relation relation, const RowCondition *condition, Snapshot snapshot, RowLimits limits,
		  DestReceiver *receiver)
{
	ErrorContextCallback context = {error_context_stack, name_condition_in_error,
									unconstify(char *, condition->text)};
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned condition", ALLOCSET_DEFAULT_SIZES));
	int settings = NewGUCNestLevel();
	bool was_read_only = XactReadOnly;

	/* A function in the condition must not change the rows that are about to move. */
	XactReadOnly = true;
	set_for_now("search_path", condition->search_path);
	set_for_now("enable_tidscan", "on");
	set_for_now("jit", "off");
	PushActiveSnapshot(snapshot);
	if (condition->text != NULL)
		error_context_stack = &context;

	(void) run_plan(plan_choice(relation, condition, limits), receiver);

	error_context_stack = context.previous;
	PopActiveSnapshot();
	AtEOXact_GUC(true, settings);
	XactReadOnly = was_read_only;
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
check_row_condition(Relation relation, const RowCondition *condition)
{
	run_query(relation, condition, GetActiveSnapshot(), (RowLimits){0}, NULL);
}

static int
compare_runs(const void *a, const void *b, void *unused)
{
	uint64 x = ((const RowRun *) a)->first;
	uint64 y = ((const RowRun *) b)->first;

	return (x > y) - (x < y);
}

static BlockNumber
block_of(RowRun run)
{
	ItemPointerData tid;

	itemptr_decode(&tid, (int64) run.first);
	return ItemPointerGetBlockNumber(&tid);
}

ChosenRows *
choose_rows(Relation relation, const RowCondition *condition, Snapshot snapshot, RowLimits limits)
{
	ChosenRows *chosen = palloc(sizeof(ChosenRows));
	Chooser chooser = {*None_Receiver, chosen, limits.most_rows, true};
	RowRun *runs;
	size_t count;

	*chosen =
		(ChosenRows){0, InvalidBlockNumber, InvalidBlockNumber, BUFFER_IN(CurrentMemoryContext)};
	chooser.receiver.receiveSlot = take_row;
	run_query(relation, condition, snapshot, limits, &chooser.receiver);
	if (chosen->count == 0)
		return chosen;

	runs = (RowRun *) chosen->runs.data;
	count = buffer_count(&chosen->runs, RowRun);
	if (!chooser.is_in_order)
		qsort_interruptible(runs, count, sizeof(RowRun), compare_runs, NULL);
	chosen->first_block = block_of(runs[0]);
	chosen->last_block = block_of(runs[count - 1]);
	return chosen;
}

bool
is_chosen(ChosenRows *chosen, const ItemPointerData *tid)
{
	uint64 place = (uint64) itemptr_encode(unconstify(ItemPointerData *, tid));
	const RowRun *runs;
	size_t count;

	if (chosen == NULL || chosen->count == 0)
		return chosen == NULL;
	runs = (const RowRun *) chosen->runs.data;
	count = buffer_count(&chosen->runs, RowRun);
	if (place < (uint64) runs[chosen->latest].first)
		chosen->latest = 0;
	while (chosen->latest + 1 < count && (uint64) runs[chosen->latest + 1].first <= place)
		chosen->latest++;
	return place - runs[chosen->latest].first < (uint64) runs[chosen->latest].count;
}

/* Never from the middle of the heap, since the order of rows is what makes bounds prune. */
static void
visit_rows(Relation relation, Snapshot snapshot, ChosenRows *chosen, bool wanted, RowVisitor visit,
		   void *arg)
{
	TableScanDesc scan = heapam->scan_begin(relation, snapshot, 0, NULL, NULL,
											SO_TYPE_SEQSCAN | SO_ALLOW_STRAT | SO_ALLOW_PAGEMODE);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned row", ALLOCSET_DEFAULT_SIZES));

	if (chosen != NULL && wanted)
		heap_setscanlimits(scan, chosen->first_block, chosen->last_block - chosen->first_block + 1);
	while (heapam->scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		CHECK_FOR_INTERRUPTS();
		if (is_chosen(chosen, &slot->tts_tid) != wanted)
			continue;
		slot_getallattrs(slot);
		visit(arg, slot);
		MemoryContextReset(CurrentMemoryContext);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	ExecDropSingleTupleTableSlot(slot);
	heapam->scan_end(scan);
}

void
visit_chosen_rows(Relation relation, Snapshot snapshot, ChosenRows *chosen, RowVisitor visit,
				  void *arg)
{
	if (chosen == NULL || chosen->count > 0)
		visit_rows(relation, snapshot, chosen, true, visit, arg);
}

void
visit_other_rows(Relation relation, Snapshot snapshot, ChosenRows *chosen, RowVisitor visit,
				 void *arg)
{
	if (chosen != NULL)
		visit_rows(relation, snapshot, chosen, false, visit, arg);
}
