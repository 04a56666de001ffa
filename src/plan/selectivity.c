/*
 * selectivity.c
 *	  How many of a file's rows will be read, and how many will pass.
 *
 * The cheap maps have sorted the rows into those that match a leaf, those that do
 * not, and those in doubt.  Only the last are guessed at: within a zone's bounds,
 * values are taken to be spread evenly.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "access/stratnum.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"

#include "plan/selectivity.h"

/* Zones looked at in each stretch of rows in doubt. */
#define SAMPLED_ZONES 16

/* With more values than this, ANALYZE's list of common ones says less than the footer's count. */
#define FEW_DISTINCT 10000

/* Bytes of a string that count towards its place between two others. */
#define PLACED_BYTES 8

struct Guesses
{
	PlannerInfo *root;
	RelOptInfo *rel;
	double shares[FLEXIBLE_ARRAY_MEMBER]; /* by leaf; negative until known */
};

typedef struct Judge
{
	TableFile *file;
	Guesses *guesses;
	Range all;
	double live;
} Judge;

Guesses *
guesses_create(PlannerInfo *root, RelOptInfo *rel, const Conditions *conditions)
{
	int count = list_length(conditions->leaves);
	Guesses *guesses = palloc(offsetof(Guesses, shares) + count * sizeof(double));

	guesses->root = root;
	guesses->rel = rel;
	for (int i = 0; i < count; i++)
		guesses->shares[i] = -1;
	return guesses;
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

static double
fraction(double part, double whole)
{
	double result = part / whole;

	return isnan(result) ? 0.5 : Max(0, Min(result, 1));
}

/* A number that rises with a string, among those made of the bytes from "low" to "high". */
static double
place_bytes(Bytes value, size_t skip, int low, int high)
{
	double place = 0;

	for (size_t i = Min(value.len, skip + PLACED_BYTES); i-- > skip;)
		place = (place + Max(Min((uint8) value.data[i], high), low) - low) / (high - low + 1);
	return place;
}

static double
bytes_below(Bytes min, Bytes max, Bytes key)
{
	Bytes ends[] = {min, max};
	size_t skip = 0;
	int low = UINT8_MAX;
	int high = 0;

	if (bytes_compare(key, min) <= 0 || bytes_compare(key, max) > 0)
		return bytes_compare(key, min) > 0;
	while (skip < Min(min.len, max.len) && min.data[skip] == max.data[skip])
		skip++;
	for (size_t end = 0; end < lengthof(ends); end++)
		for (size_t i = skip; i < Min(ends[end].len, skip + PLACED_BYTES); i++)
		{
			int byte = (uint8) ends[end].data[i];

			low = Min(low, isdigit(byte) ? '0' : byte);
			high = Max(high, isdigit(byte) ? '9' : byte);
		}
	return fraction(place_bytes(key, skip, low, high) - place_bytes(min, skip, low, high),
					place_bytes(max, skip, low, high) - place_bytes(min, skip, low, high));
}

static double
lane_number(const Vector *values, int64 value)
{
	return values->lane == LANE_FLOAT ? key_to_float(value) : (double) value;
}

/* The share of a zone that satisfies an inequality. */
static double
share_of_zone(Leaf *leaf, const Vector *min, const Vector *max, uint32 row)
{
	bool wants_low = leaf->strategy < BTEqualStrategyNumber;
	double below = 0.5;

	if (min->lane != max->lane || min->scale != max->scale)
		return below;
	if (min->lane != LANE_BYTES)
	{
		const IntSet *set = leaf_intset(leaf, min);
		double low = lane_number(min, min->ints[row]);
		double step = min->lane != LANE_FLOAT;

		if (set->count == 0)
			return 0;
		below = fraction((wants_low ? lane_number(min, set->intervals[0].high) + step
									: lane_number(min, set->intervals[0].low)) -
							 low,
						 lane_number(max, max->ints[row]) - low + step);
	}
	else if (leaf->order->kind == ORDER_BYTES)
		below = bytes_below(min->bytes[row], max->bytes[row], leaf->bound.key_bytes[0]);
	else if (leaf->type->form == FORM_STRING)
		below = bytes_below(min->bytes[row], max->bytes[row],
							datum_to_bytes(leaf->type, leaf->bound.keys[0]));
	return wants_low ? below : 1 - below;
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

static double
interpolate(Statistic *bounds, Leaf *leaf, Range rows)
{
	Range zones = partitioning_cover(&bounds->map->zones, rows);
	uint64 count = zones.end - zones.start;
	uint64 samples = Min(count, SAMPLED_ZONES);
	double sum = 0;

	for (uint64 i = 0; i < samples; i++)
	{
		uint64 zone = zones.start + i * count / samples;
		const Run *min = statistic_run(bounds, zone);
		const Run *max = statistic_run(bounds->partner, zone);

		sum += min->present && max->present && min->zones.start == max->zones.start
				   ? share_of_zone(leaf, min->values, max->values, zone - min->zones.start)
				   : 0.5;
	}
	return sum / (double) samples * (double) (rows.end - rows.start);
}

/* The file's rows that match, by the footer's count of each value.  Negative if it has none. */
static double
count_matches(TableFile *file, Leaf *leaf)
{
	const Binding *binding = &file->bindings[leaf->column];
	const StoredColumn *stored = file->footer->columns[binding->stored];
	uint64 bits[BITMAP_WORDS(MAX_RUN_ZONES)];
	ChunkReader *reader;
	double rows = 0;

	if (stored->n_value_rows == 0 || !leaf_has_kernel(leaf) || binding->conversion != NULL)
		return -1;
	reader = reader_create(leaf->type);
	reader_open_memory(reader, &file->file->source, stored->values, stored->n_value_rows);
	leaf_match(leaf, reader_read(reader, &(Selection){.count = stored->n_value_rows}, false), bits);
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

	if (in_file < 0 && leaf->kind == LEAF_COMPARE && leaf->strategy != BTEqualStrategyNumber &&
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

/* -1 if a tree is a known upper limit on a column, 1 if a lower one, else 0. */
static int
limit_side(const Predicate *tree)
{
	const Leaf *leaf = tree->leaf;

	if (leaf == NULL || leaf->kind != LEAF_COMPARE || leaf->negated || leaf->bound.blind)
		return 0;
	return (leaf->strategy > BTEqualStrategyNumber) - (leaf->strategy < BTEqualStrategyNumber);
}

static double tree_share(Judge *judge, const Predicate *tree);

/* Two limits on one column are not independent: the rows that they cut off do not overlap. */
static double
conjunction_share(Judge *judge, List *trees)
{
	const Predicate *open = NULL;
	double open_share = 1;
	double share = 1;
	ListCell *cell;

	foreach(cell, trees)
	{
		const Predicate *tree = lfirst(cell);
		double own = tree_share(judge, tree);

		if (limit_side(tree) == 0)
			share *= own;
		else if (open != NULL && open->leaf->column == tree->leaf->column &&
				 limit_side(open) != limit_side(tree))
		{
			share *= Max(open_share + own - 1, Min(open_share * own, 1 / judge->live));
			open = NULL;
			open_share = 1;
		}
		else
		{
			share *= open_share;
			open = tree;
			open_share = own;
		}
	}
	return share * open_share;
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
	return judge.live > 0 ? conjunction_share(&judge, file->pruner->conditions->trees) : 0;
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

static double
leaf_reach(TableFile *file, Leaf *leaf)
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
			reach = Min(reach, matches >= 0 ? matches / (double) statistic->map->zones.count
											: 1 - pow(1 - statistic->kind->reach(statistic, leaf),
													  Max(leaf->bound.nkeys, 1)));
		}
	return reach;
}

static double
tree_reach(TableFile *file, const Predicate *tree)
{
	double reach = tree->kind != PREDICATE_OR;
	ListCell *cell;

	check_stack_depth();
	if (tree->kind == PREDICATE_LEAF)
		return leaf_reach(file, tree->leaf);
	if (tree->kind == PREDICATE_RECAST && ((tree->on_false | tree->on_null) & CAN_BE_TRUE))
		return 1;

	foreach(cell, tree->args)
	{
		double own = tree_reach(file, lfirst(cell));

		reach = tree->kind == PREDICATE_OR ? reach + (1 - reach) * own : Min(reach, own);
	}
	return reach;
}

double
share_read(TableFile *file, const Conditions *conditions)
{
	return tree_reach(file, &(Predicate){.kind = PREDICATE_AND, .args = conditions->trees});
}
