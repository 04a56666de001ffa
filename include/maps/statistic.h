/*
 * statistic.h
 *	  The interface behind which each kind of statistic lives.
 *
 * A statistic is what a map keeps about one column for each zone, such as its minimum.  (SQL
 * options call it an "aggregate".)  Each kind of statistic summarizes a zone either as one value or
 * as a set of hashes.  Values are stored like a column, and hashes as Bloom filters.  Only "locate"
 * is stored by key instead of by zone: see stat_locate.c.
 *
 * Writing, reading, caching and verifying are common to all kinds.  To add a kind, write a stat_*.c
 * file with a StatisticKind, declare that below, and list it in kinds.c.
 */
#ifndef ZONED_STATISTIC_H
#define ZONED_STATISTIC_H

#include "maps/predicate.h"
#include "maps/slice.h"
#include "types/reader.h"

#include "codec/locator.h"

#define MAX_KIND_OPTIONS 2

typedef enum OptionType
{
	OPTION_INTEGER,
	OPTION_REAL,
	OPTION_NAME
} OptionType;

/* An option that a kind accepts in the "maps" argument, with its range and default. */
typedef struct OptionSpec
{
	const char *name;
	OptionType type;
	double least;
	double most;
	double default_value;
} OptionSpec;

typedef struct OptionValue
{
	double number;
	const char *name; /* NULL if left out */
} OptionValue;

/* The false positive rate.  Below this range, a filter grows much faster than it improves. */
#define FPP_OPTION                                                                                 \
	{                                                                                              \
		"fpp", OPTION_REAL, 0.000001, 0.5, 0.01                                                    \
	}

typedef struct StatisticKind StatisticKind;

/* Computes one statistic of one column, zone after zone.  A kind embeds it in its own struct. */
typedef struct Collector
{
	const StatisticKind *kind;
	const char *basis;

	/* For a kind that stores Bloom filters.  The caller empties it after each zone. */
	Interner *hashes;
	double fpp;

	uint64 innermost; /* for the descriptor, of the zones finished so far */
} Collector;

/* Up to MAX_RUN_ZONES consecutive zones of a statistic, which are stored and read together. */
typedef struct Run
{
	Range zones;
	Extent extent;
	bool present;		   /* if not, nothing is known about these zones */
	const Vector *values;  /* a value per zone */
	uint32 blocks;		   /* or, for Bloom filters, the blocks in each zone's */
	const uint64 *doubted; /* a bit for each zone, or NULL: see doubted_zones.c */
} Run;

static inline bool
run_doubts(const Run *run, uint64 zone)
{
	return run->doubted != NULL && bit_test(run->doubted, zone - run->zones.start);
}

/* May a query go by what the run has for one of its zones? */
static inline bool
run_describes(const Run *run, uint64 zone)
{
	return run->present && !run_doubts(run, zone);
}

/* One stored statistic of one column, open for reading. */
typedef struct Statistic
{
	const StatisticKind *kind;
	const Descriptor *descriptor;
	const ValueType *column_type;
	const StoredColumn *column;
	struct Statistic *partner; /* a min's max or a max's min, if the map has it */

	/* Private to zone_map.c. */
	struct ZoneMap *map;
	size_t position;
	RunDirectory directory;
	Run **runs;			 /* NULL for each that is not loaded */
	Run **latest_run;	 /* the element of "runs" that was loaded last */
	const Run *used_run; /* the one that was asked for last */
	Window blooms;

	/* Private to its kind. */
	LocatorReader *locator;
	bool knows_overlap;
	double overlap;
} Statistic;

struct StatisticKind
{
	const char *id;
	OptionSpec options[MAX_KIND_OPTIONS];

	/* A kind that is tested together with this one.  min names max, but not the reverse. */
	const StatisticKind *partner;

	/* It does not look at values, so it holds for a column that is read as another type. */
	bool ignores_values;

	/* The type of a zone's value.  NULL for a kind that stores Bloom filters or a locator. */
	const ValueType *(*value_type)(const ValueType *column);

