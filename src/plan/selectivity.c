/*
 * selectivity.c
 *	  How many of a file's rows will be read, and how many will pass.
 *
 * By now the cheap statistics have divided the file's rows, for each leaf, into those that match,
 * those that do not, and those in doubt.  Only the last need a guess.  For that we prefer the
 * footer's counts of values, then interpolation between bounds, then PostgreSQL's own estimate.
 *
 * The first part of this file estimates the rows that pass.  The second estimates the rows that are
 * read, from each statistic's "hit rate": the share of zones that it fails to prune.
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

#include "expr/paths.h"
#include "plan/interpolate.h"
#include "plan/selectivity.h"

struct Guesses
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List *from_files;					  /* predicates with a leaf whose argument is known */
	List *others;						  /* the remaining quals */
	double shares[FLEXIBLE_ARRAY_MEMBER]; /* by leaf; negative until known */
};

/* A file on which the cheap maps have been run. */
typedef struct PrunedFile
{
	TableFile *file;
	Guesses *guesses;
	Range all;
	double live; /* how many of its rows */
} PrunedFile;

static bool
has_argument(const Leaf *leaf)
{
	return leaf->matcher->is_usable;
}

Guesses *
guesses_create(PlannerInfo *root, RelOptInfo *rel, const Quals *quals, const Leaf *apart)
{
	int count = list_length(quals->leaves);
	Guesses *guesses = palloc(offsetof(Guesses, shares) + count * sizeof(double));

	guesses->root = root;
	guesses->rel = rel;
	guesses->from_files = guesses->others = NIL;
	for (int i = 0; i < count; i++)
		guesses->shares[i] = -1;
	for (int i = 0; i < list_length(quals->predicates); i++)
		if (predicate_has_leaf(list_nth(quals->predicates, i), has_argument))
			guesses->from_files = lappend(guesses->from_files, list_nth(quals->predicates, i));
		else if (apart == NULL || ((Predicate *) list_nth(quals->predicates, i))->leaf != apart)
			guesses->others = lappend(guesses->others, list_nth(quals->exprs, i));
	return guesses;
}

double
share_passing_others(const Guesses *guesses)
{
	return clauselist_selectivity(guesses->root, guesses->others, (int) guesses->rel->relid,
								  JOIN_INNER, NULL);
}

static double
postgres_selectivity(Guesses *guesses, const Leaf *leaf)
{
	if (guesses->shares[leaf->id] < 0)
		guesses->shares[leaf->id] =
			clause_selectivity(guesses->root, (Node *) leaf->condition->expr,
							   (int) guesses->rel->relid, JOIN_INNER, NULL);
	return guesses->shares[leaf->id];
}

static bool
is_analyzed(const Guesses *guesses, const Leaf *leaf)
{
	Oid table = planner_rt_fetch(guesses->rel->relid, guesses->root)->relid;

	return SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(table),
								 Int16GetDatum(leaf->condition->column + 1), BoolGetDatum(false));
}

typedef struct BoundsSearch
{
	const Binding *binding;
	const char *basis;
} BoundsSearch;

/* A map that pruning has not consulted is passed over, since reading it would slow planning. */
static bool
has_bounds(ZoneMap *map, void *arg)
{
	const BoundsSearch *search = arg;
	Statistic *min = map->position == SUMMARY_MAP || map->columns != NIL
						 ? zone_map_find(map, search->binding, &min_kind, search->basis)
						 : NULL;

	return min != NULL && min->partner != NULL;
}

/* The finest min whose partner is a max, or NULL. */
static Statistic *
find_bounds(TableFile *file, const Leaf *leaf)
{
	BoundsSearch search = {&file->bindings[leaf->condition->column], leaf->condition->order->basis};
	ZoneMap *map = finest_map(&file->maps, has_bounds, &search);

	return map != NULL ? zone_map_find(map, search.binding, &min_kind, search.basis) : NULL;
}

