/*
 * choose.c
 *	  Chooses maps for a file when the user has specified none.
 *
 * We look at a sample, the file's first rows.  The map "fine" has bounds, null counts and sums.
 * These cost next to nothing, so every scalar column gets them.  "sets" is for columns with few
 * distinct values.  "ids" has Bloom filters, which are large.  They go only to columns that look
 * like ids, where bounds are of no use, and only as far as a budget allows.
 *
 * Those filters have coarse zones, so that a search reads few of them.  But each hit then costs a
 * whole zone of ids.  So a last map, "fine_ids", has a small filter for each chunk.  It is read
 * only under a hit, and can therefore afford more false positives.
 *
 * The user may say that some columns are looked up, as an index does.  If bounds will not serve one
 * of those, it gets a locator whatever that costs, in "rows" or in "near".  It leaves out the
 * values that a scan finds sooner, so one for a status has only the rare ones.  Locators come
 * first, since they leave other maps little to do.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "codec/bloom.h"
#include "expr/key_part.h"
#include "format/limits.h"
#include "write/choose.h"

#define FINE_ZONE THRESHOLD("fine_zone", BATCH_ROWS)
#define COARSE_ZONE ((SAMPLE_ROWS + 1) / 2)

/* The most distinct values for a set.  It is half a set's capacity, as later rows bring more. */
#define FEW_VALUES THRESHOLD("few_values", 32)

/* A column with a value of more bytes than this gets neither a set nor a filter. */
#define SHORT_VALUE 64

/* The sample is cut in this many pieces, to see whether their bounds overlap. */
#define PIECES 8

/* The filters' budget, as a share of the data.  The rest of MAPS_SHARE is for other maps. */
#define FILTERS_SHARE 0.085

/* False positive rates, tried in turn until the filters fit. */
static const double fpp_choices[] = {0.001, 0.01, 0.05};

/* Of the fine filters.  Each key of an IN list has this chance in each chunk under a hit. */
#define FINE_FPP 0.004

/*
 * The zones of "near".  So many short values lie in a page or two, and cost little more than one.
 */
#define NEAR_ZONE THRESHOLD("near_zone", 64)

/* Integers are located row by row, unless that takes so many times the postings. */
#define MOST_ROWS_PER_POSTING 4

/* A key of several parts must tell apart so many times the values that its best part does. */
#define LEAST_GAIN_OF_KEY 8

/* A column that would gain from a Bloom filter. */
typedef struct Candidate
{
	char *name;
	bool named_as_id;
	uint32 distinct[2]; /* in each half of the sample */
	uint32 fine_keys;
} Candidate;

typedef struct SampleStats
{
	uint32 distinct;
	uint32 halves[2]; /* distinct values in each half of the sample */
	uint32 in_both;	  /* distinct values that occur in both halves */
	uint32 fine_keys; /* distinct values, summed over fine zones */
	uint32 near_keys; /* the same over those of "near" */
	size_t longest;
	bool has_prose; /* spaces or slashes: a message or a path, not an id */
} SampleStats;

static SampleStats
measure_sample(const ValueType *type, const Vector *values)
{
	Interner *seen = interner_create(CurrentMemoryContext);
	uint8 *halves = palloc0(values->count);
	uint32 *last_row = palloc(values->count * sizeof(uint32)); /* of each id */
	uint32 fine_zone = FINE_ZONE;
	uint32 near_zone = NEAR_ZONE;
	SampleStats stats = {0};

	for (uint32 row = 0; row < values->count && stats.longest <= SHORT_VALUE; row++)
	{
		int half = row >= values->count / 2;
		uint32 fine_start = row - row % fine_zone;
		uint32 near_start = row - row % near_zone;
		uint32 id;

		if (vector_is_null(values, row))
			continue;
		if (values->lane == LANE_BYTES)
		{
			Bytes value = order_key(&(Order){.trim = type->oid == BPCHAROID}, values->bytes[row]);

			stats.longest = Max(stats.longest, value.len);
			stats.has_prose |= type->form == FORM_STRING && (memchr(value.data, ' ', value.len) ||
															 memchr(value.data, '/', value.len));
			id = intern_int(seen, (int64) hash_stored_bytes(value));
		}
		else
			id = intern_int(seen, values->ints[row]);

		stats.fine_keys += halves[id] == 0 || last_row[id] < fine_start;
		stats.near_keys += halves[id] == 0 || last_row[id] < near_start;
		last_row[id] = row;
		if (!(halves[id] & (1 << half)))
		{
			stats.halves[half]++;
			stats.in_both += halves[id] != 0;
			halves[id] |= 1 << half;
		}
	}
	stats.distinct = interner_count(seen);
	return stats;
}