	/* Optional: raises an error if something that it needs, such as an extension, is missing. */
	void (*require)(const ValueType *column, const OptionValue *options);

	/* The collectors that a column needs: usually one, and none if its type is unsuitable. */
	List *(*make_collectors)(const ValueType *column, const OptionValue *options);

	/* Adds a slice to the current zone.  Called in a short-lived memory context. */
	void (*add)(Collector *collector, Slice *slice);

	/*
	 * Ends a zone, and adds its value to the builder.  Optional for a kind that stores Bloom
	 * filters.
	 */
	void (*finish)(Collector *collector, Builder *out);

	/* Can it test this leaf, for some argument?  It must also check that the basis matches. */
	bool (*applies)(Statistic *statistic, Leaf *leaf);

	/* For some zones that a run describes, clears the RowKinds that a zone cannot hold. */
	void (*test)(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds);

	/*
	 * Optional: returns the RowKinds that it can rule out for the whole run that holds "zone",
	 * without reading the run, and sets *zones to the run's.  If it returns any, test() is skipped.
	 */
	RowKinds (*test_run)(Statistic *statistic, uint64 zone, Leaf *leaf, Range *zones);

	/* Optional: does the footer alone show that it would rule out nothing, in any zone? */
	bool (*is_futile)(Statistic *statistic, Leaf *leaf);

	/* Optional, for the planner: the share of zones that a search for one value must read. */
	double (*hit_rate)(Statistic *statistic, Leaf *leaf);

	/* Optional: a zone's value as text, where the output of its type will not do. */
	char *(*show)(Statistic *statistic, const Vector *values, uint32 row);
};

extern const StatisticKind min_kind;
extern const StatisticKind max_kind;
extern const StatisticKind null_count_kind;
extern const StatisticKind sum_kind;
extern const StatisticKind set_kind;
extern const StatisticKind bloom_kind;
extern const StatisticKind tokens_kind;
extern const StatisticKind locate_kind;

/* Ends with NULL. */
extern const StatisticKind *const statistic_kinds[];

/* NULL if there is none of that name. */
extern const StatisticKind *statistic_kind_named(const char *id);

/* Allocates a zeroed collector of a kind's own size. */
extern void *collector_create(const StatisticKind *kind, size_t size, const char *basis);

/* The same, for a kind that stores Bloom filters. */
extern void *bloom_collector_create(const StatisticKind *kind, size_t size, const char *basis,
									double fpp);

/* A zone with more hashes than this gets no Bloom filter, to bound the writer's memory. */
#define MAX_BLOOM_KEYS THRESHOLD("max_bloom_keys", 4 << 20)

static inline void
collector_add_hash(Collector *collector, uint64 hash)
{
	if (interner_count(collector->hashes) <= MAX_BLOOM_KEYS)
		(void) intern_int(collector->hashes, (int64) hash);
}

/* The hashes of the values that an equality looks for.  None if they are too many to list. */
typedef struct KeyHashes
{
	int count;
	uint64 hashes[FLEXIBLE_ARRAY_MEMBER]; /* sorted */
} KeyHashes;

extern const KeyHashes *hashes_of_keys(Matcher *matcher);

/*
 * The "max_share" that the writer chooses.  A scan finds a value that has more of the rows sooner.
 */
#define COMMON_SHARE 0.002

/* Is it a locator whose key is just its column? */
static inline bool
locates_its_column(const Statistic *statistic)
{
	return statistic->kind == &locate_kind && statistic->descriptor->locator->key[0] == '\0';
}

/* A "bound" is a min or a max.  One longer than this is only a prefix of the real value. */
#define EXACT_BOUND_BYTES 128

/* Estimates the chance that two zones' ranges overlap, given a min or a max.  1 if unknown. */
extern double bounds_overlap(Statistic *bound, Order *order);

/* Is it the name of a GIN operator class that tokens can be made with? */
extern bool is_token_class(const char *name);

static inline bool
bound_is_exact(const Vector *bounds, uint32 row)
{
	return bounds->lane != LANE_BYTES || vector_bytes(bounds, row).len <= EXACT_BOUND_BYTES;
}

#endif