/* The file's rows that match, by the footer's count of each value.  Negative if it has none. */
static double
count_matches(TableFile *file, Leaf *leaf)
{
	const Binding *binding = &file->bindings[leaf->condition->column];
	const StoredColumn *stored = file->footer->columns[binding->stored];
	uint64 bits[BITMAP_WORDS(MAX_RUN_ZONES)];
	double rows = 0;

	if (stored->n_value_rows == 0 || !matcher_has_kernel(leaf->matcher) ||
		binding->conversion != NULL)
		return -1;
	matcher_match(leaf->matcher,
				  read_counted_values(leaf->condition->type, &file->file->source, stored), bits);
	for (size_t i = 0; i < stored->n_value_rows; i++)
		rows += bit_test(bits, i) ? (double) stored->value_rows[i] : 0;
	return rows;
}

/* The file's rows that match, or a negative number if the footer cannot say. */
static double
matches_in_file(PrunedFile *pruned, Leaf *leaf, const StoredColumn *stored)
{
	double counted = leaf->matcher->possible & MAY_MATCH ? count_matches(pruned->file, leaf) : 0;

	if (counted >= 0)
		return counted;
	if (leaf->condition->strategy != BTEqualStrategyNumber ||
		(leaf->matcher->ints != NULL && leaf->matcher->ints->points == NULL) ||
		(stored->distinct <= FEW_DISTINCT && is_analyzed(pruned->guesses, leaf)))
		return -1;
	return (double) (pruned->all.end - stored->null_count) * leaf->matcher->nkeys /
		   (double) Max(stored->distinct, 1);
}

static uint8
keep_live(uint8 kinds, uint8 outcomes)
{
	return outcomes & CAN_BE_TRUE ? kinds : 0;
}

/* The share of the live rows that match, or a negative number if PostgreSQL's guess is as good. */
static double
share_matching(PrunedFile *pruned, Leaf *leaf, const StoredColumn *stored, const Spans *live_kinds)
{
	const Spans *kinds = &pruned->file->pruner->row_kinds[leaf->id];
	double possible = (double) spans_count_rows(kinds, pruned->all, MAY_MATCH);
	double in_file = matches_in_file(pruned, leaf, stored);
	double present = 1 - (double) stored->null_count / (double) pruned->all.end;
	Statistic *bounds = NULL;
	double rows = 0;

	if (in_file < 0 && can_interpolate(leaf) &&
		(spans_count(kinds) > 1 || !is_analyzed(pruned->guesses, leaf)))
		bounds = find_bounds(pruned->file, leaf);
	if (in_file < 0 && bounds == NULL)
	{
		if (leaf->condition->is_negated)
			return -1;
		in_file = postgres_selectivity(pruned->guesses, leaf) * (double) pruned->all.end;
	}

	for (size_t i = 0; i < spans_count(live_kinds); i++)
	{
		RowKinds kind = spans_at(live_kinds, i).mark;
		Range range = spans_rows(live_kinds, i);
		double length = (double) (range.end - range.start);

		if (!(kind & MAY_MATCH))
			continue;
		if (!(kind & (MAY_MISS | MAY_BE_UNKNOWN)))
			rows += length * (kind & MAY_BE_NULL ? present : 1);
		else if (bounds != NULL)
			rows += interpolate(bounds, leaf, range) * (kind & MAY_BE_NULL ? present : 1);
		else
			rows += length * fraction(in_file, possible);
	}
	return rows / pruned->live;
}

/* "@>" tests the type at a path beside its value, and nearly every row with that value passes. */
static bool
is_test_of_type(const TableFile *file, const Leaf *leaf)
{
	const PathColumn *path = leaf->condition->kind == CONDITION_COMPARE
								 ? file->bindings[leaf->condition->column].column->path
								 : NULL;

	return path != NULL && path->form == AS_TYPE && !leaf->condition->is_negated;
}