/* Do most pieces of the sample overlap, so that bounds would not tell them apart? */
static bool
is_scattered(const ValueType *type, const Vector *values)
{
	Order *order = order_for_equality(type, type->collation);
	uint32 length = values->count / PIECES;
	const Vector *min[PIECES];
	const Vector *max[PIECES];
	int pairs = 0;
	int overlaps = 0;

	if (order->basis == NULL)
		return true;
	for (int i = 0; i < PIECES; i++)
	{
		Slice *slice = slice_create(values, NULL, i * length, length);

		min[i] = slice_extreme(slice, order, -1);
		max[i] = slice_extreme(slice, order, 1);
		for (int j = 0; min[i] != NULL && j < i; j++)
			if (min[j] != NULL)
			{
				pairs++;
				overlaps += order_compare(order, min[i], 0, max[j], 0) <= 0 &&
							order_compare(order, min[j], 0, max[i], 0) <= 0;
			}
	}
	return 2 * overlaps > pairs;
}

static bool
looks_like_id(const ValueType *type, const Vector *values, const SampleStats *stats)
{
	bool id_type =
		type->oid == INT4OID || type->oid == INT8OID || type->oid == UUIDOID ||
		type->oid == INETOID || type->oid == MACADDROID || type->form == FORM_STRING ||
		type->form == FORM_BYTEA ||
		(type->form == FORM_NUMERIC && values->lane == LANE_DECIMAL && values->scale == 0);

	/* A value that is in every zone anyway gains nothing from a filter. */
	return id_type && values->count >= MIN_ROWS_FOR_FILTER && !stats->has_prose &&
		   2 * stats->in_both < stats->halves[1] && is_scattered(type, values);
}

/* Documents and collections are not searched by their order, and are slow to compare. */
static bool
is_scalar(const ValueType *type)
{
	return type->form != FORM_JSONB && type->form != FORM_ARRAY &&
		   (type->form != FORM_TEXT ||
			(!type_is_array(type->oid) && !type_is_rowtype(type->oid) && type->oid != TSVECTOROID));
}

static MapSpec *
make_map(const char *name, uint64 zone_len, List *columns, List *statistics)
{
	MapSpec *map = palloc(sizeof(MapSpec));

	*map = (MapSpec){name, zone_len, columns, statistics, .is_chosen = true};
	return map;
}

static List *
fine_statistics(void)
{
	return list_make4(statistic_spec(&min_kind), statistic_spec(&max_kind),
					  statistic_spec(&null_count_kind), statistic_spec(&sum_kind));
}

/* Columns named like ids come first, and then those whose filters are smallest. */
static int
compare_candidates(const ListCell *a, const ListCell *b)
{
	const Candidate *x = lfirst(a);
	const Candidate *y = lfirst(b);

	if (x->named_as_id != y->named_as_id)
		return x->named_as_id ? -1 : 1;
	if (x->distinct[1] != y->distinct[1])
		return x->distinct[1] < y->distinct[1] ? -1 : 1;
	return strcmp(x->name, y->name);
}

