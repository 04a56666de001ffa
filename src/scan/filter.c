/*
 * filter.c
 *	  Applies quals to a batch: by kernels where it can, and else row by row.
 *
 * Kernels cannot fail, so the quals that have them go first, whatever their order.  Each
 * narrows the batch, so that the next reads its column only for the rows that are left.
 *
 * Any other qual may rely on an earlier one to keep bad rows from it.  So those run in their
 * given order.  They run only on a row that is about to be returned, since under a LIMIT the
 * rest of the batch may never be wanted.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "scan/arguments.h"
#include "scan/filter.h"
#include "settings.h"
#include "types/owned.h"

/* So few are tested sooner than they could be bounded. */
#define FEW_ROWS THRESHOLD("bounded_rows", 64)

typedef struct QualState
{
	VectorExpr *expr;
	bool is_left_to_plan;
	const Leaf *comparison; /* of a column of integers, which the qual is or begins with */

	/* In the present scan. */
	bool has_kernels;
	bool has_run_by_row;
} QualState;

struct Filter
{
	Batch *batch;
	EvalContext *context;
	Arguments *arguments;
	uint64 started_for;	   /* a scan_number */
	MemoryContext garbage; /* of the kernels; made on first need */
	int nquals;
	QualState *quals;
	int nby_row;
	VectorExpr **by_row; /* the quals that are left for filter_row() */
};

List *
filter_compile(const Quals *quals, EvalContext *context)
{
	SharedMatchers shared = {NIL};
	List *compiled = NIL;
	ListCell *cell;

	foreach(cell, quals->leaves)
		shared.matchers = lappend(shared.matchers, ((Leaf *) lfirst(cell))->matcher);
	foreach(cell, quals->exprs)
		compiled = lappend(compiled, bms_is_member(foreach_current_index(cell), quals->untrusted)
										 ? compile_opaque_qual(context, lfirst(cell))
										 : compile_qual(context, lfirst(cell), &shared));
	return compiled;
}

static const Leaf *
as_comparison(const Predicate *predicate, const Schema *schema)
{
	const Condition *condition = predicate->leaf != NULL ? predicate->leaf->condition : NULL;

	if (predicate->kind == PREDICATE_AND)
		return as_comparison(linitial(predicate->args), schema);
	return condition != NULL && condition->kind == CONDITION_COMPARE && !condition->is_negated &&
				   condition->column < schema->count && condition->type->form == FORM_INT
			   ? predicate->leaf
			   : NULL;
}

Filter *
filter_create(const Quals *quals, Batch *batch, EvalContext *context)
{
	Filter *filter = palloc(sizeof(Filter));
	int nquals = list_length(quals->exprs);
	List *compiled = filter_compile(quals, context);

	Assert(context->input == &batch->input);
	*filter = (Filter){.batch = batch,
					   .context = context,
					   .arguments = arguments_create(context, quals),
					   .nquals = nquals,
					   .quals = palloc(nquals * sizeof(QualState)),
					   .by_row = palloc(nquals * sizeof(VectorExpr *))};
	for (int i = 0; i < nquals; i++)
		filter->quals[i] =
			(QualState){list_nth(compiled, i), bms_is_member(i, quals->left_to_plan),
						as_comparison(list_nth(quals->predicates, i), batch->input.schema)};
	return filter;
}

void
filter_start(Filter *filter)
{
	if (filter->started_for == filter->context->scan_number)
		return;
	arguments_evaluate(filter->arguments);
	for (QualState *qual = filter->quals; qual < filter->quals + filter->nquals; qual++)
	{
		qual->has_kernels = zoned_enable_vector_filter && vector_expr_can_select(qual->expr);
		qual->has_run_by_row = false;
	}
	filter->started_for = filter->context->scan_number;
}

void
filter_start_without_arguments(Filter *filter)
{
	arguments_forget(filter->arguments);
	for (QualState *qual = filter->quals; qual < filter->quals + filter->nquals; qual++)
		qual->has_kernels = false;
}

