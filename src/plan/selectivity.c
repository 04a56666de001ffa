/*
 * selectivity.c
 *	  How many of a file's rows will be read, and how many will pass.
 *
 * The cheap maps have sorted the rows into those that match a leaf, those that do
 * not, and those in doubt.  Only the last are guessed at.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/stratnum.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "plan/interpolate.h"
#include "plan/selectivity.h"

/* With more values than this, ANALYZE's list of common ones says less than the footer's count. */
#define FEW_DISTINCT 10000

struct Guesses
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List *judged;						  /* trees that the files can say something about */
	List *others;						  /* the remaining quals */
	double shares[FLEXIBLE_ARRAY_MEMBER]; /* by leaf; negative until known */
};

typedef struct Judge
{
	TableFile *file;
	Guesses *guesses;
	Range all;
	double live;
} Judge;

static bool
is_bound(Leaf *leaf, void *arg)
{
	return !leaf->bound.blind;
}

Guesses *
guesses_create(PlannerInfo *root, RelOptInfo *rel, const Conditions *conditions)
{
	int count = list_length(conditions->leaves);
	Guesses *guesses = palloc(offsetof(Guesses, shares) + count * sizeof(double));

	guesses->root = root;
	guesses->rel = rel;
	guesses->judged = guesses->others = NIL;
	for (int i = 0; i < count; i++)
		guesses->shares[i] = -1;
	for (int i = 0; i < list_length(conditions->trees); i++)
		if (predicate_has_leaf(list_nth(conditions->trees, i), is_bound, NULL))
			guesses->judged = lappend(guesses->judged, list_nth(conditions->trees, i));
		else
			guesses->others = lappend(guesses->others, list_nth(conditions->quals, i));
	return guesses;
}

double
share_passing_others(const Guesses *guesses)
{
	return clauselist_selectivity(guesses->root, guesses->others, (int) guesses->rel->relid,
								  JOIN_INNER, NULL);
}

static double
guess(Guesses *guesses, const Leaf *leaf)
{
	if (guesses->shares[leaf->id] < 0)
		guesses->shares[leaf->id] = clause_selectivity(guesses->root, (Node *) leaf->expr,
													   (int) guesses->rel->relid, JOIN_INNER, NULL);
	return guesses->shares[leaf->id];
}

static bool
is_analyzed(const Guesses *guesses, const Leaf *leaf)
{
	Oid table = planner_rt_fetch(guesses->rel->relid, guesses->root)->relid;

	return SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(table),
								 Int16GetDatum(leaf->column + 1), BoolGetDatum(false));
}

/* The finest min and max that have been consulted. */
static Statistic *
find_bounds(TableFile *file, const Leaf *leaf)
{
	const Binding *binding = &file->bindings[leaf->column];
	Statistic *finest = NULL;

	for (int i = SUMMARY_MAP; i < file->pruner->nmaps; i++)
	{
		ZoneMap *map = i == SUMMARY_MAP ? file->pruner->summary : file->pruner->maps[i];
		Statistic *min = i == SUMMARY_MAP || map->columns != NIL
							 ? zone_map_find(map, binding, &min_kind, leaf->order->basis)
							 : NULL;

		if (min != NULL && min->partner != NULL &&
			(finest == NULL || map->zones.count > finest->map->zones.count))
			finest = min;
	}
	return finest;
}

/* The file's rows that match, by the footer's count of each value.  Negative if it has none. */
static double
count_matches(TableFile *file, Leaf *leaf)
{
	const Binding *binding = &file->bindings[leaf->column];
	const StoredColumn *stored = file->footer->columns[binding->stored];
	uint64 bits[BITMAP_WORDS(MAX_RUN_ZONES)];
	double rows = 0;

	if (stored->n_value_rows == 0 || !leaf_has_kernel(leaf) || binding->conversion != NULL)
		return -1;
	leaf_match(leaf, read_counted_values(leaf->type, &file->file->source, stored), bits);
	for (size_t i = 0; i < stored->n_value_rows; i++)
		rows += bit_test(bits, i) ? (double) stored->value_rows[i] : 0;
	return rows;
}

/* The file's rows that match, or a negative number if the footer cannot say. */
static double
matches_in_file(Judge *judge, Leaf *leaf, const StoredColumn *stored)
{
	double counted = leaf->bound.possible & MAY_MATCH ? count_matches(judge->file, leaf) : 0;

	if (counted >= 0)
		return counted;
	if (leaf->strategy != BTEqualStrategyNumber ||
		(leaf->bound.ints != NULL && leaf->bound.ints->points == NULL) ||
		(stored->distinct <= FEW_DISTINCT && is_analyzed(judge->guesses, leaf)))
		return -1;
	return (double) (judge->all.end - stored->null_count) * leaf->bound.nkeys /
		   (double) Max(stored->distinct, 1);
}

static uint8
keep_live(uint8 facts, uint8 outcomes)
{
	return outcomes & CAN_BE_TRUE ? facts : 0;
}