/* The share of the live rows for which a leaf is true. */
static double
leaf_share(PrunedFile *pruned, Leaf *leaf)
{
	const Matcher *matcher = leaf->matcher;
	const Spans *kinds = &pruned->file->pruner->row_kinds[leaf->id];
	Spans live_kinds = BUFFER_IN(CurrentMemoryContext);
	const StoredColumn *stored;
	Outcomes outcomes;
	double nulls;
	double matches;

	if (!matcher->is_usable)
		return postgres_selectivity(pruned->guesses, leaf);
	if (is_test_of_type(pruned->file, leaf))
		return 1;

	buffer_append(&live_kinds, kinds->data, kinds->len);
	spans_merge(&live_kinds, &pruned->file->pruner->live, keep_live);
	outcomes = matcher_outcomes(leaf->matcher, spans_union(&live_kinds, pruned->all));
	if (outcomes == CAN_BE_TRUE || !(outcomes & CAN_BE_TRUE))
		return outcomes == CAN_BE_TRUE;
	if (pruned->file->bindings[leaf->condition->column].stored == NOT_STORED)
		return postgres_selectivity(pruned->guesses, leaf);

	stored = pruned->file->footer->columns[pruned->file->bindings[leaf->condition->column].stored];
	matches = share_matching(pruned, leaf, stored, &live_kinds);
	if (matches < 0)
		return postgres_selectivity(pruned->guesses, leaf);
	nulls = fraction((double) stored->null_count,
					 (double) spans_count_rows(kinds, pruned->all, MAY_BE_NULL)) *
			(double) spans_count_rows(&live_kinds, pruned->all, MAY_BE_NULL) / pruned->live;

	return Min((matcher->on_match == CAN_BE_TRUE ? matches : 0) +
				   (matcher->on_miss == CAN_BE_TRUE ? Max(1 - matches - nulls, 0) : 0) +
				   (matcher->on_null == CAN_BE_TRUE ? nulls : 0),
			   1);
}

/* -1 if a tree is an upper limit on a column, 1 if a lower one, else 0. */
static int
limit_side(const Predicate *tree)
{
	const Leaf *leaf = tree->leaf;

	if (leaf == NULL || leaf->condition->kind != CONDITION_COMPARE || leaf->condition->is_negated)
		return 0;
	return (leaf->condition->strategy > BTEqualStrategyNumber) -
		   (leaf->condition->strategy < BTEqualStrategyNumber);
}

static double tree_share(PrunedFile *pruned, const Predicate *tree);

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
		if (((Limits *) lfirst(cell))->column == tree->leaf->condition->column)
			found = lfirst(cell);
	if (found == NULL)
	{
		found = palloc(sizeof(Limits));
		*found = (Limits){tree->leaf->condition->column, {1, 1}};
		*limits = lappend(*limits, found);
	}
	found->sides[limit_side(tree) > 0] = Min(found->sides[limit_side(tree) > 0], share);
}

/* Two limits on one column are not independent: the rows that they cut off do not overlap. */
static double
conjunction_share(PrunedFile *pruned, List *trees)
{
	List *limits = NIL;
	double share = 1;
	ListCell *cell;

	foreach(cell, trees)
	{
		const Predicate *tree = lfirst(cell);

		if (limit_side(tree) == 0 || tree->is_repeat || !tree->leaf->matcher->is_usable)
			share *= tree_share(pruned, tree);
		else
			add_limit(&limits, tree, tree_share(pruned, tree));
	}
	foreach(cell, limits)
	{
		const double *sides = ((Limits *) lfirst(cell))->sides;

		share *= Max(sides[0] + sides[1] - 1, Min(sides[0] * sides[1], 1 / pruned->live));
	}
	return share;
}

static double
tree_share(PrunedFile *pruned, const Predicate *tree)
{
	double share = 0;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (tree->is_repeat)
		return 1;
	switch (tree->kind)
	{
		case PREDICATE_LEAF:
			return leaf_share(pruned, tree->leaf);
		case PREDICATE_AND:
			return conjunction_share(pruned, tree->args);
		case PREDICATE_OR:
			foreach(cell, tree->args)
				share += (1 - share) * tree_share(pruned, lfirst(cell));
			return share;
		default:
			share = tree_share(pruned, linitial(tree->args));
			return (tree->table.on_true == CAN_BE_TRUE ? share : 0) +
				   (tree->table.on_false == CAN_BE_TRUE ? 1 - share : 0);
	}
}

double
share_passing(TableFile *file, Guesses *guesses)
{
	PrunedFile pruned = {file, guesses, {0, file->footer->rows}};

	pruned.live = (double) spans_count_rows(&file->pruner->live, pruned.all, CAN_BE_TRUE);
	return pruned.live > 0 ? conjunction_share(&pruned, guesses->from_files) : 0;
}