/* Sets the bits of the rows that pass a qual, or leaves it for filter_row() and returns false. */
static bool
try_kernels(Filter *filter, QualState *qual, uint64 *bits)
{
	bool is_done = false;

	Assert(!qual->has_kernels || filter->started_for == filter->context->scan_number);
	if (qual->has_kernels)
	{
		MemoryContext caller;

		if (filter->garbage == NULL)
			filter->garbage = AllocSetContextCreate(filter->context->memory, "zoned kernels",
													ALLOCSET_START_SMALL_SIZES);
		caller = MemoryContextSwitchTo(filter->garbage);
		is_done = vector_expr_select(qual->expr, bits);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(filter->garbage);
	}
	if (!is_done && !qual->is_left_to_plan)
	{
		filter->by_row[filter->nby_row++] = qual->expr;
		qual->has_run_by_row = true;
	}
	return is_done;
}

static bool
is_proved(const Pruner *pruner, int qual, Range rows)
{
	return pruner != NULL && spans_union(&pruner->qual_outcomes[qual], rows) == CAN_BE_TRUE;
}

/* We stop at a qual that does not help: its kernel may leave no row, and the next column unread. */
Range
filter_bound_rows(Filter *filter, const Pruner *pruner, Range rows)
{
	for (int i = 0; i < filter->nquals && rows.end - rows.start > FEW_ROWS; i++)
	{
		const Leaf *leaf = zoned_enable_vector_filter ? filter->quals[i].comparison : NULL;
		const IntSet *set = leaf != NULL ? leaf->matcher->ints : NULL;
		uint64 before = rows.end - rows.start;

		if (is_proved(pruner, i, rows))
			continue;
		if (set == NULL || set->count == 0 || set->slack > 0)
			break;
		rows = batch_bound_rows(
			filter->batch, rows, leaf->condition->column,
			(Envelope){set->intervals[0].low, set->intervals[set->count - 1].high});
		if (rows.end - rows.start == before)
			break;
	}
	return rows;
}

bool
filter_by_kernels(Filter *filter, const Pruner *pruner)
{
	Batch *batch = filter->batch;
	Range rows = {batch_row(batch, 0), batch_row(batch, batch_count(batch) - 1) + 1};
	uint64 bits[BATCH_WORDS];

	filter->nby_row = 0;
	for (int i = 0; i < filter->nquals && batch_count(batch) > 0; i++)
	{
		if (!is_proved(pruner, i, rows) && try_kernels(filter, &filter->quals[i], bits))
			batch_narrow(batch, bits);
	}
	return filter->nby_row > 0;
}

/* We do not know which quals were left for those very rows, so we take all that ever were. */
bool
filter_skip_kernels(Filter *filter)
{
	filter->nby_row = 0;
	for (QualState *qual = filter->quals; qual < filter->quals + filter->nquals; qual++)
		if (qual->has_run_by_row)
			filter->by_row[filter->nby_row++] = qual->expr;
	return filter->nby_row > 0;
}

bool
filter_row(Filter *filter, uint32 i)
{
	CHECK_FOR_INTERRUPTS();
	for (int k = 0; k < filter->nby_row; k++)
		if (!vector_expr_is_true(filter->by_row[k], i))
			return false;
	return true;
}

void
filter_mark(Filter *filter, uint64 *bits)
{
	uint32 count = batch_count(filter->batch);
	uint64 passing[BATCH_WORDS];

	filter->nby_row = 0;
	bitmap_fill(bits, count, true);
	for (int k = 0; k < filter->nquals; k++)
		if (try_kernels(filter, &filter->quals[k], passing))
			for (size_t i = 0; i < BITMAP_WORDS(count); i++)
				bits[i] &= passing[i];

	for (uint32 i = 0; filter->nby_row > 0 && i < count; i++)
		if (bit_test(bits, i) && !filter_row(filter, i))
			bits[i / 64] ^= UINT64CONST(1) << (i % 64);
}
