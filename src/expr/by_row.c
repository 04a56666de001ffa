/*
 * by_row.c
 *	  Has PostgreSQL's executor evaluate what no kernel can.
 *
 * That is done a row at a time, with one saving.  If the expression depends on one column
 * alone, and that has a dictionary, each entry is evaluated only for the first row that has it.
 * Entries are never evaluated for their own sake: a dictionary also holds the values of rows
 * that an earlier qual has rejected, and those might raise an error.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "expr/node.h"
#include "expr/safety.h"
#include "settings.h"
#include "types/builder.h"

/* What is remembered of a dictionary entry. */
#define NOT_EVALUATED 0
#define REJECTED 1	   /* the result was null, or for a qual also false */
#define FIRST_RESULT 2 /* and up: a qual was true, or a value is at this place in the results */

typedef struct RowEvaluator
{
	ExprState *state;
	ColumnSet *columns;
	TupleTableSlot *slot;
	bool is_by_entry;
	bool can_fail;

	/* A uint32 for each entry of the dictionary, and one more for null. */
	ByteBuffer memos;
	uint64 memos_dictionary;
	uint64 memos_scan;

	Builder *results;
	ByteBuffer codes;
	ByteBuffer nulls;
	Vector coded;
} RowEvaluator;

/*
 * Nodes share their slots, since a table may be wide.  One with paths is replaced as more are
 * added.
 */
static TupleTableSlot *
slot_for(EvalContext *context, const ColumnSet *set)
{
	const Schema *schema = context->scope.schema;
	int last = set->count > 0 ? set->columns[set->count - 1] : -1;
	TupleTableSlot **slot = last < schema->count ? &context->row_slot : &context->path_slot;

	if (*slot == NULL || last >= (*slot)->tts_nvalid)
		*slot = last < schema->count ? make_row_slot(schema) : make_slot_with_paths(schema);
	return *slot;
}

void
by_row_prepare(VectorExpr *node)
{
	EvalContext *context = node->context;
	MemoryContext caller = MemoryContextSwitchTo(context->memory);
	RowEvaluator *by_row = palloc0(sizeof(RowEvaluator));
	Bitmapset *attributes = NULL;

	pull_varattnos((Node *) node->expr, context->scope.varno, &attributes);
	by_row->columns = column_set_create(context->scope.schema, attributes);
	by_row->slot = slot_for(context, by_row->columns);
	(void) eval_context_executor(context);
	by_row->state = ExecInitExpr(node->expr, context->parent);
	by_row->is_by_entry = by_row->columns->count == 1 && zoned_enable_vector_filter &&
						  !contain_volatile_functions((Node *) node->expr) &&
						  !contain_subplans((Node *) node->expr);
	by_row->can_fail = !expr_cannot_fail((Node *) node->expr);
	by_row->memos = by_row->codes = by_row->nulls = BUFFER_IN(context->memory);
	if (node->type != NULL)
		by_row->results = builder_create(node->type);
	node->by_row = by_row;
	MemoryContextSwitchTo(caller);
}

void
by_row_release(VectorExpr *node)
{
	RowEvaluator *by_row = node->by_row;

	buffer_free(&by_row->memos);
	buffer_free(&by_row->codes);
	buffer_free(&by_row->nulls);
	by_row->memos_dictionary = 0;
	if (by_row->results != NULL)
		builder_release(by_row->results);
}

static inline RowGuard *
guard_of(const VectorExpr *node)
{
	return node->by_row->can_fail ? node->context->guard : NULL;
}

/* The one column's values if they are coded and worth remembering results for, else NULL. */
static const Vector *
coded_column(const VectorExpr *node)
{
	VectorInput *input = node->context->input;
	const Vector *values;

	if (!node->by_row->is_by_entry || guard_of(node) != NULL)
		return NULL;
	values = input->column(input, node->by_row->columns->columns[0], true);
	return values->codes != NULL ? values : NULL;
}

static uint32 *
clear_memos(RowEvaluator *by_row, const Vector *values)
{
	size_t size = (values->dictionary->count + 1) * sizeof(uint32);

	return memset(buffer_scratch(&by_row->memos, size), NOT_EVALUATED, size);
}

static inline uint32
entry_of(const Vector *values, uint32 i)
{
	return vector_is_null(values, i) ? values->dictionary->count : values->codes[i];
}

/* Call this in the executor's per-tuple memory, and reset that afterwards. */
static inline Datum
evaluate_row(const VectorExpr *node, uint32 i, bool *isnull)
{
	ExprContext *executor = node->context->executor;
	RowGuard *guard = guard_of(node);

	if (node->context->executor_calls != NULL)
		(*node->context->executor_calls)++;
	executor->ecxt_scantuple = node->by_row->slot;
	input_fill_slot(node->context->input, node->by_row->columns, i, executor->ecxt_scantuple);
	if (guard != NULL)
		return guard->evaluate(guard, i, node->by_row->state, executor, isnull);
	return ExecEvalExpr(node->by_row->state, executor, isnull);
}