static double
coarse_bytes(const Candidate *candidate, double fpp)
{
	return (double) BLOOM_BLOCK_BYTES * (bloom_blocks_for(candidate->distinct[0], fpp) +
										 bloom_blocks_for(candidate->distinct[1], fpp));
}

static double
fine_bytes(const Candidate *candidate, double fpp)
{
	return (double) BLOOM_BLOCK_BYTES * bloom_blocks_for(candidate->fine_keys, fpp);
}

/* Takes their size from the budget. */
static List *
candidates_that_fit(List *candidates, double (*bytes)(const Candidate *, double), double fpp,
					double *budget)
{
	List *fitting = NIL;
	ListCell *cell;

	foreach(cell, candidates)
	{
		double size = bytes(lfirst(cell), fpp);

		if (size <= *budget)
		{
			*budget -= size;
			fitting = lappend(fitting, lfirst(cell));
		}
	}
	return fitting;
}

/* Adds a map of Bloom filters to a list, if there are any columns for it. */
static List *
append_filters(List *maps, const char *name, uint64 zone_len, List *candidates, double fpp)
{
	StatisticSpec *bloom = statistic_spec(&bloom_kind);
	List *names = NIL;
	ListCell *cell;

	foreach(cell, candidates)
		names = lappend(names, ((Candidate *) lfirst(cell))->name);
	bloom->options[0].number = fpp;
	return names != NIL ? lappend(maps, make_map(name, zone_len, names, list_make1(bloom))) : maps;
}

/*
 * Picks the lowest false positive rate at which the budget covers as many columns as are named like
 * ids, and at least one.  Failing that, picks the rate that covers most.  Returns the columns.
 */
static List *
choose_filters(List *candidates, double *budget, double *fpp)
{
	double whole = *budget;
	List *best = NIL;
	int wanted = 0;
	ListCell *cell;

	list_sort(candidates, compare_candidates);
	foreach(cell, candidates)
		wanted += ((Candidate *) lfirst(cell))->named_as_id;

	for (size_t i = 0; i < lengthof(fpp_choices) && list_length(best) < Max(wanted, 1); i++)
	{
		double left = whole;
		List *fitting = candidates_that_fit(candidates, coarse_bytes, fpp_choices[i], &left);

		if (list_length(fitting) > list_length(best))
		{
			best = fitting;
			*budget = left;
			*fpp = fpp_choices[i];
		}
	}
	return best;
}

/* As far as the budget goes, for columns whose values each lie in few chunks. */
static List *
append_fine_filters(List *maps, List *filtered, double budget)
{
	List *gaining = NIL;
	ListCell *cell;

	foreach(cell, filtered)
	{
		Candidate *candidate = lfirst(cell);
		uint32 coarse_keys = candidate->distinct[0] + candidate->distinct[1];

		if (candidate->fine_keys <= coarse_keys * (COARSE_ZONE / FINE_ZONE / 2))
			gaining = lappend(gaining, candidate);
	}
	return append_filters(maps, "fine_ids", FINE_ZONE,
						  candidates_that_fit(gaining, fine_bytes, FINE_FPP, &budget), FINE_FPP);
}

static List *
append_all_filters(List *maps, List *ids, uint32 rows, uint64 stored_bytes)
{
	double budget = FILTERS_SHARE * (double) stored_bytes;
	double fpp = 0;

	ids = choose_filters(ids, &budget, &fpp);
	maps = append_filters(maps, "ids", COARSE_ZONE, ids, fpp);

	/* In a file of less than one coarse zone, a hit costs little. */
	return rows < COARSE_ZONE ? maps : append_fine_filters(maps, ids, budget);
}

static Candidate *
make_candidate(const ColumnSample *sample, const SampleStats *stats)
{
	char *name = sample->name;
	Candidate *candidate = palloc(sizeof(Candidate));
	size_t len = strlen(name);

	/* The name of a path ends in a quote. */
	len -= len > 0 && name[len - 1] == '\'';
	*candidate = (Candidate){name,
							 sample->type->oid == UUIDOID ||
								 (len >= 2 && pg_strncasecmp(name + len - 2, "id", 2) == 0),
							 {stats->halves[0], stats->halves[1]},
							 stats->fine_keys};
	return candidate;
}