/* The share of live rows that may satisfy a leaf.  Under an OR, that need not be all of them. */
static double
share_still_possible(const Pruner *pruner, const Leaf *leaf)
{
	const Spans *kinds = &pruner->row_kinds[leaf->id];
	uint64 possible = 0;

	for (size_t i = 0; i < spans_count(kinds); i++)
		if (matcher_outcomes(leaf->matcher, spans_at(kinds, i).mark) & CAN_BE_TRUE)
			possible += spans_count_rows(&pruner->live, spans_rows(kinds, i), CAN_BE_TRUE);
	return fraction(
		(double) possible,
		(double) spans_count_rows(&pruner->live, (Range){0, pruner->footer->rows}, CAN_BE_TRUE));
}

/*
 * The share of a file's zones that hold some value, which lies in one of so many files.
 *
 * A statistic's hit rate is for a value of its own file: the one zone that is sure to have it,
 * and each other zone with some chance.  We take the zones of other files to have that same
 * chance.  So an id is looked for in one zone of the whole table, and not in one of each file.
 */
static double
hit_rate_among_files(Statistic *statistic, Leaf *leaf, double files)
{
	double zones = (double) statistic->map->zones.count;
	double chance;

	if (zones > 1)
		chance = Max(statistic->kind->hit_rate(statistic, leaf) * zones - 1, 0) / (zones - 1);
	else
		chance = is_id_like(statistic->map->footer, statistic->column) ? 0 : 1;
	return chance + (1 - chance) / (zones * files);
}

/* The share of live rows that are read for a leaf.  limit_share is an inequality's selectivity. */
static double
leaf_hit_rate(TableFile *file, Leaf *leaf, double files, double limit_share)
{
	List *own_leaves = file->pruner->quals->leaves;
	bool is_own = leaf->id < list_length(own_leaves) && list_nth(own_leaves, leaf->id) == leaf;
	double rate = is_own ? share_still_possible(file->pruner, leaf) : 1;
	ListCell *cell;

	for (int map = 0; !leaf->condition->is_negated && map < file->maps.count; map++)
		foreach(cell, pruner_statistics(file->pruner, map, leaf))
		{
			Statistic *statistic = lfirst(cell);
			double matches;

			/* Skip a statistic that the planner has already pruned with. */
			if (statistic->kind->hit_rate == NULL ||
				(leaf->matcher->is_usable && statistic->kind->value_type != NULL))
				continue;
			matches = count_matches(file, leaf);
			if (statistic->kind == &locate_kind && statistic->descriptor->locator->n_common > 0 &&
				matches > COMMON_SHARE * (double) file->footer->rows)
				continue;
			if (limit_side(&(Predicate){.leaf = leaf}) != 0)
				rate = Min(rate, hit_rate_among_files(statistic, leaf, files) + limit_share);
			else
				rate = Min(rate, matches >= 0
									 ? matches / (double) statistic->map->zones.count
									 : 1 - pow(1 - hit_rate_among_files(statistic, leaf, files),
											   Max(leaf->matcher->nkeys, 1)));
		}
	return rate;
}

static double
tree_hit_rate(TableFile *file, const Predicate *tree, double files)
{
	double rate = tree->kind != PREDICATE_OR;
	Bitmapset *limited[2] = {NULL, NULL}; /* columns with an upper and with a lower limit */
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
		return leaf_hit_rate(file, tree->leaf, files, DEFAULT_INEQ_SEL);
	if (tree->kind == PREDICATE_TRUTH_TEST &&
		((tree->table.on_false | tree->table.on_null) & CAN_BE_TRUE))
		return 1;

	foreach(cell, tree->args)
	{
		const Predicate *arg = lfirst(cell);
		int side = tree->kind == PREDICATE_AND ? limit_side(arg) : 0;
		double own = side != 0 && bms_is_member(arg->leaf->condition->column, limited[side < 0])
						 ? leaf_hit_rate(file, arg->leaf, files, DEFAULT_RANGE_INEQ_SEL)
						 : tree_hit_rate(file, arg, files);

		if (side != 0)
			limited[side > 0] = bms_add_member(limited[side > 0], arg->leaf->condition->column);
		rate = tree->kind == PREDICATE_OR ? rate + (1 - rate) * own : Min(rate, own);
	}
	return rate;
}

double
share_read(TableFile *file, const Quals *quals, double files)
{
	return tree_hit_rate(file, &(Predicate){.kind = PREDICATE_AND, .args = quals->predicates},
						 files);
}
