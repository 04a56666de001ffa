/*
 * filter.c
 *	  Applies conditions to a batch: by kernels where it can, else row by row.
 *
 * Our kernels cannot fail, so they may run first, and on values that an earlier
 * qual would have hidden.  Any other qual may be guarded by one before it.  Those
 * run in their given order, and only on a row that is about to be returned.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "codec/kernels.h"
#include "scan/filter.h"
#include "settings.h"

typedef struct LeafState
{
	ExprState *argument;
	bool has_params; /* of a leaf whose whole expression is evaluated */
	bool is_bound;
	bool is_current; /* the present call of filter_bind() has reached it */
	bool argument_was_null;

	/* Which entries of the present chunk's dictionary match. */
	uint64 chunk_serial;
	uint64 generation;
	ByteBuffer entry_bits;
	uint32 entries_matched;
} LeafState;

typedef enum Memo
{
	MEMO_UNKNOWN,
	MEMO_PASSES,
	MEMO_FAILS
} Memo;

typedef struct QualState
{
	Expr *expr;
	const Predicate *tree;
	bool has_kernel;
	bool left_to_plan;

	/* Made when a row first needs them. */
	ExprState *state;
	ColumnSet *columns;
	bool by_entry; /* its result depends on one column alone */
	uint64 chunk_serial;
	ByteBuffer memos; /* by dictionary entry */
} QualState;

struct Filter
{
	MemoryContext memory;
	const Conditions *conditions;
	Batch *batch;
	Relation relation;
	PlanState *parent;
	ExprContext *context;
	bool is_bound;
	LeafState *leaves;
	int nquals;
	QualState *quals;
	int npending;
	QualState **pending; /* for filter_row() */
};

static void
need_slot(Filter *filter)
{
	if (filter->context->ecxt_scantuple == NULL)
		filter->context->ecxt_scantuple = make_row_slot(filter->relation);
}

static void
prepare_qual(Filter *filter, QualState *qual)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->memory);
	Bitmapset *attributes = NULL;

	need_slot(filter);
	pull_varattnos((Node *) qual->expr, filter->conditions->varno, &attributes);
	qual->state = ExecInitQual(list_make1(qual->expr), filter->parent);
	qual->columns = column_set_create(filter->batch->schema, attributes);
	qual->by_entry = qual->columns->count == 1 && zoned_enable_vector_filter &&
					 !contain_volatile_functions((Node *) qual->expr) &&
					 !contain_subplans((Node *) qual->expr);
	qual->memos = BUFFER_IN(filter->memory);
	MemoryContextSwitchTo(caller);
}

Filter *
filter_create(const Conditions *conditions, Batch *batch, Relation relation, PlanState *parent)
{
	Filter *filter = palloc(sizeof(Filter));
	int nquals = list_length(conditions->quals);

	*filter = (Filter){.memory = CurrentMemoryContext,
					   .conditions = conditions,
					   .batch = batch,
					   .relation = relation,
					   .parent = parent,
					   .context = nquals > 0 ? CreateExprContext(parent->state) : NULL,
					   .leaves = palloc0(list_length(conditions->leaves) * sizeof(LeafState)),
					   .nquals = nquals,
					   .quals = palloc0(nquals * sizeof(QualState)),
					   .pending = palloc(nquals * sizeof(QualState *))};

	for (int i = 0; i < nquals; i++)
	{
		QualState *qual = &filter->quals[i];

		qual->expr = list_nth(conditions->quals, i);
		qual->tree = list_nth(conditions->trees, i);
		qual->left_to_plan = bms_is_member(i, conditions->left_to_plan);

		/* The executor must know of a subplan before it starts. */
		if (contain_subplans((Node *) qual->expr))
			prepare_qual(filter, qual);
	}
	return filter;
}

static void
prepare_leaf(Filter *filter, Leaf *leaf)
{
	LeafState *state = &filter->leaves[leaf->id];
	MemoryContext caller = MemoryContextSwitchTo(filter->memory);

	if (leaf->harmless && leaf->state == NULL)
	{
		need_slot(filter);
		leaf->state = ExecInitExpr(leaf->expr, filter->parent);
		leaf->context = filter->context;
		state->has_params = !bms_is_empty(pull_paramids(leaf->expr));
	}
	if (leaf->argument != NULL && !IsA(leaf->argument, Const) && state->argument == NULL)
		state->argument = ExecInitExpr(leaf->argument, filter->parent);
	MemoryContextSwitchTo(caller);
}