/* The share of the live rows that match, or a negative number if PostgreSQL's guess is as good. */
static double
share_matching(Judge *judge, Leaf *leaf, const StoredColumn *stored, const Spans *live_facts)
{
	const Spans *facts = &judge->file->pruner->facts[leaf->id];
	double possible = (double) spans_tally(facts, judge->all, MAY_MATCH);
	double in_file = matches_in_file(judge, leaf, stored);
	double present = 1 - (double) stored->null_count / (double) judge->all.end;
	Statistic *bounds = NULL;
	double rows = 0;

	if (in_file < 0 && can_interpolate(leaf) &&
		(spans_count(facts) > 1 || !is_analyzed(judge->guesses, leaf)))
		bounds = find_bounds(judge->file, leaf);
	if (in_file < 0 && bounds == NULL)
	{
		if (leaf->negated)
			return -1;
		in_file = guess(judge->guesses, leaf) * (double) judge->all.end;
	}

	for (size_t i = 0; i < spans_count(live_facts); i++)
	{
		Facts fact = spans_at(live_facts, i).mark;
		Range range = spans_rows(live_facts, i);
		double length = (double) (range.end - range.start);

		if (!(fact & MAY_MATCH))
			continue;
		if (!(fact & (MAY_MISS | MAY_BE_UNKNOWN)))
			rows += length * (fact & MAY_BE_NULL ? present : 1);
		else if (bounds != NULL)
			rows += interpolate(bounds, leaf, range) * (fact & MAY_BE_NULL ? present : 1);
		else
			rows += length * fraction(in_file, possible);
	}
	return rows / judge->live;
}

static double
leaf_share(Judge *judge, Leaf *leaf)
{
	const Bound *bound = &leaf->bound;
	const Spans *facts = &judge->file->pruner->facts[leaf->id];
	Spans live_facts = BUFFER_IN(CurrentMemoryContext);
	const StoredColumn *stored;
	Outcomes outcomes;
	double nulls;
	double matches;

	if (bound->blind)
		return guess(judge->guesses, leaf);

	buffer_append(&live_facts, facts->data, facts->len);
	spans_merge(&live_facts, &judge->file->pruner->live, keep_live);
	outcomes = leaf_outcomes(leaf, spans_union(&live_facts, judge->all));
	if (outcomes == CAN_BE_TRUE || !(outcomes & CAN_BE_TRUE))
		return outcomes == CAN_BE_TRUE;
	if (judge->file->bindings[leaf->column].stored == NOT_STORED)
		return guess(judge->guesses, leaf);

	stored = judge->file->footer->columns[judge->file->bindings[leaf->column].stored];
	matches = share_matching(judge, leaf, stored, &live_facts);
	if (matches < 0)
		return guess(judge->guesses, leaf);
	nulls = fraction((double) stored->null_count,
					 (double) spans_tally(facts, judge->all, MAY_BE_NULL)) *
			(double) spans_tally(&live_facts, judge->all, MAY_BE_NULL) / judge->live;

	return Min((bound->on_match == CAN_BE_TRUE ? matches : 0) +
				   (bound->on_miss == CAN_BE_TRUE ? Max(1 - matches - nulls, 0) : 0) +
				   (bound->on_null == CAN_BE_TRUE ? nulls : 0),
			   1);
}

/* -1 if a tree is an upper limit on a column, 1 if a lower one, else 0. */
static int
limit_side(const Predicate *tree)
{
	const Leaf *leaf = tree->leaf;

	if (leaf == NULL || leaf->kind != LEAF_COMPARE || leaf->negated)
		return 0;
	return (leaf->strategy > BTEqualStrategyNumber) - (leaf->strategy < BTEqualStrategyNumber);
}

static double tree_share(Judge *judge, const Predicate *tree);

/* The tightest limits on one column, as shares of the rows. */
typedef struct Limits
{
	int column;
	double sides[2];
} Limits;

static void
add_limit(List **limits, const Predicate *tree, double share)
{
	Limits *found = NULL;
	ListCell *cell;

	foreach(cell, *limits)
		if (((Limits *) lfirst(cell))->column == tree->leaf->column)
			found = lfirst(cell);
	if (found == NULL)
	{
		found = palloc(sizeof(Limits));
		*found = (Limits){tree->leaf->column, {1, 1}};
		*limits = lappend(*limits, found);
	}
	found->sides[limit_side(tree) > 0] = Min(found->sides[limit_side(tree) > 0], share);
}

/* Two limits on one column are not independent: the rows that they cut off do not overlap. */
static double
conjunction_share(Judge *judge, List *trees)
{
	List *limits = NIL;
	double share = 1;
	ListCell *cell;

	foreach(cell, trees)
	{
		const Predicate *tree = lfirst(cell);

		if (limit_side(tree) == 0 || tree->leaf->bound.blind)
			share *= tree_share(judge, tree);
		else
			add_limit(&limits, tree, tree_share(judge, tree));
	}
	foreach(cell, limits)
	{
		const double *sides = ((Limits *) lfirst(cell))->sides;

		share *= Max(sides[0] + sides[1] - 1, Min(sides[0] * sides[1], 1 / judge->live));
	}
	return share;
}