static inline void
end_row(ExprContext *executor)
{
	if (!executor->ecxt_per_tuple_memory->isReset)
		ResetExprContext(executor);
}

static bool
test_row(const VectorExpr *node, uint32 i)
{
	ExprContext *executor = node->context->executor;
	MemoryContext caller = MemoryContextSwitchTo(executor->ecxt_per_tuple_memory);
	bool isnull;
	Datum result = evaluate_row(node, i, &isnull);

	MemoryContextSwitchTo(caller);
	end_row(executor);
	return !isnull && DatumGetBool(result);
}

bool
vector_expr_is_true(VectorExpr *expr, uint32 i)
{
	const EvalContext *context = expr->context;
	RowEvaluator *by_row;
	const Vector *values;
	uint32 *memo;

	if (expr->by_row == NULL)
		by_row_prepare(expr);
	by_row = expr->by_row;
	values = coded_column(expr);
	if (values == NULL)
		return test_row(expr, i);

	if (by_row->memos_dictionary != context->input->dictionary_serial ||
		by_row->memos_scan != context->scan_number)
	{
		(void) clear_memos(by_row, values);
		by_row->memos_dictionary = context->input->dictionary_serial;
		by_row->memos_scan = context->scan_number;
	}
	memo = (uint32 *) by_row->memos.data + entry_of(values, i);
	if (*memo == NOT_EVALUATED)
		*memo = test_row(expr, i) ? FIRST_RESULT : REJECTED;
	return *memo != REJECTED;
}

/* Adds a row's value to the results, unless it is null.  Returns whether it did. */
static inline bool
add_result(const VectorExpr *node, uint32 i)
{
	bool isnull;
	Datum value = evaluate_row(node, i, &isnull);

	CHECK_FOR_INTERRUPTS();
	if (!isnull)
		builder_add(node->by_row->results, value);
	end_row(node->context->executor);
	return !isnull;
}

static const Vector *
evaluate_each_row(const VectorExpr *node, const uint64 *skip)
{
	for (uint32 i = 0; i < node->context->input->count; i++)
		if ((skip != NULL && bit_test(skip, i)) || !add_result(node, i))
			builder_add_null(node->by_row->results);
	return builder_finish(node->by_row->results);
}

/* The results become the dictionary of a coded vector. */
static const Vector *
evaluate_each_entry(const VectorExpr *node, const Vector *values, const uint64 *skip)
{
	RowEvaluator *by_row = node->by_row;
	uint32 *memos = clear_memos(by_row, values);
	uint32 *codes = buffer_scratch(&by_row->codes, values->count * sizeof(uint32));
	uint64 *nulls = buffer_scratch(&by_row->nulls, BITMAP_WORDS(values->count) * sizeof(uint64));
	bool has_nulls = false;
	const Vector *results;

	bitmap_fill(nulls, values->count, false);
	for (uint32 i = 0; i < values->count; i++)
	{
		uint32 *memo = &memos[entry_of(values, i)];
		bool is_skipped = skip != NULL && bit_test(skip, i);

		if (!is_skipped && *memo == NOT_EVALUATED)
			*memo =
				add_result(node, i) ? FIRST_RESULT + by_row->results->vector.count - 1 : REJECTED;
		codes[i] = *memo >= FIRST_RESULT ? *memo - FIRST_RESULT : 0;
		if (*memo < FIRST_RESULT)
		{
			bit_set(nulls, i);
			has_nulls = true;
		}
	}

	/* A dictionary cannot be empty. */
	if (by_row->results->vector.count == 0)
	{
		for (uint32 i = 0; i < values->count; i++)
			builder_add_null(by_row->results);
		return builder_finish(by_row->results);
	}
	results = builder_finish(by_row->results);
	by_row->coded = (Vector){.count = values->count,
							 .lane = results->lane,
							 .scale = results->scale,
							 .nulls = has_nulls ? nulls : NULL,
							 .codes = codes,
							 .dictionary = results};
	return &by_row->coded;
}

const Vector *
by_row_evaluate(VectorExpr *node, const uint64 *skip)
{
	const Vector *values;
	MemoryContext caller;

	if (node->by_row == NULL)
		by_row_prepare(node);
	builder_reset(node->by_row->results);
	values = coded_column(node);

	caller = MemoryContextSwitchTo(node->context->executor->ecxt_per_tuple_memory);
	values =
		values != NULL ? evaluate_each_entry(node, values, skip) : evaluate_each_row(node, skip);
	MemoryContextSwitchTo(caller);
	return values;
}