/*
 * Every rescan evaluates the argument again, as an index scan does.  The node's
 * chgParam cannot tell us what to keep, because the recheck of a locked row changes
 * parameters without setting it.  If the value is the same, the leaf stays as it is,
 * and so does what the maps have found out about it.
 */
static void
bind_leaf(Filter *filter, Leaf *leaf)
{
	LeafState *state = &filter->leaves[leaf->id];
	bool is_same = state->is_bound && !state->has_params;
	Datum value = 0;
	bool isnull = false;

	prepare_leaf(filter, leaf);
	if (state->argument != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(filter->context->ecxt_per_tuple_memory);

		value = ExecEvalExpr(state->argument, filter->context, &isnull);
		is_same = is_same && isnull == state->argument_was_null &&
				  (isnull || leaf_is_bound_to(leaf, value));
		MemoryContextSwitchTo(caller);
	}
	else if (leaf->argument != NULL)
	{
		value = ((Const *) leaf->argument)->constvalue;
		isnull = ((Const *) leaf->argument)->constisnull;
	}

	if (!is_same)
		leaf_bind(leaf, value, isnull);
	ResetExprContext(filter->context);
	state->argument_was_null = isnull;
	state->is_bound = state->is_current = true;
}

/* Stops where the executor would: in "$1 = 0 OR x > 1 / $1", the division may never be meant. */
static Outcomes
bind_tree(Filter *filter, const Predicate *tree)
{
	Outcomes decisive = tree->kind == PREDICATE_AND ? CAN_BE_FALSE : CAN_BE_TRUE;
	Outcomes outcomes = decisive ^ (CAN_BE_TRUE | CAN_BE_FALSE);
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
	{
		bind_leaf(filter, tree->leaf);
		return leaf_outcomes(tree->leaf, ANY_FACT);
	}
	if (tree->kind == PREDICATE_RECAST)
		return outcomes_recast(tree, bind_tree(filter, linitial(tree->args)));

	foreach(cell, tree->args)
		if (outcomes != decisive)
			outcomes = (tree->kind == PREDICATE_AND ? outcomes_and : outcomes_or)(
				outcomes, bind_tree(filter, lfirst(cell)));
	return outcomes;
}

static bool
lacks_kernel(Leaf *leaf, void *arg)
{
	return !leaf_has_kernel(leaf);
}

/* A leaf that this scan did not reach must not keep the argument of an earlier one. */
static void
unbind_unreached(Filter *filter)
{
	ListCell *cell;

	foreach(cell, filter->conditions->leaves)
	{
		LeafState *state = &filter->leaves[foreach_current_index(cell)];

		if (state->is_bound && !state->is_current)
			leaf_unbind(lfirst(cell));
		state->is_bound = state->is_current;
		state->is_current = false;
	}
}

void
filter_bind(Filter *filter)
{
	if (filter->is_bound)
		return;

	/* After a qual that no row can pass, the executor would evaluate no other. */
	for (int i = 0; i < filter->nquals; i++)
		if (!(bind_tree(filter, filter->quals[i].tree) & CAN_BE_TRUE))
			break;
	unbind_unreached(filter);

	for (QualState *qual = filter->quals; qual < filter->quals + filter->nquals; qual++)
	{
		qual->has_kernel =
			zoned_enable_vector_filter && !predicate_has_leaf(qual->tree, lacks_kernel, NULL);
		qual->chunk_serial = 0;
	}
	filter->is_bound = true;
}

void
filter_restart(Filter *filter)
{
	filter->is_bound = false;
}

static const LeafState *
match_dictionary(Filter *filter, Leaf *leaf, const Vector *dictionary)
{
	LeafState *state = &filter->leaves[leaf->id];
	uint64 *bits;

	if (state->chunk_serial == filter->batch->chunk_serial && state->generation == leaf->generation)
		return state;

	state->entry_bits.arena = filter->memory;
	bits = buffer_scratch(&state->entry_bits, BITMAP_WORDS(dictionary->count) * sizeof(uint64));
	leaf_match(leaf, dictionary, bits);
	state->entries_matched = kernels->count_bits(bits, dictionary->count);
	state->chunk_serial = filter->batch->chunk_serial;
	state->generation = leaf->generation;
	return state;
}

