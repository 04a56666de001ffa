/*
 * join_keys_node.c
 *	  The node that collects a join's keys for the scans on its other side.
 *
 * plan/join_keys_path.c says what it is for.  The join may run either side first.  So the node
 * reads its child to the end when it is first asked, whether by a scan for the keys or by the join
 * for a row.  The child is a Materialize node, which then gives the same rows again for the join.
 */
#include "postgres.h"

#include "compat.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "expr/input.h"
#include "fdw/join_keys_node.h"
#include "plan/join_keys_path.h"

/* A scan keeps a key's bytes in its copy of the array, and again in a hash table that doubles. */
#define COPIES_OF_KEY 3

typedef struct JoinKeysNode
{
	CustomScanState base;
	List *keys;			   /* of ExprState */
	ParamExecData *arrays; /* one for each */
	bool has_collected;
} JoinKeysNode;

static int
private_int(const CustomScanState *base, JoinKeysSlot slot)
{
	return list_nth_int(((CustomScan *) base->ss.ps.plan)->custom_private, slot);
}

static void
begin_node(CustomScanState *base, EState *estate, int flags)
{
	JoinKeysNode *node = (JoinKeysNode *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	ParamExecData *source = &estate->es_param_exec_vals[private_int(base, KEYS_SOURCE)];

	base->custom_ps =
		list_make1(ExecInitNode(linitial(plan->custom_plans), estate, flags | EXEC_FLAG_REWIND));
	node->keys = ExecInitExprList(plan->custom_exprs, &base->ss.ps);
	node->arrays = source + 1;
	source->value = PointerGetDatum(node);
	for (int i = 0; i < list_length(node->keys); i++)
		node->arrays[i].isnull = true;
}

/* Our expressions are compiled for a virtual slot, so the child's values are put in one. */
static bool
fetch_row(CustomScanState *base)
{
	TupleTableSlot *row = ExecProcNode(linitial(base->custom_ps));
	TupleTableSlot *slot = reclaim_slot(base->ss.ss_ScanTupleSlot);

	ResetExprContext(base->ss.ps.ps_ExprContext);
	if (TupIsNull(row))
		return false;
	slot_getallattrs(row);
	memcpy(slot->tts_values, row->tts_values, slot->tts_nvalid * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, slot->tts_nvalid * sizeof(bool));
	base->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
	return true;
}

/* Returns what a scan will take for them.  A null has no partner, and is left out. */
static Size
add_keys_of_row(JoinKeysNode *node, ArrayBuildState **builders)
{
	Size bytes = 0;
	ListCell *cell;

	foreach(cell, node->keys)
	{
		ArrayBuildState *builder = builders[foreach_current_index(cell)];
		bool isnull;
		Datum key =
			ExecEvalExprSwitchContext(lfirst(cell), node->base.ss.ps.ps_ExprContext, &isnull);

		if (isnull)
			continue;
		(void) accumArrayResult(builder, key, false, builder->element_type, NULL);
		bytes +=
			JOIN_KEY_BYTES + COPIES_OF_KEY * datumGetSize(builder->dvalues[builder->nelems - 1],
														  builder->typbyval, builder->typlen);
	}
	return bytes;
}

/* If the keys are too many after all, the arrays stay null, and the scans return every row. */
static void
collect_keys(JoinKeysNode *node)
{
	MemoryContext memory = node->base.ss.ps.state->es_query_cxt;
	MemoryContext caller = MemoryContextSwitchTo(memory);
	MemoryContext scratch =
		AllocSetContextCreate(memory, "zoned join keys", ALLOCSET_DEFAULT_SIZES);
	ArrayBuildState **builders =
		MemoryContextAlloc(scratch, list_length(node->keys) * sizeof(ArrayBuildState *));
	Size most_bytes =
		Min(get_hash_memory_limit() / private_int(&node->base, KEYS_READERS), MaxAllocSize);
	Size bytes = 0;
	ListCell *cell;

	foreach(cell, node->keys)
		builders[foreach_current_index(cell)] = initArrayResult(
			getBaseType(exprType((Node *) lfirst_node(ExprState, cell)->expr)), scratch, false);
	while (bytes <= most_bytes && fetch_row(&node->base))
		bytes += add_keys_of_row(node, builders);
	for (int i = 0; bytes <= most_bytes && i < list_length(node->keys); i++)
		node->arrays[i] = (ParamExecData){
			.value = makeMdArrayResult(builders[i], builders[i]->nelems > 0, &builders[i]->nelems,
									   (int[]){1}, memory, false)};

	ExecReScan(linitial(node->base.custom_ps));
	node->has_collected = true;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

void
collect_join_keys(EState *estate, int source)
{
	JoinKeysNode *node = (JoinKeysNode *) DatumGetPointer(estate->es_param_exec_vals[source].value);

	if (!node->has_collected)
		collect_keys(node);
}

static TupleTableSlot *
execute_node(CustomScanState *base)
{
	if (!((JoinKeysNode *) base)->has_collected)
		collect_keys((JoinKeysNode *) base);
	if (!fetch_row(base))
		return NULL;
	return base->ss.ps.ps_ProjInfo ? ExecProject(base->ss.ps.ps_ProjInfo)
								   : base->ss.ss_ScanTupleSlot;
}

/* The child depends on no parameter that changes, so this only rewinds it, and the keys hold. */
static void
rescan_node(CustomScanState *base)
{
	ExecReScan(linitial(base->custom_ps));
}

static void
end_node(CustomScanState *base)
{
	ExecEndNode(linitial(base->custom_ps));
}

static void
explain_node(CustomScanState *base, List *ancestors, ExplainState *es)
{
	JoinKeysNode *node = (JoinKeysNode *) base;
	CustomScan *plan = (CustomScan *) base->ss.ps.plan;
	List *context = set_deparse_context_plan(es->deparse_cxt, &plan->scan.plan, ancestors);
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, plan->custom_exprs)
		keys = lappend(keys, deparse_expression(lfirst(cell), context, true, false));
	ExplainPropertyList("Keys", keys, es);
	if (node->has_collected && node->arrays[0].isnull)
		ExplainPropertyText("Not Used", "too many keys", es);
}

static Node *
create_node(CustomScan *plan)
{
	static const CustomExecMethods methods = {.CustomName = "Zoned Join Keys",
											  .BeginCustomScan = begin_node,
											  .ExecCustomScan = execute_node,
											  .EndCustomScan = end_node,
											  .ReScanCustomScan = rescan_node,
											  .ExplainCustomScan = explain_node};
	CustomScanState *node = (CustomScanState *) newNode(sizeof(JoinKeysNode), T_CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

void
join_keys_node_init(void)
{
	static const CustomScanMethods methods = {"Zoned Join Keys", create_node};

	RegisterCustomScanMethods(&methods);
	join_keys_path_init(&methods);
}
