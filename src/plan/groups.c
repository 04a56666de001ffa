/*
 * groups.c
 *	  Estimates how many groups some keys make.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/selfuncs.h"

#include "expr/clock.h"
#include "expr/condition.h"
#include "expr/functions.h"
#include "plan/estimate.h"
#include "plan/groups.h"

/*
 * PostgreSQL assumes that an expression has as many distinct values as its columns.  But people
 * group by an expression in order to merge values, so we scale the estimate by this.  If we are
 * wrong, aggregating in the scan loses little.
 */
#define KEPT_BY_EXPRESSION 0.5

/* The length of a time bucket in microseconds, or zero if that is not known. */
static double
bucket_length(const FuncExpr *call)
{
	static const struct
	{
		const char *stem;
		double seconds;
	} units[] = {{"sec", 1},
				 {"min", SECS_PER_MINUTE},
				 {"hour", SECS_PER_HOUR},
				 {"day", SECS_PER_DAY},
				 {"week", 7 * SECS_PER_DAY},
				 {"mon", DAYS_PER_MONTH * SECS_PER_DAY},
				 {"quarter", 3 * DAYS_PER_MONTH * SECS_PER_DAY},
				 {"year", SECS_PER_YEAR}};
	const Const *unit = linitial(call->args);

	if (call->funcresulttype == DATEOID)
		return USECS_PER_DAY;
	if (!IsA(unit, Const) || unit->constisnull)
		return 0;
	if (unit->consttype == INTERVALOID)
		return (double) DatumGetIntervalP(unit->constvalue)->time +
			   (double) DatumGetIntervalP(unit->constvalue)->day * USECS_PER_DAY;

	for (size_t i = 0; i < lengthof(units); i++)
		if (pg_strncasecmp(TextDatumGetCString(unit->constvalue), units[i].stem,
						   strlen(units[i].stem)) == 0)
			return units[i].seconds * USECS_PER_SEC;
	return 0;
}

/* How many values a field that recurs can have, or zero for any other. */
static double
count_field_values(int field)
{
	switch (field)
	{
		case DTK_MINUTE:
			return MINS_PER_HOUR;
		case DTK_HOUR:
			return HOURS_PER_DAY;
		case DTK_DOW:
		case DTK_ISODOW:
			return 7;
		case DTK_DAY:
			return DAYS_PER_MONTH;
		case DTK_WEEK:
			return DAYS_PER_YEAR / 7;
		case DTK_DOY:
			return DAYS_PER_YEAR;
		case DTK_MONTH:
		case DTK_QUARTER:
			return MONTHS_PER_YEAR;
		default:
			return 0;
	}
}

/* The time that a key puts into buckets, and their length, or NULL if it does not. */
static Node *
bucketed_time(Expr *key, double *length)
{
	Call call = call_in(key);
	const Kernel *kernel = call.known.kernel;

	check_stack_depth();
	if (kernel == &date_cast_kernel || kernel == &time_bucket_kernel)
	{
		*length = bucket_length((FuncExpr *) key);
		return list_nth(call.arguments, kernel->varying_argument);
	}
	if (call.known.ordering == RISES_BY_PRODUCT && IsA(lsecond(call.arguments), Const))
		return bucketed_time(linitial(call.arguments), length);

	/* As in floor(extract(epoch FROM ts) / 300). */
	if (kernel != &rounding_kernel)
		return NULL;
	call = call_in(linitial(call.arguments));
	if ((call.known.ordering != RISES_BY_QUOTIENT &&
		 (call.known.kernel != &arithmetic_kernel || call.known.variant != OPERATION_DIVIDE)) ||
		extracted_field(call_in(linitial(call.arguments))) != DTK_EPOCH)
		return NULL;
	*length = constant_number(lsecond(call.arguments)) * USECS_PER_SEC;
	return lsecond(call_in(linitial(call.arguments)).arguments);
}

/*
 * Estimates the groups of a key such as date_trunc('hour', ts) from the column's range, where
 * PostgreSQL would expect one for each distinct time.  Returns zero for any other key.
 */
static double
count_buckets(RelOptInfo *rel, Expr *key)
{
	const Estimate *estimate = estimate_of(rel);
	double length = 0;
	Node *time = bucketed_time(key, &length);
	int column =
		estimate != NULL && time != NULL ? plain_column(&(Scope){rel->relid}, time) : NO_COLUMN;
	double span;

	if (column == NO_COLUMN || !(length > 0))
		return count_field_values(extracted_field(call_in(key)));
	span = estimate->columns[column].greatest - estimate->columns[column].least;
	return span >= 0 ? 1 + span / length * estimate->scanned / Max(rel->tuples, 1) : 0;
}

/*
 * The distinct values of a jsonb path, by the footer of a file that has it as a field.  Else zero.
 */
static double
count_at_path(RelOptInfo *rel, Expr *key)
{
	PathColumn path;
	ListCell *cell;

	if (!recognize_path(rel->relid, key, &path))
		return 0;
	foreach(cell, estimate_of(rel) != NULL ? estimate_of(rel)->paths : NIL)
		if (path_columns_equal(&((PathEstimate *) lfirst(cell))->path, &path))
			return ((PathEstimate *) lfirst(cell))->distinct;
	return 0;
}

double
count_groups(PlannerInfo *root, RelOptInfo *rel, PathTarget *target)
{
	List *other_keys = NIL;
	bool has_expression = false;
	double groups = 1;
	ListCell *cell;

	foreach(cell, target->exprs)
	{
		double buckets = Max(count_buckets(rel, lfirst(cell)), count_at_path(rel, lfirst(cell)));

		if (buckets > 0)
			groups *= buckets;
		else if (!IsA(lfirst(cell), Aggref))
		{
			other_keys = lappend(other_keys, lfirst(cell));
			has_expression |= IsA(lfirst(cell), OpExpr) || IsA(lfirst(cell), FuncExpr) ||
							  IsA(lfirst(cell), CaseExpr);
		}
	}
	groups = Min(groups * estimate_num_groups(root, other_keys, rel->rows, NULL, NULL), rel->rows);
	return clamp_row_est(has_expression ? groups * KEPT_BY_EXPRESSION : groups);
}