/* Sets the bits of the rows whose values match, or returns the one fact that holds for all. */
static Facts
match_values(Filter *filter, Leaf *leaf, uint64 *bits)
{
	Batch *batch = filter->batch;
	const Vector *dictionary = batch_dictionary(batch, leaf->column);
	const LeafState *state = dictionary ? match_dictionary(filter, leaf, dictionary) : NULL;
	const Vector *values;

	if (state != NULL && state->entries_matched == 0)
		return MAY_MISS;
	if (state != NULL && state->entries_matched == dictionary->count)
		return MAY_MATCH;

	values = batch_column(batch, leaf->column, state != NULL);
	if (values->codes != NULL)
		kernels->match_codes(values->codes, values->count, (const uint64 *) state->entry_bits.data,
							 dictionary->count, bits);
	else
		leaf_match(leaf, values, bits);
	return MAY_MATCH | MAY_MISS;
}

static void
mark_leaf(Filter *filter, Leaf *leaf, Outcomes wanted, uint64 *bits)
{
	Batch *batch = filter->batch;
	uint32 count = batch->selection.count;
	bool keep_match = (leaf->bound.on_match & wanted) != 0;
	bool keep_miss = (leaf->bound.on_miss & wanted) != 0;
	bool keep_null = (leaf->bound.on_null & wanted) != 0;
	Facts facts = MAY_MISS;
	const uint64 *nulls;

	if ((leaf->bound.possible & MAY_MATCH) && keep_match != keep_miss)
		facts = match_values(filter, leaf, bits);

	if (facts != (MAY_MATCH | MAY_MISS))
	{
		bool keep = facts == MAY_MATCH ? keep_match : keep_miss;

		bitmap_fill(bits, count, keep);
		if (keep == keep_null)
			return;
	}
	else if (keep_miss)
		bitmap_invert(bits, count);

	if (!batch_has_nulls(batch, leaf->column))
		return;
	nulls = batch_column(batch, leaf->column, true)->nulls;
	for (size_t i = 0; nulls != NULL && i < BITMAP_WORDS(count); i++)
		bits[i] = keep_null ? bits[i] | nulls[i] : bits[i] & ~nulls[i];
}

/* Sets the bits of the selected rows for which a tree has one of the wanted outcomes. */
static void
mark_tree(Filter *filter, const Predicate *tree, Outcomes wanted, uint64 *bits)
{
	uint32 count = filter->batch->selection.count;
	bool needs_all = (tree->kind == PREDICATE_AND) == (wanted == CAN_BE_TRUE);
	uint64 other[BATCH_WORDS];
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (tree->kind == PREDICATE_LEAF)
		mark_leaf(filter, tree->leaf, wanted, bits);
	else if (tree->kind == PREDICATE_RECAST)
		mark_tree(filter, linitial(tree->args),
				  (tree->on_true & wanted ? CAN_BE_TRUE : 0) |
					  (tree->on_false & wanted ? CAN_BE_FALSE : 0) |
					  (tree->on_null & wanted ? CAN_BE_NULL : 0),
				  bits);
	else if (wanted & CAN_BE_NULL)
	{
		mark_tree(filter, tree, wanted ^ ANY_OUTCOME, bits);
		bitmap_invert(bits, count);
	}
	else if (wanted == CAN_BE_TRUE || wanted == CAN_BE_FALSE)
	{
		bitmap_fill(bits, count, needs_all);
		foreach(cell, tree->args)
		{
			mark_tree(filter, lfirst(cell), wanted, other);
			for (size_t i = 0; i < BITMAP_WORDS(count); i++)
				bits[i] = needs_all ? bits[i] & other[i] : bits[i] | other[i];
		}
	}
	else if (wanted == 0)
		bitmap_fill(bits, count, false);
	else
	{
		mark_tree(filter, tree, CAN_BE_TRUE, bits);
		mark_tree(filter, tree, CAN_BE_FALSE, other);
		for (size_t i = 0; i < BITMAP_WORDS(count); i++)
			bits[i] |= other[i];
	}
}