static double
tree_share(Judge *judge, const Predicate *tree)
{
	double share = 0;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (tree->kind)
	{
		case PREDICATE_LEAF:
			return leaf_share(judge, tree->leaf);
		case PREDICATE_AND:
			return conjunction_share(judge, tree->args);
		case PREDICATE_OR:
			foreach(cell, tree->args)
				share += (1 - share) * tree_share(judge, lfirst(cell));
			return share;
		default:
			share = tree_share(judge, linitial(tree->args));
			return (tree->on_true == CAN_BE_TRUE ? share : 0) +
				   (tree->on_false == CAN_BE_TRUE ? 1 - share : 0);
	}
}

double
share_passing(TableFile *file, Guesses *guesses)
{
	Judge judge = {file, guesses, {0, file->footer->rows}};

	judge.live = (double) spans_tally(&file->pruner->live, judge.all, CAN_BE_TRUE);
	return judge.live > 0 ? conjunction_share(&judge, guesses->judged) : 0;
}

/* Under an OR, rows are live that the cheap maps have ruled out for this leaf. */
static double
share_still_possible(const Pruner *pruner, const Leaf *leaf)
{
	const Spans *facts = &pruner->facts[leaf->id];
	uint64 possible = 0;

	for (size_t i = 0; i < spans_count(facts); i++)
		if (leaf_outcomes(leaf, spans_at(facts, i).mark) & CAN_BE_TRUE)
			possible += spans_tally(&pruner->live, spans_rows(facts, i), CAN_BE_TRUE);
	return fraction(
		(double) possible,
		(double) spans_tally(&pruner->live, (Range){0, pruner->footer->rows}, CAN_BE_TRUE));
}

/*
 * The share of a file's zones that hold some value, which lies in one of so many files.
 *
 * A statistic's reach is for a value of its own file: the one zone that is sure to have it,
 * and each other zone with some chance.  We take the zones of other files to have that same
 * chance.  So an id is looked for in one zone of the whole table, and not in one of each file.
 */
static double
reach_among_files(Statistic *statistic, Leaf *leaf, double files)
{
	double zones = (double) statistic->map->zones.count;
	double chance;

	if (zones > 1)
		chance = Max(statistic->kind->reach(statistic, leaf) * zones - 1, 0) / (zones - 1);
	else
		chance = is_id_like(statistic->map->footer, statistic->column) ? 0 : 1;
	return chance + (1 - chance) / (zones * files);
}

static double
leaf_reach(TableFile *file, Leaf *leaf, double files, double limit_share)
{
	List *own_leaves = file->pruner->conditions->leaves;
	bool is_own = leaf->id < list_length(own_leaves) && list_nth(own_leaves, leaf->id) == leaf;
	double reach = is_own ? share_still_possible(file->pruner, leaf) : 1;
	ListCell *cell;

	for (int map = 0; !leaf->negated && map < file->pruner->nmaps; map++)
		foreach(cell, pruner_statistics(file->pruner, map, leaf))
		{
			Statistic *statistic = lfirst(cell);
			double matches;

			if (statistic->kind->reach == NULL ||
				(!leaf->bound.blind && statistic->kind->value_type != NULL))
				continue;
			matches = count_matches(file, leaf);
			if (limit_side(&(Predicate){.leaf = leaf}) != 0)
				reach = Min(reach, reach_among_files(statistic, leaf, files) + limit_share);
			else
				reach =
					Min(reach, matches >= 0 ? matches / (double) statistic->map->zones.count
											: 1 - pow(1 - reach_among_files(statistic, leaf, files),
													  Max(leaf->bound.nkeys, 1)));
		}
	return reach;
}

static double
tree_reach(TableFile *file, const Predicate *tree, double files)
{
	double reach = tree->kind != PREDICATE_OR;
	Bitmapset *limited[2] = {NULL, NULL}; /* columns with an upper and with a lower limit */
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
		return leaf_reach(file, tree->leaf, files, DEFAULT_INEQ_SEL);
	if (tree->kind == PREDICATE_RECAST && ((tree->on_false | tree->on_null) & CAN_BE_TRUE))
		return 1;

	foreach(cell, tree->args)
	{
		const Predicate *arg = lfirst(cell);
		int side = tree->kind == PREDICATE_AND ? limit_side(arg) : 0;
		double own = side != 0 && bms_is_member(arg->leaf->column, limited[side < 0])
						 ? leaf_reach(file, arg->leaf, files, DEFAULT_RANGE_INEQ_SEL)
						 : tree_reach(file, arg, files);

		if (side != 0)
			limited[side > 0] = bms_add_member(limited[side > 0], arg->leaf->column);
		reach = tree->kind == PREDICATE_OR ? reach + (1 - reach) * own : Min(reach, own);
	}
	return reach;
}

double
share_read(TableFile *file, const Conditions *conditions, double files)
{
	return tree_reach(file, &(Predicate){.kind = PREDICATE_AND, .args = conditions->trees}, files);
}