static bool
can_be_hashed(const ColumnSample *sample)
{
	return !sample->has_filter && sample->values->count >= MIN_ROWS_FOR_FILTER &&
		   hasher_create(sample->type, sample->type->collation)->basis != NULL;
}

/* What a column gets besides its bounds. */
typedef struct Treatment
{
	bool gets_set;
	bool is_id;
	uint64 located_zone; /* zero if it gets no locator */
} Treatment;

/*
 * Where a locator of integers names a row, that row is known to match, and need not be tested.  And
 * among few values it lists only rare ones, which cost next to nothing.
 */
static uint64
choose_located_zone(const ColumnSample *sample, const SampleStats *stats)
{
	bool is_spread = stats->near_keys * MOST_ROWS_PER_POSTING > sample->values->count;

	return stats->longest > SHORT_VALUE || stats->distinct * COMMON_SHARE <= 1 ||
				   (sample->type->form == FORM_INT && is_spread)
			   ? 1
			   : NEAR_ZONE;
}

static Treatment
treat_column(const ColumnSample *sample, SampleStats *stats)
{
	bool may_locate = sample->is_looked_up && can_be_hashed(sample);
	Treatment treatment = {0};
	bool is_long;
	bool is_few;

	if (sample->only_bounds || !is_scalar(sample->type))
		return (Treatment){.located_zone = may_locate && !sample->only_bounds};

	*stats = measure_sample(sample->type, sample->values);
	is_long = stats->longest > SHORT_VALUE;
	is_few = !is_long && stats->distinct <= FEW_VALUES;
	treatment.gets_set =
		is_few && stats->distinct <= sample->values->count / 2 && sample->type->oid != BOOLOID;
	if (may_locate && (is_long || is_scattered(sample->type, sample->values)))
		treatment.located_zone = choose_located_zone(sample, stats);
	else
		treatment.is_id = !sample->has_filter && !is_long && !is_few &&
						  looks_like_id(sample->type, sample->values, stats);
	return treatment;
}

static MapSpec *
make_locators(const char *name, uint64 zone_len, List *columns)
{
	StatisticSpec *locate = statistic_spec(&locate_kind);
	MapSpec *map = make_map(name, zone_len, columns, list_make1(locate));

	/* Someone has asked for it by making an index, so the writer does not limit its size. */
	map->is_chosen = false;
	locate->options[1].number = COMMON_SHARE;
	return map;
}

List *
choose_maps(List *samples, uint64 stored_bytes)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "zoned choice", ALLOCSET_DEFAULT_SIZES);
	List *bounded = NIL;
	List *few = NIL;
	List *by_row = NIL;
	List *near = NIL;
	List *ids = NIL;
	List *maps = NIL;
	uint32 rows = samples != NIL ? ((ColumnSample *) linitial(samples))->values->count : 0;
	ListCell *cell;

	foreach(cell, samples)
	{
		const ColumnSample *sample = lfirst(cell);
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		SampleStats stats = {0};
		Treatment treatment = treat_column(sample, &stats);

		MemoryContextReset(MemoryContextSwitchTo(caller));
		CHECK_FOR_INTERRUPTS();
		if (is_scalar(sample->type))
			bounded = lappend(bounded, sample->name);
		if (treatment.gets_set)
			few = lappend(few, sample->name);
		if (treatment.is_id)
			ids = lappend(ids, make_candidate(sample, &stats));
		else if (treatment.located_zone == 1)
			by_row = lappend(by_row, sample->name);
		else if (treatment.located_zone > 1)
			near = lappend(near, sample->name);
	}
	MemoryContextDelete(scratch);

	if (by_row != NIL)
		maps = lappend(maps, make_locators("rows", 1, by_row));
	if (near != NIL)
		maps = lappend(maps, make_locators("near", NEAR_ZONE, near));
	if (bounded != NIL)
		maps = lappend(maps, make_map("fine", FINE_ZONE, bounded, fine_statistics()));
	if (few != NIL)
		maps =
			lappend(maps, make_map("sets", FINE_ZONE, few, list_make1(statistic_spec(&set_kind))));
	return append_all_filters(maps, ids, rows, stored_bytes);
}