static void
mark_qual(Filter *filter, const QualState *qual, uint64 *bits)
{
	MemoryContext caller = MemoryContextSwitchTo(filter->context->ecxt_per_tuple_memory);

	mark_tree(filter, qual->tree, CAN_BE_TRUE, bits);
	MemoryContextSwitchTo(caller);
	ResetExprContext(filter->context);
}

bool
filter_vectors(Filter *filter, const Pruner *pruner)
{
	Batch *batch = filter->batch;
	Range rows = {batch_row(batch, 0), batch_row(batch, batch->selection.count - 1) + 1};
	uint64 bits[BATCH_WORDS];

	filter->npending = 0;
	for (int i = 0; i < filter->nquals && batch->selection.count > 0; i++)
	{
		QualState *qual = &filter->quals[i];

		if (pruner != NULL && spans_union(&pruner->verdicts[i], rows) == CAN_BE_TRUE)
			continue;
		if (qual->has_kernel)
		{
			mark_qual(filter, qual, bits);
			batch_narrow(batch, bits);
		}
		else if (!qual->left_to_plan)
			filter->pending[filter->npending++] = qual;
	}
	return filter->npending > 0;
}

bool
filter_skip_kernels(Filter *filter)
{
	filter->npending = 0;
	for (QualState *qual = filter->quals; qual < filter->quals + filter->nquals; qual++)
		if (!qual->has_kernel && !qual->left_to_plan)
			filter->pending[filter->npending++] = qual;
	return filter->npending > 0;
}

/* Where the row's dictionary entry keeps the qual's result, or NULL. */
static uint8 *
find_memo(Filter *filter, QualState *qual, uint32 i)
{
	Batch *batch = filter->batch;
	const Vector *values = batch_column(batch, qual->columns->columns[0], true);

	if (values->codes == NULL || vector_is_null(values, i))
		return NULL;
	if (qual->chunk_serial != batch->chunk_serial)
	{
		memset(buffer_scratch(&qual->memos, values->dictionary->count), MEMO_UNKNOWN,
			   values->dictionary->count);
		qual->chunk_serial = batch->chunk_serial;
	}
	return (uint8 *) qual->memos.data + values->codes[i];
}

static bool
evaluate_qual(Filter *filter, QualState *qual, uint32 i)
{
	ExprContext *context = filter->context;
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool passes;

	batch_fill_slot(filter->batch, qual->columns, i, context->ecxt_scantuple);
	passes = ExecQual(qual->state, context);
	MemoryContextSwitchTo(caller);
	ResetExprContext(context);
	return passes;
}

bool
filter_row(Filter *filter, uint32 i)
{
	CHECK_FOR_INTERRUPTS();
	for (int k = 0; k < filter->npending; k++)
	{
		QualState *qual = filter->pending[k];
		uint8 *memo;

		if (qual->state == NULL)
			prepare_qual(filter, qual);
		memo = qual->by_entry ? find_memo(filter, qual, i) : NULL;
		if (memo != NULL && *memo == MEMO_UNKNOWN)
			*memo = evaluate_qual(filter, qual, i) ? MEMO_PASSES : MEMO_FAILS;
		if (memo != NULL ? *memo == MEMO_FAILS : !evaluate_qual(filter, qual, i))
			return false;
	}
	return true;
}

void
filter_mark(Filter *filter, uint64 *bits)
{
	uint32 count = filter->batch->selection.count;
	uint64 other[BATCH_WORDS];

	filter->npending = 0;
	bitmap_fill(bits, count, true);
	for (int k = 0; k < filter->nquals; k++)
	{
		if (!filter->quals[k].has_kernel)
		{
			filter->pending[filter->npending++] = &filter->quals[k];
			continue;
		}
		mark_qual(filter, &filter->quals[k], other);
		for (size_t i = 0; i < BITMAP_WORDS(count); i++)
			bits[i] &= other[i];
	}
	for (uint32 i = 0; filter->npending > 0 && i < count; i++)
		if (bit_test(bits, i) && !filter_row(filter, i))
			bits[i / 64] ^= UINT64CONST(1) << (i % 64);
}
