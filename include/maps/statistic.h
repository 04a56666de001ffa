/*
 * statistic.h
 *	  The interface behind which each kind of statistic lives.
 *
 * A kind sums up a zone either as one value or as a set of hashes.  The core
 * stores the first like a column and the second as Bloom filters, and reads,
 * caches and verifies both.  A new kind is a file and a line in statistic.c.
 */
#ifndef ZONED_STATISTIC_H
#define ZONED_STATISTIC_H

#include "maps/predicate.h"
#include "maps/slice.h"
#include "types/reader.h"

#include "format/directory.h"

#define MAX_KIND_OPTIONS 2

typedef enum OptionType
{
	OPTION_INTEGER,
	OPTION_REAL,
	OPTION_NAME
} OptionType;

typedef struct OptionSpec
{
	const char *name;
	OptionType type;
	double least;
	double most;
	double preset;
} OptionSpec;

typedef struct OptionValue
{
	double number;
	const char *name; /* NULL if left out */
} OptionValue;

/* Below the least, a split-block filter grows much faster than it improves. */
#define FPP_OPTION                                                                                 \
	{                                                                                              \
		"fpp", OPTION_REAL, 0.000001, 0.5, 0.01                                                    \
	}

typedef struct StatisticKind StatisticKind;

/* Sums up one column, zone after zone.  A kind embeds it in a struct of its own. */
typedef struct Collector
{
	const StatisticKind *kind;
	const char *basis;

	/* For a kind that stores filters.  The core empties it after each zone. */
	Interner *hashes;
	double fpp;
} Collector;

/* Some contiguous zones of a stored statistic. */
typedef struct Run
{
	Range zones;
	Extent extent;
	bool present;		  /* if not, nothing is known about these zones */
	const Vector *values; /* a value per zone */
	uint32 blocks;		  /* or the size of each zone's filter */
} Run;

typedef struct Statistic
{
	const StatisticKind *kind;
	const Descriptor *descriptor;
	const ValueType *column_type;
	const StoredColumn *column;
	struct Statistic *partner;

	/* Private to zone_map.c. */
	struct ZoneMap *map;
	size_t position;
	RunDirectory directory;
	Run **runs;		  /* NULL for each that is not loaded */
	Run **latest_run; /* the place among those of the one loaded last */
	Window blooms;
} Statistic;

struct StatisticKind
{
	const char *id;
	OptionSpec options[MAX_KIND_OPTIONS];

	/* A kind to be tested together with, where a map has both.  Only one of the two names it. */
	const StatisticKind *partner;

	/* It does not look at values, so it holds for a column that is read as another type. */
	bool ignores_values;

	/* The type of a zone's value.  NULL for a kind that stores filters. */
	const ValueType *(*value_type)(const ValueType *column);

	/* Optional: fails if the database lacks what it would need to suit the column. */
	void (*require)(const ValueType *column, const OptionValue *options);

	/* The collectors that a column needs: usually one, and none if its type is unsuitable. */
	List *(*describe)(const ValueType *column, const OptionValue *options);

	/* Called in a short-lived context. */
	void (*add)(Collector *collector, Slice *slice);

	/* Ends a zone, and adds its value to the builder.  Optional for a kind that stores filters. */
	void (*finish)(Collector *collector, Builder *out);

	/* Could it say something about the leaf, whatever the argument?  Is its basis still ours? */
	bool (*applies)(Statistic *statistic, Leaf *leaf);

	/* Clears the kinds that it can rule out, for some zones of a run that is present. */
	void (*test)(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds);

	/*
	 * Optional: the kinds that it can rule out for all zones of a zone's run, without
	 * reading that.  If there are any, test() is not called.
	 */
	RowKinds (*test_run)(Statistic *statistic, uint64 zone, Leaf *leaf, Range *zones);

	/* Optional: the share of zones that may hold any one value of an unknown argument. */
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

/* Ends with NULL. */
extern const StatisticKind *const statistic_kinds[];

/* NULL if there is none of that name. */
extern const StatisticKind *statistic_kind_named(const char *id);

/* Allocates a zeroed collector of a kind's own size. */
extern void *collector_create(const StatisticKind *kind, size_t size, const char *basis);

/* The same, for a kind that stores filters. */
extern void *bloom_collector_create(const StatisticKind *kind, size_t size, const char *basis,
									double fpp);

/* A zone with more hashes than this gets no filter, which keeps the writer's memory bounded. */
#define MAX_BLOOM_KEYS (4 << 20)

static inline void
collector_add_hash(Collector *collector, uint64 hash)
{
	if (interner_count(collector->hashes) <= MAX_BLOOM_KEYS)
		(void) intern_int(collector->hashes, (int64) hash);
}

/* A stored bound longer than this has been cut short, and is only a prefix of the value. */
#define EXACT_BOUND_BYTES 128

/* The chance that two zones of a min or a max overlap, from a sample.  One if it is not known. */
extern double bounds_overlap(Statistic *bound, Order *order);

static inline bool
bound_is_exact(const Vector *bounds, uint32 row)
{
	return bounds->lane != LANE_BYTES || vector_bytes(bounds, row).len <= EXACT_BOUND_BYTES;
}

#endif