/*
 * The columns of a key are looked up by themselves too.  That is enough if one of them lies in
 * order, or has values that seldom repeat, or tells nearly as many rows apart as all together.
 */
static bool
parts_need_key(List *parts)
{
	double combinations = 1;
	double best = 1;
	ListCell *cell;

	foreach(cell, parts)
	{
		const ColumnSample *sample = lfirst(cell);
		SampleStats stats;

		if (!is_scalar(sample->type))
			return false;
		stats = measure_sample(sample->type, sample->values);
		if (stats.longest > SHORT_VALUE || stats.distinct > sample->values->count / 2 ||
			(stats.distinct > FEW_VALUES && !is_scattered(sample->type, sample->values)))
			return false;
		combinations *= stats.distinct;
		best = Max(best, stats.distinct);
	}
	return combinations >= best * LEAST_GAIN_OF_KEY && combinations * COMMON_SHARE > 1;
}

/* An expression would have to be computed for each row of a longer zone. */
MapSpec *
map_for_key(const MapSpec *wish, bool has_expression)
{
	MapSpec *map = make_locators(wish->name, has_expression ? 1 : NEAR_ZONE, wish->columns);

	map->key = wish->key;
	return map;
}

MapSpec *
choose_for_key(const MapSpec *wish, List *parts, List *samples)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned choice", ALLOCSET_DEFAULT_SIZES));
	List *sampled = NIL;
	bool has_expression = false;
	bool is_needed;
	ListCell *part;
	ListCell *sample;

	foreach(part, parts)
	{
		has_expression |= ((KeyPart *) lfirst(part))->expr != NULL;
		foreach(sample, samples)
			if (((ColumnSample *) lfirst(sample))->column == ((KeyPart *) lfirst(part))->column &&
				list_length(sampled) == foreach_current_index(part))
				sampled = lappend(sampled, lfirst(sample));
	}
	is_needed = list_length(sampled) == list_length(parts) &&
				((ColumnSample *) linitial(sampled))->values->count >= MIN_ROWS_FOR_FILTER &&
				(has_expression || parts_need_key(sampled));
	MemoryContextDelete(MemoryContextSwitchTo(caller));
	return is_needed ? map_for_key(wish, has_expression) : NULL;
}

static bool
has_map_named(List *maps, const char *name)
{
	ListCell *cell;

	foreach(cell, maps)
		if ((!is_auto(lfirst(cell)) || ((MapSpec *) lfirst(cell))->key != NULL) &&
			strcmp(((MapSpec *) lfirst(cell))->name, name) == 0)
			return true;
	return false;
}

void
avoid_names_of(List *chosen, List *specified)
{
	ListCell *cell;

	foreach(cell, chosen)
		for (MapSpec *map = lfirst(cell); has_map_named(specified, map->name);)
			map->name = psprintf("%s_", map->name);
}

MapSpec *
choose_summary(List *names, List *types)
{
	List *columns = NIL;
	ListCell *name;
	ListCell *type;

	/* A value in text form would have to be parsed again to be compared. */
	forboth(name, names, type, types)
		if (((ValueType *) lfirst(type))->form != FORM_TEXT && is_scalar(lfirst(type)))
			columns = lappend(columns, lfirst(name));

	/* The column's own entry has its null count. */
	return columns == NIL
			   ? NULL
			   : make_map("", MAX_ROWS + 1, columns,
						  list_make3(statistic_spec(&min_kind), statistic_spec(&max_kind),
									 statistic_spec(&sum_kind)));
}
